//! Runs the alerts. Memory is the authority and the store follows it, so that a failing store stops no page.

mod answers;
mod books;
mod clock;
mod courier;
mod outbox;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use tidemark_core::Snapshot;

use tidemark_store::Store;
use tidemark_types::{MINUTE, Millis, Name};
use tokio::sync::{RwLock, watch};

pub use self::books::{Books, Opening};
pub use self::clock::keep_time;
use crate::{Alerting, lock, now};

/// How long a message waits for the store before it goes unsaved.
const SAVE_DEADLINE: Duration = Duration::from_secs(2);

const EXCUSED_FOR: Millis = 10 * MINUTE;

pub struct Alarms {
    books: Mutex<Books>,
    store: Store,

    public_url: String,
    saving: tokio::sync::Mutex<()>,
    /// Each send shares it until its outcome is saved; stopping takes it for good.
    sending: RwLock<()>,
    /// Changes when there may be something to send.
    mail: watch::Sender<()>,
    /// Changes with the settings, which may have mended a receiver.
    settings: watch::Sender<()>,
    runtime: tokio::runtime::Handle,
}

impl Alarms {
    pub fn start(books: Books, store: Store, public_url: String) -> Arc<Self> {
        let alarms = Arc::new(Self {
            books: Mutex::new(books),
            store,

            public_url,
            saving: Default::default(),
            sending: Default::default(),
            mail: watch::Sender::new(()),
            settings: watch::Sender::new(()),
            runtime: tokio::runtime::Handle::current(),
        });
        alarms.staff_receivers();
        alarms
    }

    fn books(&self) -> MutexGuard<'_, Books> {
        lock(&self.books)
    }

    /// Whatever that changed is then saved and sent.
    fn amend<T>(self: &Arc<Self>, change: impl FnOnce(&mut Books) -> T) -> T {
        let mut books = self.books();
        let outcome = change(&mut books);
        if !books.unsaved.is_empty() {
            self.runtime.spawn(self.clone().save());
            self.mail.send_replace(());
        }
        outcome
    }

    pub fn alerting(&self) -> Arc<Alerting> {
        self.books().alerting.clone()
    }

    /// Returns the groups that have a firing alert.
    pub fn evaluate(self: &Arc<Self>, cluster: &str, snapshot: &Snapshot, follows: Option<Millis>) -> BTreeSet<Name> {
        self.amend(|books| {
            books.advance(cluster, |watch| watch.step(snapshot, follows), now());
            books.firing_groups(cluster)
        })
    }

    pub fn adopt(self: &Arc<Self>, alerting: Alerting) {
        self.amend(|books| books.adopt(Arc::new(alerting), now()));
        self.staff_receivers();
        self.settings.send_replace(());
        self.mail.send_replace(());
    }

    /// Whoever deletes a group through Tidemark needs no page to say that it is gone.
    pub fn excuse<'a>(&self, cluster: &str, groups: impl Iterator<Item = &'a Name>) {
        if let Some(watch) = self.books().watches.get_mut(cluster) {
            groups.for_each(|group| watch.excuse(group, now() + EXCUSED_FOR));
        }
    }

    pub fn note_refusals(&self, refused_files: Vec<String>) {
        self.books().refused_files = refused_files;
    }

    /// Each receiver has a task of its own, so that a broken one delays no other.
    fn staff_receivers(self: &Arc<Self>) {
        let mut books = self.books();
        for receiver in &books.alerting.clone().receivers {
            if books.staffed.insert(receiver.name.clone()) {
                self.runtime.spawn(self.clone().serve(receiver.name.clone()));
            }
        }
    }

    /// What cannot be written waits for the next attempt.
    async fn save(self: Arc<Self>) {
        let _alone = self.saving.lock().await;
        let batch = std::mem::take(&mut self.books().unsaved);
        if batch.is_empty() {
            return;
        }
        let error = self.store.write(&batch).await.err().map(|error| error.to_string());
        let mut books = self.books();
        if let Some(error) = &error {
            books.unsaved.follow(batch);
            if books.save_error.is_none() {
                tracing::error!("the state of alerts cannot be written: {error}");
            }
        }
        books.save_error = error;
    }

    /// Spawned, so that a write which misses the deadline still ends.
    async fn save_in_time(self: &Arc<Self>) {
        tokio::time::timeout(SAVE_DEADLINE, self.runtime.spawn(self.clone().save())).await.ok();
    }

    /// Lets the sends that are under way end, so that a restart does not repeat them.
    pub async fn stop(self: &Arc<Self>) {
        std::mem::forget(self.sending.write().await);
        self.clone().save().await;
    }
}
