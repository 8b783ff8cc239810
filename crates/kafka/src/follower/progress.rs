//! How far an internal topic has been read, and what it adds up to.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use tidemark_core::{Offset, Topic};
use tidemark_types::Name;

use crate::fault::Code;
use crate::ffi::Delivery;
use crate::internal::Ledger;

/// It steps aside once what it has left unread is over this, and has grown for this many polls.
const HOPELESS: (i64, u32) = (100_000, 6);
const REST: Duration = Duration::from_secs(15 * 60);
pub const RETRY_WHEN_DENIED: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Pause {
    Denied,
    Behind,
}

#[derive(Clone, Copy, Default)]
struct Progress {
    /// The next offset to read. It never passes the target.
    position: Offset,
    /// How far the partition could be read at the last poll; `None` if that is unknown.
    target: Option<Offset>,
    /// Whether that was its very end, with no transaction open.
    target_is_end: bool,
    /// Whether the target before that one has been reached.
    reached_earlier_target: bool,
    /// A record that could not be decoded may have been a commit.
    has_skipped: bool,
}

#[derive(Default)]
pub struct Followed<L> {
    ledger: L,
    partitions: BTreeMap<i32, Progress>,
    pub skipped: u64,
    /// How often it has forgotten all, after which whatever was being read is of no use.
    pub(super) restarts: u32,
    /// Why it is not reading, until a record or an end is next seen; and when to try again.
    pause: Option<(Pause, Instant)>,
    /// What was left unread at the last poll, and for how many polls that has grown.
    backlog: (i64, u32),
}

impl<L: Ledger> Followed<L> {
    /// The ledger, if it holds all that this partition held a poll or two ago.
    pub fn if_current(&self, partition: i32) -> Option<&L> {
        self.partitions.get(&partition).is_some_and(Progress::is_current).then_some(&self.ledger)
    }

    /// The ledger, if it holds exactly what this partition held when the follower was last aimed.
    pub fn if_exact(&self, partition: i32) -> Option<&L> {
        self.partitions
            .get(&partition)
            .is_some_and(|at| at.target_is_end && !at.has_skipped && at.has_reached_target())
            .then_some(&self.ledger)
    }

    pub fn if_all_current(&self) -> Option<&L> {
        (!self.partitions.is_empty() && self.partitions.values().all(Progress::is_current)).then_some(&self.ledger)
    }

    pub fn is_reading_up(&self) -> bool {
        self.pause.is_none() && self.partitions.values().any(Progress::is_behind)
    }

    /// Whether it still reads a partition that it had kept up with, and so will soon be done.
    pub fn is_closing_in(&self) -> bool {
        self.partitions.values().any(|at| at.is_behind() && at.reached_earlier_target) && self.pause.is_none()
    }

    /// What keeps it from following, for a user.
    pub fn hindrance(&self) -> Option<Name> {
        self.pause.map(|(pause, _)| match pause {
            Pause::Denied => format!("Tidemark needs the Read right on the topic {}", L::TOPIC).into(),
            Pause::Behind => format!("{} is written faster than Tidemark can follow it", L::TOPIC).into(),
        })
    }

    pub(super) fn aim_at(&mut self, topic: &Topic) {
        self.weigh_backlog();
        let logs = || (0..).zip(&topic.partitions).map(|(number, partition)| (number, partition.log.as_ref().ok()));
        // A log that was cut back has lost records that the ledger holds.
        if logs()
            .any(|(number, log)| log.zip(self.partitions.get(&number)).is_some_and(|(log, at)| log.end < at.position))
        {
            self.start_over(None);
        }
        for (number, log) in logs() {
            let progress = self.partitions.entry(number).or_default();
            progress.reached_earlier_target = progress.has_reached_target();
            progress.target = log.map(|log| log.stable.unwrap_or(log.end));
            progress.target_is_end = log.is_some_and(|log| log.stable == Some(log.end));
        }
    }

