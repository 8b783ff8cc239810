//! A test's client for one cluster: creates topics, produces records and commits offsets.

use std::sync::Arc;
use std::time::Duration;

use futures::executor::block_on;
use rdkafka::admin::{AdminClient, AdminOptions, NewPartitions, NewTopic, TopicReplication};
use rdkafka::client::DefaultClientContext;
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer};
use rdkafka::producer::Producer as _;

use super::config::{client_config, offset_list};
use super::producer::Producer;
use crate::wait::{DEADLINE, eventually_ok, unique_name};

const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Kafka {
    pub address: String,
    pub version: &'static str,
    admin: Arc<AdminClient<DefaultClientContext>>,
    producer: Producer,
}

impl Kafka {
    pub fn new(address: &str, version: &'static str) -> Self {
        let admin = Arc::new(client_config(address, &[]).create().expect("the admin client's settings are valid"));
        Self { address: address.to_owned(), version, admin, producer: Producer::new(address, &[]) }
    }

    pub(crate) fn await_broker(&self, id: i32) {
        let brokers = || {
            self.admin
                .inner()
                .fetch_metadata(None, ATTEMPT_TIMEOUT)
                .map(|response| response.brokers().iter().map(|broker| broker.id()).collect::<Vec<_>>())
        };
        eventually_ok(brokers, |brokers| brokers.contains(&id));
    }

    /// Waits until this many brokers are listed, and every partition has a leader and all its replicas in sync.
    pub fn await_in_sync(&self, brokers: usize) {
        let is_in_sync = |response: rdkafka::metadata::Metadata| {
            let mut partitions = response.topics().iter().flat_map(|topic| topic.partitions());
            response.brokers().len() == brokers
                && partitions
                    .all(|partition| partition.leader() >= 0 && partition.isr().len() == partition.replicas().len())
        };
        eventually_ok(
            || self.admin.inner().fetch_metadata(None, ATTEMPT_TIMEOUT).map(is_in_sync),
            |is_in_sync| *is_in_sync,
        );
    }

    pub fn topic_names(&self) -> Vec<String> {
        let metadata = self.admin.inner().fetch_metadata(None, DEADLINE).expect("the broker responds");
        metadata.topics().iter().map(|topic| topic.name().to_owned()).collect()
    }

    pub fn group_names(&self) -> Vec<String> {
        let listing = self.admin.inner().fetch_group_list(None, DEADLINE).expect("the broker responds");
        listing.groups().iter().map(|group| group.name().to_owned()).collect()
    }

    /// Creates a topic with a unique name.
    pub fn create_unique_topic(&self, partitions: i32) -> String {
        let name = unique_name("topic");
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
        let results = block_on(self.admin.create_topics(&topics, &AdminOptions::new())).expect("the broker responds");
        assert!(results.iter().all(Result::is_ok), "{results:?}");
        names.last().iter().for_each(|name| self.await_partitions(name, partitions));
    }

    /// `replicas` lists the broker ids of each partition.
    pub fn create_topic_with_replicas(&self, name: &str, replicas: &[&[i32]]) {
        self.create(&NewTopic::new(name, replicas.len() as i32, TopicReplication::Variable(replicas)));
    }

    fn create(&self, topic: &NewTopic<'_>) {
        // Retry, because Kafka may still be deleting a topic of the same name.
        eventually_ok(
            || block_on(self.admin.create_topics([topic], &AdminOptions::new())),
            |results| results[0].is_ok(),
        );
        self.await_partitions(topic.name, topic.num_partitions);
    }

    /// Waits until every partition has a leader. Asks through the producer, which rejects records for partitions that
    /// it does not know.
    fn await_partitions(&self, topic: &str, count: i32) {
        let client = self.producer.0.client();
        let with_leader = || {
            client.fetch_metadata(Some(topic), ATTEMPT_TIMEOUT).map(|response| {
                response.topics()[0].partitions().iter().filter(|partition| partition.leader() >= 0).count()
            })
        };
        eventually_ok(with_leader, |with_leader| *with_leader == count as usize);
        eventually_ok(|| client.fetch_watermarks(topic, count - 1, ATTEMPT_TIMEOUT), |_| true);
    }

    pub fn increase_partitions(&self, topic: &str, partitions: i32) {
        let results = block_on(
            self.admin.create_partitions([&NewPartitions::new(topic, partitions as usize)], &AdminOptions::new()),
        );
        results.expect("the broker responds").remove(0).expect("the topic grows");
        self.await_partitions(topic, partitions);
    }

    pub fn delete_topic(&self, topic: &str) {
        block_on(self.admin.delete_topics(&[topic], &AdminOptions::new()))
            .expect("the broker responds")
            .remove(0)
            .expect("the topic is deleted");
    }

