//! Reads an internal topic from its start into a table, on a background thread.
//!
//! The thread reads once for each poll, up to the end that the poll found. A fetch that stayed open would make the
//! broker respond at every commit. Only the lag of share groups depends on a follower, so a follower that cannot keep
//! up pauses for a while.

use std::collections::BTreeSet;
use std::sync::mpsc::Receiver;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use tidemark_core::{Offset, TopicObservation};

use super::follower_state::{FollowerState, RETRY_INTERVAL};
use super::table::TopicTable;
use crate::client::{Client, Connection, Reader};
use crate::diagnosis::ConnectError;
use crate::ffi::KafkaCode;
use crate::lock;
use crate::worker::{self, Worker};

/// How long the thread reads before it checks for new targets, new settings and a stop.
const READ_INTERVAL: Duration = Duration::from_millis(200);

#[derive(Debug, thiserror::Error)]
enum FollowError {
    #[error(transparent)]
    Connect(#[from] ConnectError),
    #[error("{0}")]
    StartPartition(KafkaCode),
}

/// Dropping it stops its thread and clears its state.
pub struct Follower<T: TopicTable> {
    state: Arc<Mutex<FollowerState<T>>>,
    connection: Connection,
    thread_name: &'static str,
    /// Started by the first `read_up_to`, so a topic that does not exist costs no thread.
    worker: Option<Worker<()>>,
}

impl<T: TopicTable> Follower<T> {
    pub fn new(thread_name: &'static str, connection: Connection, state: Arc<Mutex<FollowerState<T>>>) -> Self {
        Self { state, connection, thread_name, worker: None }
    }

    pub fn state(&self) -> MutexGuard<'_, FollowerState<T>> {
        lock(&self.state)
    }

    /// Tells the thread to read up to the offsets in `topic`. Does not wait.
    pub fn read_up_to(&mut self, topic: &TopicObservation) {
        self.state().set_targets(topic);
        let worker = self.worker.get_or_insert_with(|| {
            let connection = self.connection.clone();
            let state = self.state.clone();
            Worker::spawn(self.thread_name, move |wakeups| follow(&connection, &state, wakeups))
        });
        worker.try_send(());
    }

    /// If the follower's thread has panicked, raises that panic on the calling thread.
    pub fn propagate_panic(&mut self) {
        if let Some(worker) = &mut self.worker {
            worker.propagate_panic();
        }
    }
}

impl<T: TopicTable> Drop for Follower<T> {
    /// The state outlives the follower, and the next collector uses it. The reset removes a record that a panic left
    /// half applied, and keeps the old thread from applying records beside the new one.
    fn drop(&mut self) {
        if let Some(worker) = self.worker.take() {
            drop(worker);
            self.state().reset();
        }
    }
}

/// The follower's thread.
fn follow<T: TopicTable>(connection: &Connection, state: &Mutex<FollowerState<T>>, wakeups: &Receiver<()>) {
    let mut reader = None;
    while wakeups.recv().is_ok() {
        while let Err(error) = read_to_targets(&mut reader, connection, state, wakeups) {
            tracing::warn!("cannot follow {}: {error}", T::TOPIC);
            reader = None;
            if worker::wait_for_stop(wakeups, RETRY_INTERVAL) {
                return;
            }
        }
    }
}

/// An outdated client is replaced, and the new one continues from the same offsets.
fn read_to_targets<T: TopicTable>(
    slot: &mut Option<TopicReader>,
    connection: &Connection,
    state: &Mutex<FollowerState<T>>,
    wakeups: &Receiver<()>,
) -> Result<(), FollowError> {
    loop {
        let (epoch, unread) = {
            let state = lock(state);
            // Checked under the lock, so that a stopped thread never takes up the next follower's epoch, and a
            // discarded wakeup never hides new targets.
            if worker::is_stopped(wakeups) {
                return Ok(());
            }
            (state.epoch, state.unread_partitions())
        };
        slot.take_if(|current| current.epoch != epoch || current.reader.client().is_outdated());
        let reader = match slot {
            Some(reader) => reader,
            None => slot.insert(TopicReader::open(connection, epoch)?),
        };
        reader.assign(T::TOPIC, &unread).map_err(FollowError::StartPartition)?;
        if unread.is_empty() {
            return Ok(());
        }
        reader.read_into(state);
    }
}

struct TopicReader {
    reader: Reader,
    /// The state's epoch when this reader was opened. Its records are dropped in any other epoch.
    epoch: u32,
    assigned: BTreeSet<i32>,
}

impl TopicReader {
    fn open(connection: &Connection, epoch: u32) -> Result<Self, ConnectError> {
        let properties = [
            ("isolation.level", "read_committed"),
            ("enable.partition.eof", "true"),
            ("auto.offset.reset", "earliest"),
            // In librdkafka's memory a record takes ten times its size, so fetches are small.
            ("queued.min.messages", "2000"),
            ("message.max.bytes", "262144"),
            ("fetch.max.bytes", "262144"),
            ("fetch.queue.backoff.ms", "2"),
            ("fetch.wait.max.ms", "10"),
        ];
        Ok(Self { reader: Client::new(connection, &properties)?.into_reader()?, epoch, assigned: BTreeSet::new() })
    }

    /// Reads the given partitions, each from its offset, and stops reading all others.
    fn assign(&mut self, topic: &str, partitions: &[(i32, Offset)]) -> Result<(), KafkaCode> {
        self.reader.client().keep_alive();
        let wanted = BTreeSet::from_iter(partitions.iter().map(|(partition, _)| *partition));
        for partition in self.assigned.difference(&wanted) {
            self.reader.stop(topic, *partition);
        }
        self.assigned = wanted;
        for &(partition, from) in partitions {
            self.reader.start(topic, partition, (from > 0).then_some(from))?;
        }
        Ok(())
    }

    /// Reads for `READ_INTERVAL`, or until every assigned partition has reached its target.
    fn read_into<T: TopicTable>(&mut self, state: &Mutex<FollowerState<T>>) {
        let deadline = Instant::now() + READ_INTERVAL;
        while !self.assigned.is_empty()
            && let Some(remaining) = deadline.checked_duration_since(Instant::now())
        {
            let finished = self.reader.next(remaining, |fetched| {
                let mut state = lock(state);
                let partition = fetched.partition;
                (state.epoch != self.epoch || !state.apply(fetched)).then_some(partition)
            });
            if let Some(partition) = finished.flatten() {
                self.reader.stop(T::TOPIC, partition);
                self.assigned.remove(&partition);
            }
        }
    }
}