    fn weigh_backlog(&mut self) {
        let left = self.partitions.values().filter_map(|at| Some((at.target? - at.position).max(0)));
        let backlog = left.fold(0, i64::saturating_add);
        self.backlog = (backlog, if backlog > self.backlog.0 && self.pause.is_none() { self.backlog.1 + 1 } else { 0 });
        if self.backlog.0 > HOPELESS.0 && self.backlog.1 >= HOPELESS.1 {
            self.start_over(Some((Pause::Behind, Instant::now() + REST)));
        }
    }

    fn start_over(&mut self, pause: Option<(Pause, Instant)>) {
        *self = Self { pause, skipped: self.skipped, restarts: self.restarts.wrapping_add(1), ..Self::default() };
    }

    /// The partitions to read, each with where to begin.
    pub(super) fn unread(&self) -> Vec<(i32, Offset)> {
        let is_resting = self.pause.is_some_and(|(_, until)| Instant::now() < until);
        self.partitions
            .iter()
            .filter(|(_, at)| at.is_behind() && !is_resting)
            .map(|(number, at)| (*number, at.position))
            .collect()
    }

    /// Returns whether more is wanted of that partition. If not, reading it must stop at once.
    pub(super) fn take(&mut self, delivery: Delivery<'_>) -> bool {
        let Some(progress) = self.partitions.get_mut(&delivery.partition).filter(|at| at.is_behind()) else {
            return false;
        };
        let target = progress.target.unwrap_or_default();
        progress.position = match delivery.record {
            Ok(record) if delivery.offset < target => {
                if !self.ledger.apply(record.key, record.value) {
                    (self.skipped, progress.has_skipped) = (self.skipped + 1, true);
                }
                delivery.offset + 1
            }
            Ok(_) | Err(Code::END_OF_PARTITION) => delivery.offset.min(target),
            Err(Code::TOPIC_DENIED) => {
                self.start_over(Some((Pause::Denied, Instant::now() + RETRY_WHEN_DENIED)));
                return false;
            }
            Err(_) => return true,
        };
        self.pause = None;
        progress.is_behind()
    }
}

impl Progress {
    fn has_reached_target(&self) -> bool {
        self.target.is_some_and(|target| self.position >= target)
    }

    fn is_behind(&self) -> bool {
        self.target.is_some_and(|target| self.position < target)
    }

    fn is_current(&self) -> bool {
        self.has_reached_target() || (self.reached_earlier_target && self.target.is_some())
    }
}

#[cfg(test)]
mod tests {
    use tidemark_core::{Log, TopicPartition};

    use super::*;
    use crate::ffi::Record;

    /// Counts the records whose key is not empty, and knows no other.
    #[derive(Default)]
    struct Tally(usize);

    impl Ledger for Tally {
        const TOPIC: &str = "t";

        fn apply(&mut self, key: &[u8], _: Option<&[u8]>) -> bool {
            self.0 += key.len();
            !key.is_empty()
        }
    }

    fn aim(followed: &mut Followed<Tally>, stable: Offset, end: Offset) {
        let log = Ok(Log { start: None, stable: Some(stable), end });
        followed.aim_at(&Topic { id: None, partitions: vec![TopicPartition { placement: Default::default(), log }] });
    }

    fn take(followed: &mut Followed<Tally>, offset: Offset, key: &[u8]) -> Option<usize> {
        followed.take(Delivery {
            topic: "t",
            partition: 0,
            offset,
            record: Ok(Record { timestamp: None, key, value: None }),
        });
        followed.if_exact(0).map(|tally| tally.0)
    }

    #[test]
    fn a_ledger_is_exact_only_with_every_record_up_to_the_end_and_none_beyond() {
        let followed = &mut Followed::default();
        aim(followed, 2, 2);
        assert_eq!([0, 1, 2].map(|offset| take(followed, offset, b"k")), [None, Some(2), Some(2)]);
        aim(followed, 3, 4);
        assert_eq!(take(followed, 2, b"k"), None, "a transaction is open");
        aim(followed, 1, 1);
        assert_eq!(take(followed, 0, b"k"), Some(1), "the log was cut back");
        aim(followed, 2, 2);
        assert_eq!(take(followed, 1, b""), None, "a record was skipped");
    }
}
