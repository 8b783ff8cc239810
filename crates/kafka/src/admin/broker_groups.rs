//! Asks single brokers whether they have groups, which checks the legacy listing.
//!
//! That listing has one error for all brokers, and a later success overwrites it. So a broker that has no group in the
//! listing may have none, or may have failed.

use rdkafka::bindings as sys;
use tidemark_core::BrokerId;

use super::runner::{Admin, Request, RequestContext};
use crate::ffi::{KafkaCode, check_error, slice_from_c};

struct HasGroups(BrokerId);

impl Admin<'_> {
    /// Whether any of `brokers` has a consumer group. Fails if one of them does not answer.
    pub fn any_has_groups(&mut self, brokers: impl Iterator<Item = BrokerId>) -> Result<bool, KafkaCode> {
        let responses: Result<Vec<_>, _> = self.run(&Vec::from_iter(brokers.map(HasGroups))).into_iter().collect();
        Ok(responses?.contains(&true))
    }
}

impl Request for HasGroups {
    type Response = bool;
    const KIND: sys::rd_kafka_admin_op_t = sys::rd_kafka_admin_op_t::RD_KAFKA_ADMIN_OP_LISTCONSUMERGROUPS;
    const SEND_TO_BROKER: bool = true;

    fn broker(&self) -> BrokerId {
        self.0
    }

    unsafe fn submit(&self, context: RequestContext) -> Result<(), KafkaCode> {
        // SAFETY: every pointer in `context` is live.
        unsafe { sys::rd_kafka_ListConsumerGroups(context.client, context.options, context.queue) };
        Ok(())
    }

    unsafe fn read_response(&self, event: *mut sys::rd_kafka_event_t) -> Result<bool, KafkaCode> {
        let (mut error_count, mut group_count) = (0, 0);
        // SAFETY: all that is read belongs to the event, which outlives this function.
        unsafe {
            let result = sys::rd_kafka_event_ListConsumerGroups_result(event);
            let errors = sys::rd_kafka_ListConsumerGroups_result_errors(result, &mut error_count);
            slice_from_c(errors, error_count).iter().try_for_each(|error| check_error(*error))?;
            sys::rd_kafka_ListConsumerGroups_result_valid(result, &mut group_count);
        }
        Ok(group_count > 0)
    }
}
