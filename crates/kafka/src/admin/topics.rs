//! DescribeTopics: each topic's authorized operations, and its id, which shows when a topic was deleted and re-created.

use rdkafka::bindings as sys;
use tidemark_core::BrokerId;
use tidemark_types::Name;

use super::acls;
use super::runner::{ANY_BROKER, Admin, Request, RequestContext};
use crate::ffi::{KafkaCode, Owned, check_error, slice_from_c, str_from_c, to_c_string};

/// The limit for one request. The time that librdkafka takes to read a response is quadratic in its topics.
const MAX_TOPICS: usize = 500;

struct DescribeTopics<'a> {
    topics: &'a [Name],
    with_acls: bool,
}

struct DescribedTopic {
    name: String,
    id: u128,
    /// `None` if authorized operations were not requested, or the broker did not report them.
    may_read: Option<bool>,
}

impl Admin<'_> {
    /// Leaves out the topics whose id cannot be read. Before Kafka 2.8, no topic has an id.
    pub fn topic_ids(&mut self, topics: &[Name]) -> Vec<(String, u128)> {
        self.describe_topics(topics, false).filter(|topic| topic.id != 0).map(|topic| (topic.name, topic.id)).collect()
    }

    /// The topics on which the broker says that Tidemark lacks the Read ACL.
    pub fn unreadable_topics(&mut self, topics: &[Name]) -> Vec<String> {
        self.describe_topics(topics, true)
            .filter(|topic| topic.may_read == Some(false))
            .map(|topic| topic.name)
            .collect()
    }

    fn describe_topics(&mut self, topics: &[Name], with_acls: bool) -> impl Iterator<Item = DescribedTopic> + use<> {
        self.run(&Vec::from_iter(topics.chunks(MAX_TOPICS).map(|topics| DescribeTopics { topics, with_acls })))
            .into_iter()
            .flatten()
            .flatten()
    }
}

impl Request for DescribeTopics<'_> {
    type Response = Vec<DescribedTopic>;
    const KIND: sys::rd_kafka_admin_op_t = sys::rd_kafka_admin_op_t::RD_KAFKA_ADMIN_OP_DESCRIBETOPICS;
    const SEND_TO_BROKER: bool = false;

    fn broker(&self) -> BrokerId {
        ANY_BROKER
    }

    unsafe fn submit(&self, context: RequestContext) -> Result<(), KafkaCode> {
        let names = self.topics.iter().map(|name| to_c_string(name)).collect::<Result<Vec<_>, _>>()?;
        let mut pointers: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
        // SAFETY: the names outlive the collection, which copies them, and librdkafka copies the collection.
        unsafe {
            let topics = sys::rd_kafka_TopicCollection_of_topic_names(pointers.as_mut_ptr(), pointers.len());
            let topics = Owned::new(topics, sys::rd_kafka_TopicCollection_destroy).ok_or(KafkaCode::BAD_MESSAGE)?;
            if self.with_acls {
                acls::include_authorized_operations(context)?;
            }
            sys::rd_kafka_DescribeTopics(context.client, topics.raw(), context.options, context.queue);
        }
        Ok(())
    }

    unsafe fn read_response(&self, event: *mut sys::rd_kafka_event_t) -> Result<Self::Response, KafkaCode> {
        // SAFETY: all that is read belongs to the event, which outlives this function.
        unsafe {
            let mut count = 0;
            let result = sys::rd_kafka_event_DescribeTopics_result(event);
            let topics = sys::rd_kafka_DescribeTopics_result_topics(result, &mut count);
            let read_topic = |topic: &*const sys::rd_kafka_TopicDescription_t| {
                check_error(sys::rd_kafka_TopicDescription_error(*topic)).ok()?;
                let uuid = sys::rd_kafka_TopicDescription_topic_id(*topic);
                let high = sys::rd_kafka_Uuid_most_significant_bits(uuid) as u64;
                let id = u128::from(high) << 64 | u128::from(sys::rd_kafka_Uuid_least_significant_bits(uuid) as u64);
                let mut count = 0;
                let operations = sys::rd_kafka_TopicDescription_authorized_operations(*topic, &mut count);
                let may_read =
                    acls::is_authorized(operations, count, sys::rd_kafka_AclOperation_t::RD_KAFKA_ACL_OPERATION_READ);
                Some(DescribedTopic {
                    name: str_from_c(sys::rd_kafka_TopicDescription_name(*topic)).into_owned(),
                    id,
                    may_read,
                })
            };
            Ok(slice_from_c(topics, count).iter().filter_map(read_topic).collect())
        }
    }
}
