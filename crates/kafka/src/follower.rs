//! Follows an internal topic from its start, on a thread of its own.
//!
//! No lag depends on it but a share group's, so when it cannot keep up it steps aside for a while.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use tidemark_core::{Offset, Topic};
use tidemark_types::Name;

use crate::client::Client;
use crate::connection::Connection;
use crate::fault::Code;
use crate::ffi::{Delivery, Reader};
use crate::internal::Ledger;
use crate::lock;

const TICK: Duration = Duration::from_millis(200);
/// It steps aside once its backlog is over this and has grown for this many polls.
const HOPELESS: (i64, u32) = (100_000, 6);
const REST: Duration = Duration::from_secs(15 * 60);
const RETRY_WHEN_DENIED: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Pause {
    Denied,
    Behind,
}

#[derive(Clone, Copy, Default)]
struct Progress {
    /// The next offset to read.
    position: Offset,
    /// Where the partition ended at the last poll; `None` if that could not be read.
    target: Option<Offset>,
    /// Whether the target before that one has been reached.
    reached_earlier_target: bool,
}

#[derive(Default)]
pub struct Followed<L> {
    ledger: L,
    partitions: BTreeMap<i32, Progress>,
    pub skipped: u64,
    /// Why it is not reading, until a record or an end is next seen; and when to try again.
    pause: Option<(Pause, Instant)>,
    /// The backlog at the last poll, and for how many polls it has grown.
    backlog: (i64, u32),
}

impl<L: Ledger> Followed<L> {
    /// The ledger, if it holds all that this partition held a poll or two ago.
    pub fn if_current(&self, partition: i32) -> Option<&L> {
        self.partitions.get(&partition).is_some_and(Progress::is_current).then_some(&self.ledger)
    }

    pub fn if_all_current(&self) -> Option<&L> {
        (!self.partitions.is_empty() && self.partitions.values().all(Progress::is_current)).then_some(&self.ledger)
    }

    pub fn is_reading_up(&self) -> bool {
        self.pause.is_none() && self.partitions.values().any(|at| at.target.is_some() && !at.has_reached_target())
    }

    /// What keeps it from following, for a user.
    pub fn hindrance(&self) -> Option<Name> {
        self.pause.map(|(pause, _)| match pause {
            Pause::Denied => format!("Tidemark needs the Read right on the topic {}", L::TOPIC).into(),
            Pause::Behind => format!("{} is written faster than Tidemark can follow it", L::TOPIC).into(),
        })
    }

    fn aim_at(&mut self, topic: &Topic) {
        for (number, partition) in (0..).zip(&topic.partitions) {
            let progress = self.partitions.entry(number).or_default();
            progress.reached_earlier_target = progress.has_reached_target();
            progress.target = partition.log.as_ref().ok().map(|log| log.stable.unwrap_or(log.end));
        }
        let backlog =
            self.partitions.values().filter_map(|p| Some((p.target? - p.position).max(0))).fold(0, i64::saturating_add);
        self.backlog = (backlog, if backlog > self.backlog.0 && self.pause.is_none() { self.backlog.1 + 1 } else { 0 });
        if self.backlog.0 > HOPELESS.0 && self.backlog.1 >= HOPELESS.1 {
            self.step_aside(Pause::Behind, REST);
        }
    }

    fn step_aside(&mut self, why: Pause, rest: Duration) {
        *self = Self { pause: Some((why, Instant::now() + rest)), skipped: self.skipped, ..Self::default() };
    }

    fn is_resting(&self) -> bool {
        self.pause.is_some_and(|(_, until)| Instant::now() < until)
    }

    fn take(&mut self, delivery: Delivery<'_>) {
        let position = match delivery.record {
            _ if self.is_resting() => return,
            Ok(record) => {
                self.skipped += u64::from(!self.ledger.apply(record.key, record.value));
                delivery.offset.saturating_add(1)
            }
            Err(Code::END_OF_PARTITION) => delivery.offset,
            Err(Code::TOPIC_DENIED) => return self.step_aside(Pause::Denied, RETRY_WHEN_DENIED),
            Err(_) => return,
        };
        self.pause = None;
        self.partitions.entry(delivery.partition).or_default().position = position;
    }
}

impl Progress {
    fn has_reached_target(&self) -> bool {
        self.target.is_some_and(|target| self.position >= target)
    }

    fn is_current(&self) -> bool {
        self.has_reached_target() || (self.reached_earlier_target && self.target.is_some())
    }
}

/// Its thread ends when the last view of `state` is dropped.
pub struct Follower<L> {
    pub state: Arc<Mutex<Followed<L>>>,
    /// Taken when the thread starts, which is not before the topic exists.
    connection: Option<Connection>,
}

impl<L: Ledger> Follower<L> {
    pub fn new(connection: Connection, state: Arc<Mutex<Followed<L>>>) -> Self {
        Self { state, connection: Some(connection) }
    }

    /// Tells it how far the topic reached at this poll.
    pub fn aim_at(&mut self, topic: &Topic) {
        lock(&self.state).aim_at(topic);
        if let Some(connection) = self.connection.take() {
            let state = Arc::downgrade(&self.state);
            std::thread::spawn(move || follow(&connection, &state));
        }
    }
}

/// A handle that fails or is outdated is replaced, and the new one goes on where that left off.
fn follow<L: Ledger>(connection: &Connection, state: &Weak<Mutex<Followed<L>>>) {
    while state.strong_count() > 0 {
        if let Err(error) = open_reader(connection).and_then(|reader| read(reader, state)) {
            tracing::warn!("cannot follow {}: {error}", L::TOPIC);
            std::thread::sleep(RETRY_WHEN_DENIED);
        }
    }
}

fn open_reader(connection: &Connection) -> Result<Reader, String> {
    let settings = [
        ("isolation.level", "read_committed"),
        ("enable.partition.eof", "true"),
        ("auto.offset.reset", "earliest"),
        ("queued.max.messages.kbytes", "2048"),
        ("queued.min.messages", "20000"),
        ("fetch.max.bytes", "1048576"),
        ("fetch.queue.backoff.ms", "10"),
        // Few and large fetches cost the broker far less than one for each commit.
        ("fetch.min.bytes", "262144"),
        ("fetch.wait.max.ms", "250"),
    ];
    Reader::new(Client::new(connection, &settings)?).ok_or_else(|| "out of memory".to_owned())
}

fn read<L: Ledger>(mut reader: Reader, state: &Weak<Mutex<Followed<L>>>) -> Result<(), String> {
    while let Some(state) = state.upgrade().filter(|_| !reader.is_outdated()) {
        let (resting, positions) = {
            let state = lock(&state);
            (state.is_resting(), Vec::from_iter(state.partitions.iter().map(|(number, at)| (*number, at.position))))
        };
        if resting {
            reader.stop_all();
        } else {
            positions
                .into_iter()
                .try_for_each(|(number, position)| reader.start(L::TOPIC, number, (position > 0).then_some(position)))
                .map_err(|code| code.to_string())?;
        }
        let until = Instant::now() + TICK;
        while let Some(left) = until.checked_duration_since(Instant::now()) {
            if reader.next(left, |delivery| lock(&state).take(delivery)).is_none() {
                break;
            }
        }
        reader.attend();
    }
    Ok(())
}
