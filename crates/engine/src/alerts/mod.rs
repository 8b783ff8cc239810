//! Runs the alerts. Memory is the authority and the store follows it, so that a failing store stops no page.

mod answers;
mod books;
mod clock;
mod courier;
mod outbox;
mod saving;
mod sharing;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard};

use tidemark_core::Snapshot;
use tidemark_store::{Error, Store};
use tidemark_types::{Millis, Name};
use tokio::sync::{RwLock, watch};

use self::books::Books;
use crate::leases::Leases;
use crate::watched::Watched;
use crate::{Alerting, lock, now};

pub struct Alarms {
    books: Mutex<Books>,
    store: Store,
    leases: Arc<Leases>,
    clusters: Vec<Arc<Watched>>,
    public_url: String,
    /// Held while the books are written to the store, or read from it.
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
    pub async fn start(
        alerting: Alerting,
        public_url: String,
        clusters: &[Arc<Watched>],
        store: &Store,
        leases: &Arc<Leases>,
    ) -> Result<Arc<Self>, Error> {
        let alarms = Arc::new(Self {
            books: Mutex::new(Books::new(alerting, clusters)),
            store: store.clone(),
            leases: leases.clone(),
            clusters: clusters.to_vec(),
            public_url,
            saving: Default::default(),
            sending: Default::default(),
            mail: watch::Sender::new(()),
            settings: watch::Sender::new(()),
            runtime: tokio::runtime::Handle::current(),
        });
        alarms.read_store().await?;
        alarms.staff_receivers();
        clock::keep_time(&alarms);
        Ok(alarms)
    }

    fn books(&self) -> MutexGuard<'_, Books> {
        lock(&self.books)
    }

    /// Whatever that changed is then saved and sent.
    fn amend<T>(self: &Arc<Self>, change: impl FnOnce(&mut Books) -> T) -> T {
        let mut books = self.books();
        let outcome = change(&mut books);
        if !books.unsaved.is_empty() || !books.unsaved_wishes.is_empty() {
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
        // A silence that was set on another replica must count from this poll.
        if self.books().fence.is_some() {
            self.runtime.block_on(self.refresh_in_time());
        }
        self.amend(|books| {
            books.evaluate(cluster, snapshot, follows, now());
            books.firing_groups(cluster)
        })
    }

    pub fn adopt(self: &Arc<Self>, alerting: Alerting) {
        self.amend(|books| books.adopt(Arc::new(alerting), now()));
        self.staff_receivers();
        self.settings.send_replace(());
        self.mail.send_replace(());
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

    /// Lets the sends that are under way end, so that a restart does not repeat them.
    pub async fn stop(self: &Arc<Self>) {
        std::mem::forget(self.sending.write().await);
        self.clone().save().await;
    }
}
