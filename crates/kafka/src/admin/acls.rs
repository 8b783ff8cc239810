//! Authorized operations: what the cluster's ACLs allow Tidemark to do.

use rdkafka::bindings as sys;
use tidemark_core::BrokerId;

use super::runner::{ANY_BROKER, Admin, Request, RequestContext};
use crate::ffi::{KafkaCode, Owned, slice_from_c};

struct DescribeCluster;

impl Admin<'_> {
    /// `None` if the broker does not report its authorized operations.
    pub fn may_describe_cluster(&mut self) -> Option<bool> {
        self.run_one(DescribeCluster).ok().flatten()
    }
}

/// Asks the broker to add the authorized operations to its response.
///
/// # Safety
/// Every pointer in `context` is live.
pub unsafe fn include_authorized_operations(context: RequestContext) -> Result<(), KafkaCode> {
    // SAFETY: by this function's contract.
    let error = unsafe {
        Owned::new(
            sys::rd_kafka_AdminOptions_set_include_authorized_operations(context.options, 1),
            sys::rd_kafka_error_destroy,
        )
    };
    error.map_or(Ok(()), |_| Err(KafkaCode::BAD_MESSAGE))
}

/// `None` if the response has no authorized operations.
///
/// # Safety
/// `operations` is null, or points to `count` operations.
pub unsafe fn is_authorized(
    operations: *const sys::rd_kafka_AclOperation_t,
    count: usize,
    wanted: sys::rd_kafka_AclOperation_t,
) -> Option<bool> {
    // SAFETY: by this function's contract; the enum is a C int.
    (!operations.is_null()).then(|| unsafe { slice_from_c(operations.cast::<i32>(), count) }.contains(&(wanted as i32)))
}

impl Request for DescribeCluster {
    type Response = Option<bool>;
    const KIND: sys::rd_kafka_admin_op_t = sys::rd_kafka_admin_op_t::RD_KAFKA_ADMIN_OP_DESCRIBECLUSTER;
    const SEND_TO_BROKER: bool = false;

    fn broker(&self) -> BrokerId {
        ANY_BROKER
    }

    unsafe fn submit(&self, context: RequestContext) -> Result<(), KafkaCode> {
        // SAFETY: every pointer in `context` is live.
        unsafe {
            include_authorized_operations(context)
                .map(|()| sys::rd_kafka_DescribeCluster(context.client, context.options, context.queue))
        }
    }

    unsafe fn read_response(&self, event: *mut sys::rd_kafka_event_t) -> Result<Option<bool>, KafkaCode> {
        let mut count = 0;
        // SAFETY: all that is read belongs to the event, which outlives this function.
        unsafe {
            let operations = sys::rd_kafka_DescribeCluster_result_authorized_operations(
                sys::rd_kafka_event_DescribeCluster_result(event),
                &mut count,
            );
            Ok(is_authorized(operations, count, sys::rd_kafka_AclOperation_t::RD_KAFKA_ACL_OPERATION_DESCRIBE))
        }
    }
}