    pub fn delete_group(&self, group: &str) {
        eventually_ok(
            || block_on(self.admin.delete_groups(&[group], &AdminOptions::new())),
            |results| results[0].is_ok(),
        );
    }

    /// Moves a partition's start offset forward, as retention does.
    pub fn delete_records(&self, topic: &str, partition: i32, before: i64) {
        let delete = || {
            block_on(self.admin.delete_records(&offset_list(topic, &[(partition, before)], ""), &AdminOptions::new()))
        };
        eventually_ok(delete, |deleted| deleted.elements()[0].error().is_ok());
    }

    pub fn produce(&self, topic: &str, partition: i32, count: usize) {
        self.producer.produce(topic, partition, count);
    }

    /// Like `produce`, but does not wait for the broker.
    pub fn produce_in_background(&self, topic: &str, partition: i32, count: usize) {
        self.producer.queue(topic, partition, count, None, |number| number.to_string());
    }

    /// Creates a separate producer with extra librdkafka settings.
    pub fn new_producer(&self, settings: &[(&str, &str)]) -> Producer {
        Producer::new(&self.address, settings)
    }

    pub fn new_transactional_producer(&self) -> Producer {
        let producer =
            self.new_producer(&[("transactional.id", &unique_name("writer")), ("transaction.timeout.ms", "900000")]);
        producer.0.init_transactions(DEADLINE).expect("transactions are ready");
        producer
    }

    pub(super) fn consumer(&self, group: &str, settings: &[(&str, &str)]) -> BaseConsumer {
        let defaults = [("group.id", group), ("enable.auto.commit", "false"), ("auto.offset.reset", "earliest")];
        client_config(&self.address, &[&defaults, settings].concat())
            .create()
            .expect("the consumer's settings are valid")
    }

    /// Commits as a consumer that assigns its own partitions does. The group must have no members.
    pub fn commit(&self, group: &str, topic: &str, offsets: &[(i32, i64)]) {
        self.commit_with_metadata(group, topic, offsets, "");
    }

    pub fn commit_with_metadata(&self, group: &str, topic: &str, offsets: &[(i32, i64)], metadata: &str) {
        let consumer = self.consumer(group, &[]);
        eventually_ok(|| consumer.commit(&offset_list(topic, offsets, metadata), CommitMode::Sync), |_| true);
    }

    /// Commits the same offsets for many groups. It works in parallel, because starting a client takes most of the
    /// time.
    pub fn commit_all(&self, groups: &[String], topic: &str, offsets: &[(i32, i64)]) {
        std::thread::scope(|scope| {
            for chunk in groups.chunks(groups.len().div_ceil(32).max(1)) {
                scope.spawn(move || chunk.iter().for_each(|group| self.commit(group, topic, offsets)));
            }
        });
    }

    /// Adds a commit to the producer's open transaction.
    pub fn commit_in_transaction(
        &self,
        transaction: &Producer,
        group: &str,
        topic: &str,
        offsets: &[(i32, i64)],
        metadata: &str,
    ) {
        let membership = self.consumer(group, &[]).group_metadata().expect("the consumer has a group");
        transaction
            .0
            .send_offsets_to_transaction(&offset_list(topic, offsets, metadata), &membership, DEADLINE)
            .expect("the broker accepts the commit");
    }

    /// Returns the group's committed offset on each partition of the topic.
    pub fn committed_offsets(&self, group: &str, topic: &str) -> Vec<Option<i64>> {
        let consumer = self.consumer(group, &[]);
        let count = eventually_ok(
            || {
                consumer
                    .fetch_metadata(Some(topic), ATTEMPT_TIMEOUT)
                    .map(|response| response.topics()[0].partitions().len())
            },
            |count| *count > 0,
        );
        let all = offset_list(topic, &(0..count as i32).map(|partition| (partition, 0)).collect::<Vec<_>>(), "");
        let response = eventually_ok(|| consumer.committed_offsets(all.clone(), ATTEMPT_TIMEOUT), |_| true);
        response.elements().iter().map(|element| element.offset().to_raw().filter(|offset| *offset >= 0)).collect()
    }

    /// Returns the partition's start and end offsets.
    pub fn watermarks(&self, topic: &str, partition: i32) -> (i64, i64) {
        eventually_ok(|| self.producer.0.client().fetch_watermarks(topic, partition, ATTEMPT_TIMEOUT), |_| true)
    }

    /// Returns the offset of the first record that a consumer reads from the start.
    pub fn first_record_offset(&self, topic: &str, partition: i32) -> Option<i64> {
        let consumer = self.consumer("unused", &[]);
        consumer.assign(&offset_list(topic, &[(partition, 0)], "")).expect("the partition can be assigned");
        consumer.poll(ATTEMPT_TIMEOUT)?.ok().map(|record| rdkafka::Message::offset(&record))
    }
}
