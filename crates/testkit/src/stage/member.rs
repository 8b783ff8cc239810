//! A real member of a group, on a thread of its own.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::{Message, Offset, TopicPartitionList};

use super::{Kafka, list};
use crate::wait::insist;

const TICK: Duration = Duration::from_millis(50);
const COMMIT_EVERY: Duration = Duration::from_millis(500);

/// How a member reads: given the time since it joined, how many records a second, and the partition and offset that it cannot get past;
/// a negative offset is any.
pub type Reading = Box<dyn Fn(Duration) -> (f64, Option<(i32, i64)>) + Send>;

/// Leaves its group when dropped.
pub struct Member {
    consumer: Arc<BaseConsumer>,
    leaving: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Kafka {
    /// A member that holds its partitions and commits only when told to.
    pub fn member(&self, group: &str, client: &str, topics: &[&str]) -> Member {
        self.member_with(group, client, topics, &[], None)
    }

    /// `settings` are librdkafka's. With a `reading`, it commits what it reads.
    pub fn member_with(
        &self,
        group: &str,
        client: &str,
        topics: &[&str],
        settings: &[(&str, &str)],
        reading: Option<Reading>,
    ) -> Member {
        let is_classic = !settings.contains(&("group.protocol", "consumer"));
        let heartbeat = [("heartbeat.interval.ms", "300")].into_iter().filter(|_| is_classic);
        let settings: Vec<_> = heartbeat
            .chain([("client.id", client), ("fetch.queue.backoff.ms", "50")])
            .chain(settings.iter().copied())
            .collect();
        let (consumer, leaving) = (Arc::new(self.consumer(group, &settings)), Arc::new(AtomicBool::new(false)));
        consumer.subscribe(topics).expect("the topics can be subscribed to");
        let (polled, told) = (consumer.clone(), leaving.clone());
        let thread = std::thread::spawn(move || match reading {
            Some(reading) => read(&polled, &reading, &told),
            None => {
                while !told.load(Ordering::Relaxed) {
                    polled.poll(TICK);
                }
            }
        });
        Member { consumer, leaving, thread: Some(thread) }
    }
}

fn read(consumer: &BaseConsumer, reading: &Reading, leaving: &AtomicBool) {
    let (joined, mut committed_at, mut allowed_at) = (Instant::now(), Instant::now(), Instant::now());
    let (mut allowance, mut done, mut halted) = (0.0_f64, HashMap::new(), HashSet::new());
    while !leaving.load(Ordering::Relaxed) {
        let (rate, stuck_on) = reading(joined.elapsed());
        allowance = (allowance + rate * std::mem::replace(&mut allowed_at, Instant::now()).elapsed().as_secs_f64())
            .min(rate.max(1.0));
        if allowance < 1.0 {
            std::thread::sleep(TICK);
        } else if let Some(Ok(record)) = consumer.poll(TICK) {
            allowance -= 1.0;
            if stuck_on.is_some_and(|(partition, offset)| {
                partition == record.partition() && (offset < 0 || offset == record.offset())
            }) {
                halted.insert(record.partition());
            }
            if !halted.contains(&record.partition()) {
                done.insert((record.topic().to_owned(), record.partition()), Offset::Offset(record.offset() + 1));
            }
        }
        if committed_at.elapsed() >= COMMIT_EVERY && !done.is_empty() {
            // A commit that a rebalance refuses is made up for by the next.
            TopicPartitionList::from_topic_map(&std::mem::take(&mut done))
                .and_then(|list| consumer.commit(&list, CommitMode::Async))
                .ok();
            committed_at = Instant::now();
        }
    }
}

impl Member {
    /// Waits until it holds exactly this many partitions.
    pub fn holding(self, partitions: usize) -> Self {
        self.await_partitions(partitions);
        self
    }

    pub fn await_partitions(&self, partitions: usize) {
        insist(|| self.consumer.assignment().map(|held| held.count()), |held| *held == partitions);
    }

    pub fn commit(&self, topic: &str, offsets: &[(i32, i64)]) {
        insist(|| self.consumer.commit(&list(topic, offsets, ""), CommitMode::Sync), |()| true);
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        self.leaving.store(true, Ordering::Relaxed);
        self.thread.take().map(JoinHandle::join);
    }
}
