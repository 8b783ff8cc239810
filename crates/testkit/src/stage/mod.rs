//! What a test or the demo does to a cluster: topics, records, commits and consumers.

mod java;
mod member;
mod raw;

use std::sync::Arc;
use std::time::Duration;

use futures::executor::block_on;
use rdkafka::admin::{AdminClient, AdminOptions, NewPartitions, NewTopic, TopicReplication};
use rdkafka::client::DefaultClientContext;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::producer::{BaseRecord, DefaultProducerContext, Producer, ThreadedProducer};
use rdkafka::{ClientConfig, Offset, TopicPartitionList};

pub use self::java::JavaClient;
pub use self::member::{Member, Reading};
pub use self::raw::{Membership, RawClient};
use crate::wait::{DEADLINE, insist, unique};

const ATTEMPT: Duration = Duration::from_secs(5);

type Sender = ThreadedProducer<DefaultProducerContext>;

#[derive(Clone)]
pub struct Kafka {
    pub address: String,
    pub version: &'static str,
    admin: Arc<AdminClient<DefaultClientContext>>,
    producer: Writer,
}

/// A producer. Each call returns once the broker has the records.
#[derive(Clone)]
pub struct Writer(Arc<Sender>);

fn config(address: &str, settings: &[(&str, &str)]) -> ClientConfig {
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", address).set("enable.metrics.push", "false").set_log_level(RDKafkaLogLevel::Emerg);
    config.extend(settings.iter().map(|(key, value)| (key.to_string(), value.to_string())));
    config
}

fn list(topic: &str, offsets: &[(i32, i64)], metadata: &str) -> TopicPartitionList {
    let mut list = TopicPartitionList::new();
    for (partition, offset) in offsets {
        let mut element = list.add_partition(topic, *partition);
        element.set_offset(Offset::Offset(*offset)).expect("the offset is not negative");
        element.set_metadata(metadata);
    }
    list
}

impl Writer {
    fn new(address: &str, settings: &[(&str, &str)]) -> Self {
        let settings = [&[("topic.metadata.refresh.interval.ms", "2000")], settings].concat();
        Self(Arc::new(config(address, &settings).create().expect("the producer's settings are valid")))
    }

    /// Without a timestamp the records are stamped now; `key` gives each one's key from its number.
    pub fn send(
        &self,
        topic: &str,
        partition: i32,
        count: usize,
        timestamp: Option<i64>,
        key: impl Fn(usize) -> String,
    ) {
        self.queue(topic, partition, count, timestamp, key);
        self.flush();
    }

    pub fn flush(&self) {
        self.0.flush(DEADLINE).expect("the broker takes the records");
    }

    /// Does not wait for the broker.
    pub fn queue(
        &self,
        topic: &str,
        partition: i32,
        count: usize,
        timestamp: Option<i64>,
        key: impl Fn(usize) -> String,
    ) {
        for number in 0..count {
            let key = key(number);
            let record =
                BaseRecord { timestamp, ..BaseRecord::to(topic).partition(partition).key(&key).payload(&[b'x'; 64]) };
            // A full queue drops the record, which only a demo whose broker is away can meet.
            self.0.send(record).ok();
        }
    }

    pub fn produce(&self, topic: &str, partition: i32, count: usize) {
        self.send(topic, partition, count, None, |number| number.to_string());
    }

    pub fn begin(&self) -> &Self {
        self.0.begin_transaction().expect("the transaction begins");
        self
    }

    pub fn commit(&self) {
        self.0.commit_transaction(DEADLINE).expect("the transaction commits");
    }

    pub fn abort(&self) {
        self.0.abort_transaction(DEADLINE).expect("the transaction aborts");
    }
}

impl Kafka {
    pub fn new(address: &str, version: &'static str) -> Self {
        let admin = Arc::new(config(address, &[]).create().expect("the admin client's settings are valid"));
        Self { address: address.to_owned(), version, admin, producer: Writer::new(address, &[]) }
    }

