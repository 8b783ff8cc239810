//! Reads records through the simple consumer, which needs no group and tells which partition an error is about.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use tidemark_core::Offset;
use tidemark_types::Millis;

use super::{Owned, c_string, check_field, items, millis, sys, text};
use crate::client::Client;
use crate::fault::Code;

pub struct Delivery<'a> {
    pub topic: &'a str,
    pub partition: i32,
    /// With `END_OF_PARTITION`, the offset that the next record will have.
    pub offset: Offset,
    pub record: Result<Record<'a>, Code>,
}

pub struct Record<'a> {
    pub timestamp: Option<Millis>,
    pub key: &'a [u8],
    /// `None` for a tombstone.
    pub value: Option<&'a [u8]>,
}

struct OpenTopic {
    handle: Owned<sys::rd_kafka_topic_t>,
    started: HashSet<i32>,
}

impl Drop for OpenTopic {
    fn drop(&mut self) {
        for partition in &self.started {
            // SAFETY: the handle is live, and this partition was started once and not yet stopped.
            unsafe { sys::rd_kafka_consume_stop(self.handle.raw(), *partition) };
        }
    }
}

pub struct Reader {
    // Fields drop in this order, as librdkafka requires.
    topics: HashMap<String, OpenTopic>,
    queue: Owned<sys::rd_kafka_queue_t>,
    client: Client,
    /// The handle keeps the partitions of each topic that it has ever read, at 2 KB each.
    pub ever_read: HashSet<String>,
}

impl Reader {
    pub fn new(client: Client) -> Option<Self> {
        // SAFETY: the handle is live and outlives the queue.
        let queue = unsafe { Owned::new(sys::rd_kafka_queue_new(client.raw()), sys::rd_kafka_queue_destroy) }?;
        Some(Self { topics: HashMap::new(), queue, client, ever_read: HashSet::new() })
    }

    /// Does nothing to a partition that is already being read. `None` is from its start.
    pub fn start(&mut self, topic: &str, partition: i32, from: Option<Offset>) -> Result<(), Code> {
        const BEGINNING: Offset = -2;
        if !self.topics.contains_key(topic) {
            // SAFETY: the client is live and outlives the topic, which copies its name.
            let handle = unsafe {
                let handle =
                    sys::rd_kafka_topic_new(self.client.raw(), c_string(topic)?.as_ptr(), std::ptr::null_mut());
                Owned::new(handle, sys::rd_kafka_topic_destroy).ok_or(Code::BAD_ANSWER)?
            };
            self.ever_read.insert(topic.to_owned());
            self.topics.insert(topic.to_owned(), OpenTopic { handle, started: HashSet::new() });
        }
        let Some(open) = self.topics.get_mut(topic).filter(|open| !open.started.contains(&partition)) else {
            return Ok(());
        };
        let from = from.unwrap_or(BEGINNING);
        // SAFETY: the topic and the queue are live.
        if unsafe { sys::rd_kafka_consume_start_queue(open.handle.raw(), partition, from, self.queue.raw()) } != 0 {
            return Err(Code::BAD_ANSWER);
        }
        open.started.insert(partition);
        Ok(())
    }

    /// What was fetched for the partition and not yet delivered is dropped.
    pub fn stop(&mut self, topic: &str, partition: i32) {
        if let Some(open) = self.topics.get_mut(topic)
            && open.started.remove(&partition)
        {
            // SAFETY: the handle is live, and this partition was started.
            unsafe { sys::rd_kafka_consume_stop(open.handle.raw(), partition) };
        }
    }

    pub fn stop_all(&mut self) {
        self.topics.clear();
        // Reading the queue frees what was fetched ahead.
        while self.next(Duration::ZERO, |_| ()).is_some() {}
    }

    pub fn next<T>(&self, wait: Duration, read: impl FnOnce(Delivery<'_>) -> T) -> Option<T> {
        // SAFETY: the queue is live, and all that is borrowed belongs to the message, which outlives `read`.
        unsafe {
            let owned =
                Owned::new(sys::rd_kafka_consume_queue(self.queue.raw(), millis(wait)), sys::rd_kafka_message_destroy)?;
            let message = owned.raw();
            let topic =
                if (*message).rkt.is_null() { "".into() } else { text(sys::rd_kafka_topic_name((*message).rkt)) };
            let payload = (*message).payload.cast::<u8>();
            let record = check_field(&raw const (*message).err).map(|()| Record {
                timestamp: Some(sys::rd_kafka_message_timestamp(message, std::ptr::null_mut())).filter(|at| *at >= 0),
                key: items((*message).key.cast::<u8>(), (*message).key_len),
                value: (!payload.is_null()).then(|| items(payload, (*message).len)),
            });
            Some(read(Delivery { topic: &topic, partition: (*message).partition, offset: (*message).offset, record }))
        }
    }

    pub fn is_outdated(&self) -> bool {
        self.client.is_outdated()
    }

    /// A login that fails is the poll's to report.
    pub fn attend(&self) {
        self.client.renew_login().ok();
        self.client.drain_events();
    }
}
