//! DescribeTopics: the ids that tell a re-created topic from its namesake, and the rights on each.

use tidemark_core::BrokerId;
use tidemark_types::Name;

use super::calls::{Admin, Call, Channel};
use super::{Owned, c_string, check_error, items, rights, sys, text};
use crate::fault::Code;

/// librdkafka's time to read an answer is quadratic in this.
const MAX_TOPICS: usize = 500;
pub const ANY_BROKER: BrokerId = -1;

struct Describe<'a> {
    topics: &'a [Name],
    with_rights: bool,
}

struct Described {
    name: String,
    id: u128,
    /// `None` if it was not asked for, or not told.
    may_read: Option<bool>,
}

impl Admin<'_> {
    /// Leaves out the topics whose id cannot be had, which before Kafka 2.8 is all of them.
    pub fn topic_ids(&mut self, topics: &[Name]) -> Vec<(String, u128)> {
        self.describe_topics(topics, false).filter(|topic| topic.id != 0).map(|topic| (topic.name, topic.id)).collect()
    }

    pub fn unreadable_topics(&mut self, topics: &[Name]) -> Vec<String> {
        self.describe_topics(topics, true)
            .filter(|topic| topic.may_read == Some(false))
            .map(|topic| topic.name)
            .collect()
    }

    fn describe_topics(&mut self, topics: &[Name], with_rights: bool) -> impl Iterator<Item = Described> + use<> {
        self.run(&Vec::from_iter(topics.chunks(MAX_TOPICS).map(|topics| Describe { topics, with_rights })))
            .into_iter()
            .flatten()
            .flatten()
    }
}

impl Call for Describe<'_> {
    type Answer = Vec<Described>;
    const KIND: sys::rd_kafka_admin_op_t = sys::rd_kafka_admin_op_t::RD_KAFKA_ADMIN_OP_DESCRIBETOPICS;
    const AIMED: bool = false;

    fn broker(&self) -> BrokerId {
        ANY_BROKER
    }

    unsafe fn submit(&self, to: Channel) -> Result<(), Code> {
        let names = self.topics.iter().map(|name| c_string(name)).collect::<Result<Vec<_>, _>>()?;
        let mut pointers: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
        // SAFETY: the names outlive the collection, which copies them, as the call copies the collection.
        unsafe {
            let topics = sys::rd_kafka_TopicCollection_of_topic_names(pointers.as_mut_ptr(), pointers.len());
            let topics = Owned::new(topics, sys::rd_kafka_TopicCollection_destroy).ok_or(Code::BAD_ANSWER)?;
            if self.with_rights {
                rights::ask_for_rights(to)?;
            }
            sys::rd_kafka_DescribeTopics(to.client, topics.raw(), to.options, to.queue);
        }
        Ok(())
    }

    unsafe fn read(&self, event: *mut sys::rd_kafka_event_t) -> Result<Self::Answer, Code> {
        // SAFETY: all that is read belongs to the event, which outlives this function.
        unsafe {
            let mut count = 0;
            let result = sys::rd_kafka_event_DescribeTopics_result(event);
            let topics = sys::rd_kafka_DescribeTopics_result_topics(result, &mut count);
            let identify = |topic: &*const sys::rd_kafka_TopicDescription_t| {
                check_error(sys::rd_kafka_TopicDescription_error(*topic)).ok()?;
                let uuid = sys::rd_kafka_TopicDescription_topic_id(*topic);
                let high = sys::rd_kafka_Uuid_most_significant_bits(uuid) as u64;
                let id = u128::from(high) << 64 | u128::from(sys::rd_kafka_Uuid_least_significant_bits(uuid) as u64);
                let mut count = 0;
                let allowed = sys::rd_kafka_TopicDescription_authorized_operations(*topic, &mut count);
                let may_read =
                    rights::includes(allowed, count, sys::rd_kafka_AclOperation_t::RD_KAFKA_ACL_OPERATION_READ);
                Some(Described { name: text(sys::rd_kafka_TopicDescription_name(*topic)).into_owned(), id, may_read })
            };
            Ok(items(topics, count).iter().filter_map(identify).collect())
        }
    }
}