    pub(crate) fn await_broker(&self, id: i32) {
        let brokers = || {
            self.admin
                .inner()
                .fetch_metadata(None, ATTEMPT)
                .map(|found| found.brokers().iter().map(|broker| broker.id()).collect::<Vec<_>>())
        };
        insist(brokers, |brokers| brokers.contains(&id));
    }

    /// Until so many brokers are listed, and every partition has a leader and all its replicas in sync.
    pub fn await_whole(&self, brokers: usize) {
        let is_whole = |found: rdkafka::metadata::Metadata| {
            let mut partitions = found.topics().iter().flat_map(|topic| topic.partitions());
            found.brokers().len() == brokers
                && partitions.all(|at| at.leader() >= 0 && at.isr().len() == at.replicas().len())
        };
        insist(|| self.admin.inner().fetch_metadata(None, ATTEMPT).map(is_whole), |is_whole| *is_whole);
    }

    pub fn topic_names(&self) -> Vec<String> {
        let metadata = self.admin.inner().fetch_metadata(None, DEADLINE).expect("the broker answers");
        metadata.topics().iter().map(|topic| topic.name().to_owned()).collect()
    }

    pub fn group_names(&self) -> Vec<String> {
        let listing = self.admin.inner().fetch_group_list(None, DEADLINE).expect("the broker answers");
        listing.groups().iter().map(|group| group.name().to_owned()).collect()
    }

    /// A topic with a name of its own.
    pub fn topic(&self, partitions: i32) -> String {
        let name = unique("topic");
        self.create_topic(&name, partitions, &[]);
        name
    }

    pub fn create_topic(&self, name: &str, partitions: i32, settings: &[(&str, &str)]) {
        self.create(&NewTopic {
            config: settings.to_vec(),
            ..NewTopic::new(name, partitions, TopicReplication::Fixed(1))
        });
    }

    pub fn create_topics(&self, names: &[String], partitions: i32) {
        let topics =
            Vec::from_iter(names.iter().map(|name| NewTopic::new(name, partitions, TopicReplication::Fixed(1))));
        let made = block_on(self.admin.create_topics(&topics, &AdminOptions::new())).expect("the broker answers");
        assert!(made.iter().all(Result::is_ok), "{made:?}");
        names.last().iter().for_each(|name| self.await_partitions(name, partitions));
    }

    /// `replicas` has the brokers of each partition.
    pub fn create_placed_topic(&self, name: &str, replicas: &[&[i32]]) {
        self.create(&NewTopic::new(name, replicas.len() as i32, TopicReplication::Variable(replicas)));
    }

    fn create(&self, topic: &NewTopic<'_>) {
        // A topic of the same name may still be on its way out.
        insist(|| block_on(self.admin.create_topics([topic], &AdminOptions::new())), |made| made[0].is_ok());
        self.await_partitions(topic.name, topic.num_partitions);
    }

    /// Also teaches the producer, which fails records for a partition that it has not heard of.
    fn await_partitions(&self, topic: &str, count: i32) {
        let client = self.producer.0.client();
        let led = || {
            client
                .fetch_metadata(Some(topic), ATTEMPT)
                .map(|found| found.topics()[0].partitions().iter().filter(|p| p.leader() >= 0).count())
        };
        insist(led, |led| *led == count as usize);
        insist(|| client.fetch_watermarks(topic, count - 1, ATTEMPT), |_| true);
    }

    pub fn grow_topic(&self, topic: &str, partitions: i32) {
        let grown = block_on(
            self.admin.create_partitions([&NewPartitions::new(topic, partitions as usize)], &AdminOptions::new()),
        );
        grown.expect("the broker answers").remove(0).expect("the topic grows");
        self.await_partitions(topic, partitions);
    }

    pub fn delete_topic(&self, topic: &str) {
        block_on(self.admin.delete_topics(&[topic], &AdminOptions::new()))
            .expect("the broker answers")
            .remove(0)
            .expect("the topic is deleted");
    }

    pub fn delete_group(&self, group: &str) {
        insist(|| block_on(self.admin.delete_groups(&[group], &AdminOptions::new())), |gone| gone[0].is_ok());
    }

