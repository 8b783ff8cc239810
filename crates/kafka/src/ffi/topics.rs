//! DescribeTopics: the ids that tell a re-created topic from its namesake.

use tidemark_core::BrokerId;
use tidemark_types::Name;

use super::calls::{Admin, Call, Channel};
use super::{Owned, c_string, check_error, items, sys, text};
use crate::fault::Code;

/// librdkafka's time to read an answer is quadratic in this.
const MAX_TOPICS: usize = 500;
const ANY_BROKER: BrokerId = -1;

struct Describe<'a>(&'a [Name]);

impl Admin<'_> {
    /// Leaves out the topics whose id cannot be had, which before Kafka 2.8 is all of them.
    pub fn topic_ids(&mut self, topics: &[Name]) -> Vec<(String, u128)> {
        self.run(&topics.chunks(MAX_TOPICS).map(Describe).collect::<Vec<_>>()).into_iter().flatten().flatten().collect()
    }
}

impl Call for Describe<'_> {
    type Answer = Vec<(String, u128)>;
    const KIND: sys::rd_kafka_admin_op_t = sys::rd_kafka_admin_op_t::RD_KAFKA_ADMIN_OP_DESCRIBETOPICS;
    const AIMED: bool = false;

    fn broker(&self) -> BrokerId {
        ANY_BROKER
    }

    unsafe fn submit(&self, to: Channel) -> Result<(), Code> {
        let names = self.0.iter().map(|name| c_string(name)).collect::<Result<Vec<_>, _>>()?;
        let mut pointers: Vec<_> = names.iter().map(|name| name.as_ptr()).collect();
        // SAFETY: the names outlive the collection, which copies them, as the call copies the collection.
        unsafe {
            let topics = sys::rd_kafka_TopicCollection_of_topic_names(pointers.as_mut_ptr(), pointers.len());
            let topics = Owned::new(topics, sys::rd_kafka_TopicCollection_destroy).ok_or(Code::BAD_ANSWER)?;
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
                (id != 0).then(|| (text(sys::rd_kafka_TopicDescription_name(*topic)).into_owned(), id))
            };
            Ok(items(topics, count).iter().filter_map(identify).collect())
        }
    }
}
