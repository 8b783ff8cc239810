//! What the brokers say that Tidemark may do.

use tidemark_core::BrokerId;

use super::calls::{Admin, Call, Channel};
use super::{Owned, items, sys};
use crate::fault::Code;

struct DescribeCluster;

impl Admin<'_> {
    /// `None` if the broker does not say.
    pub fn may_describe_cluster(&mut self) -> Option<bool> {
        self.run_one(DescribeCluster).ok().flatten()
    }
}

/// # Safety
/// `to` is live.
pub unsafe fn ask_for_rights(to: Channel) -> Result<(), Code> {
    // SAFETY: by this function's contract.
    let refusal = unsafe {
        Owned::new(
            sys::rd_kafka_AdminOptions_set_include_authorized_operations(to.options, 1),
            sys::rd_kafka_error_destroy,
        )
    };
    refusal.map_or(Ok(()), |_| Err(Code::BAD_ANSWER))
}

/// # Safety
/// `rights` is null, or points to `count` of them.
pub unsafe fn includes(
    rights: *const sys::rd_kafka_AclOperation_t,
    count: usize,
    wanted: sys::rd_kafka_AclOperation_t,
) -> Option<bool> {
    // SAFETY: by this function's contract; the enum is a C int.
    (!rights.is_null()).then(|| unsafe { items(rights.cast::<i32>(), count) }.contains(&(wanted as i32)))
}

impl Call for DescribeCluster {
    type Answer = Option<bool>;
    const KIND: sys::rd_kafka_admin_op_t = sys::rd_kafka_admin_op_t::RD_KAFKA_ADMIN_OP_DESCRIBECLUSTER;
    const AIMED: bool = false;

    fn broker(&self) -> BrokerId {
        super::topics::ANY_BROKER
    }

    unsafe fn submit(&self, to: Channel) -> Result<(), Code> {
        // SAFETY: all of `to` is live.
        unsafe { ask_for_rights(to).map(|()| sys::rd_kafka_DescribeCluster(to.client, to.options, to.queue)) }
    }

    unsafe fn read(&self, event: *mut sys::rd_kafka_event_t) -> Result<Option<bool>, Code> {
        let mut count = 0;
        // SAFETY: all that is read belongs to the event, which outlives this function.
        unsafe {
            let rights = sys::rd_kafka_DescribeCluster_result_authorized_operations(
                sys::rd_kafka_event_DescribeCluster_result(event),
                &mut count,
            );
            Ok(includes(rights, count, sys::rd_kafka_AclOperation_t::RD_KAFKA_ACL_OPERATION_DESCRIBE))
        }
    }
}