    /// Moves a partition's start, as retention does.
    pub fn delete_records(&self, topic: &str, partition: i32, before: i64) {
        let delete =
            || block_on(self.admin.delete_records(&list(topic, &[(partition, before)], ""), &AdminOptions::new()));
        insist(delete, |deleted| deleted.elements()[0].error().is_ok());
    }

    pub fn produce(&self, topic: &str, partition: i32, count: usize) {
        self.producer.produce(topic, partition, count);
    }

    /// Does not wait for the broker.
    pub fn produce_in_background(&self, topic: &str, partition: i32, count: usize) {
        self.producer.queue(topic, partition, count, None, |number| number.to_string());
    }

    /// A producer of its own, with librdkafka's settings.
    pub fn writer(&self, settings: &[(&str, &str)]) -> Writer {
        Writer::new(&self.address, settings)
    }

    pub fn transactional_writer(&self) -> Writer {
        let writer = self.writer(&[("transactional.id", &unique("writer")), ("transaction.timeout.ms", "900000")]);
        writer.0.init_transactions(DEADLINE).expect("transactions are ready");
        writer
    }

    fn consumer(&self, group: &str, settings: &[(&str, &str)]) -> BaseConsumer {
        let usual = [("group.id", group), ("enable.auto.commit", "false"), ("auto.offset.reset", "earliest")];
        config(&self.address, &[&usual, settings].concat()).create().expect("the consumer's settings are valid")
    }

    /// As a consumer that assigns its own partitions does. The group must have no members.
    pub fn commit(&self, group: &str, topic: &str, offsets: &[(i32, i64)]) {
        self.commit_with_metadata(group, topic, offsets, "");
    }

    pub fn commit_with_metadata(&self, group: &str, topic: &str, offsets: &[(i32, i64)], metadata: &str) {
        let consumer = self.consumer(group, &[]);
        insist(|| consumer.commit(&list(topic, offsets, metadata), CommitMode::Sync), |_| true);
    }

    /// The same for each of many groups. Most of a commit's time is its client's start, so they overlap.
    pub fn commit_all(&self, groups: &[String], topic: &str, offsets: &[(i32, i64)]) {
        std::thread::scope(|scope| {
            for some in groups.chunks(groups.len().div_ceil(32).max(1)) {
                scope.spawn(move || some.iter().for_each(|group| self.commit(group, topic, offsets)));
            }
        });
    }

    /// Adds a commit to the writer's open transaction.
    pub fn commit_within(
        &self,
        transaction: &Writer,
        group: &str,
        topic: &str,
        offsets: &[(i32, i64)],
        metadata: &str,
    ) {
        let membership = self.consumer(group, &[]).group_metadata().expect("the consumer has a group");
        transaction
            .0
            .send_offsets_to_transaction(&list(topic, offsets, metadata), &membership, DEADLINE)
            .expect("the commit is taken");
    }

    /// The group's commit on each partition of the topic.
    pub fn commits(&self, group: &str, topic: &str) -> Vec<Option<i64>> {
        let consumer = self.consumer(group, &[]);
        let count = insist(
            || consumer.fetch_metadata(Some(topic), ATTEMPT).map(|found| found.topics()[0].partitions().len()),
            |count| *count > 0,
        );
        let all = list(topic, &(0..count as i32).map(|partition| (partition, 0)).collect::<Vec<_>>(), "");
        let found = insist(|| consumer.committed_offsets(all.clone(), ATTEMPT), |_| true);
        found.elements().iter().map(|element| element.offset().to_raw().filter(|offset| *offset >= 0)).collect()
    }

    /// The partition's start and end.
    pub fn edges(&self, topic: &str, partition: i32) -> (i64, i64) {
        insist(|| self.producer.0.client().fetch_watermarks(topic, partition, ATTEMPT), |_| true)
    }

    /// The offset of the first record that a reader gets from the start.
    pub fn first_record(&self, topic: &str, partition: i32) -> Option<i64> {
        let consumer = self.consumer("unused", &[]);
        consumer.assign(&list(topic, &[(partition, 0)], "")).expect("the partition can be assigned");
        consumer.poll(ATTEMPT)?.ok().map(|record| rdkafka::Message::offset(&record))
    }
}
