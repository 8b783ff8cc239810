//! Follows an internal topic from its start, on a thread of its own.
//!
//! It reads once a poll, up to where the poll found the end: a fetch left waiting would cost the broker at every commit.
//! No lag depends on it but a share group's, so when it cannot keep up it steps aside for a while.

mod progress;

use std::collections::BTreeSet;
use std::sync::mpsc::{Receiver, SyncSender, TryRecvError, sync_channel};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tidemark_core::{Offset, Topic};

pub use self::progress::Followed;
use self::progress::RETRY_WHEN_DENIED;
use crate::client::Client;
use crate::connection::Connection;
use crate::ffi::Reader;
use crate::internal::Ledger;
use crate::lock;

const TICK: Duration = Duration::from_millis(200);

/// Its thread ends when it is dropped.
pub struct Follower<L> {
    pub state: Arc<Mutex<Followed<L>>>,
    connection: Connection,
    /// The thread starts only once the topic exists.
    bell: Option<SyncSender<()>>,
}

impl<L: Ledger> Follower<L> {
    pub fn new(connection: Connection, state: Arc<Mutex<Followed<L>>>) -> Self {
        Self { state, connection, bell: None }
    }

    /// Has it read as far as the topic reaches now.
    pub fn aim_at(&mut self, topic: &Topic) {
        lock(&self.state).aim_at(topic);
        let bell = self.bell.get_or_insert_with(|| {
            let ((bell, rings), connection, state) = (sync_channel(1), self.connection.clone(), self.state.clone());
            std::thread::spawn(move || follow(&connection, &state, &rings));
            bell
        });
        bell.try_send(()).ok();
    }
}

fn follow<L: Ledger>(connection: &Connection, state: &Mutex<Followed<L>>, rings: &Receiver<()>) {
    let mut reader = None;
    while rings.recv().is_ok() {
        if let Err(error) = read_up(&mut reader, connection, state, rings) {
            tracing::warn!("cannot follow {}: {error}", L::TOPIC);
            reader = None;
            std::thread::sleep(RETRY_WHEN_DENIED);
        }
    }
}

/// A handle that is outdated is replaced, and the new one goes on where that left off.
fn read_up<L: Ledger>(
    handle: &mut Option<Stream>,
    connection: &Connection,
    state: &Mutex<Followed<L>>,
    rings: &Receiver<()>,
) -> Result<(), String> {
    while rings.try_recv() != Err(TryRecvError::Disconnected) {
        let (restarts, unread) = {
            let state = lock(state);
            (state.restarts, state.unread())
        };
        handle.take_if(|stream| stream.restarts != restarts || stream.reader.is_outdated());
        let stream = match handle {
            Some(stream) => stream,
            None => handle.insert(Stream { reader: open_reader(connection)?, restarts, open: BTreeSet::new() }),
        };
        stream.turn_to(L::TOPIC, &unread)?;
        if unread.is_empty() {
            break;
        }
        stream.read_a_while(state);
    }
    Ok(())
}

fn open_reader(connection: &Connection) -> Result<Reader, String> {
    let settings = [
        ("isolation.level", "read_committed"),
        ("enable.partition.eof", "true"),
        ("auto.offset.reset", "earliest"),
        // A record takes ten times its size once librdkafka has it, so little is fetched at a time.
        ("queued.min.messages", "2000"),
        ("message.max.bytes", "262144"),
        ("fetch.max.bytes", "262144"),
        ("fetch.queue.backoff.ms", "2"),
        ("fetch.wait.max.ms", "10"),
    ];
    Reader::new(Client::new(connection, &settings)?).ok_or_else(|| "out of memory".to_owned())
}

struct Stream {
    reader: Reader,
    /// Those of the state that it feeds.
    restarts: u32,
    open: BTreeSet<i32>,
}

impl Stream {
    fn turn_to(&mut self, topic: &str, unread: &[(i32, Offset)]) -> Result<(), String> {
        self.reader.attend();
        let wanted = BTreeSet::from_iter(unread.iter().map(|(partition, _)| *partition));
        self.open.difference(&wanted).for_each(|partition| self.reader.stop(topic, *partition));
        self.open = wanted;
        let start =
            |&(partition, from): &(i32, Offset)| self.reader.start(topic, partition, (from > 0).then_some(from));
        unread.iter().try_for_each(start).map_err(|code| code.to_string())
    }

    fn read_a_while<L: Ledger>(&mut self, state: &Mutex<Followed<L>>) {
        let until = Instant::now() + TICK;
        while let Some(left) = until.checked_duration_since(Instant::now()).filter(|_| !self.open.is_empty()) {
            let finished = self.reader.next(left, |delivery| {
                let (mut state, partition) = (lock(state), delivery.partition);
                (state.restarts != self.restarts || !state.take(delivery)).then_some(partition)
            });
            if let Some(partition) = finished.flatten() {
                self.reader.stop(L::TOPIC, partition);
                self.open.remove(&partition);
            }
        }
    }
}
