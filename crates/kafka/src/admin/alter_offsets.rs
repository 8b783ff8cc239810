//! OffsetCommit, OffsetDelete and DeleteGroups: the only requests that change a cluster.

use rdkafka::bindings as sys;
use tidemark_core::BrokerId;
use tidemark_types::Move;

use super::runner::{Admin, Request, RequestContext};
use crate::ffi::partition_list::read_entries;
use crate::ffi::{KafkaCode, Owned, check_error, slice_from_c, to_c_string};

/// The partitions that Kafka refused. A request can succeed although every partition is refused.
pub type PartitionErrors = Vec<(String, i32, KafkaCode)>;

#[derive(Clone, Copy)]
pub struct GroupWrite<'a> {
    pub group: &'a str,
    pub coordinator: BrokerId,
    pub moves: &'a [&'a Move],
}

struct CommitOffsets<'a>(GroupWrite<'a>);
struct DeleteOffsets<'a>(GroupWrite<'a>);
struct DeleteGroup<'a>(GroupWrite<'a>);

impl Admin<'_> {
    pub fn commit_offsets(&mut self, write: GroupWrite<'_>) -> Result<PartitionErrors, KafkaCode> {
        self.run_one(CommitOffsets(write))
    }

    pub fn delete_offsets(&mut self, write: GroupWrite<'_>) -> Result<PartitionErrors, KafkaCode> {
        self.run_one(DeleteOffsets(write))
    }

    pub fn delete_group(&mut self, write: GroupWrite<'_>) -> Result<PartitionErrors, KafkaCode> {
        self.run_one(DeleteGroup(write))
    }
}

fn build_partition_list(moves: &[&Move]) -> Result<Owned<sys::rd_kafka_topic_partition_list_t>, KafkaCode> {
    // SAFETY: each element is written before the list grows again. The list frees metadata with librdkafka's
    // allocator, and the metadata is allocated with it.
    unsafe {
        let list = sys::rd_kafka_topic_partition_list_new(moves.len() as i32);
        let list = Owned::new(list, sys::rd_kafka_topic_partition_list_destroy).ok_or(KafkaCode::BAD_MESSAGE)?;
        for offset_move in moves {
            let element = sys::rd_kafka_topic_partition_list_add(
                list.raw(),
                to_c_string(&offset_move.topic)?.as_ptr(),
                offset_move.partition,
            );
            (*element).offset = offset_move.to.unwrap_or((*element).offset);
            if let Some(metadata) = offset_move.to_metadata.as_deref().filter(|metadata| !metadata.is_empty()) {
                let copy = sys::rd_kafka_mem_malloc(std::ptr::null_mut(), metadata.len());
                std::ptr::copy_nonoverlapping(metadata.as_ptr(), copy.cast(), metadata.len());
                (*element).metadata = copy;
                (*element).metadata_size = metadata.len();
            }
        }
        Ok(list)
    }
}

/// # Safety
/// `groups` points to `count` live results.
unsafe fn read_partition_errors(
    groups: *mut *const sys::rd_kafka_group_result_t,
    count: usize,
) -> Result<PartitionErrors, KafkaCode> {
    // SAFETY: by this function's contract.
    unsafe {
        let group = *slice_from_c(groups, count).first().ok_or(KafkaCode::BAD_MESSAGE)?;
        check_error(sys::rd_kafka_group_result_error(group))?;
        let entries = read_entries(sys::rd_kafka_group_result_partitions(group));
        Ok(entries.filter_map(|entry| Some((entry.topic.into_owned(), entry.partition, entry.offset.err()?))).collect())
    }
}

/// The three requests differ only in librdkafka's names for them, and in whether they take partitions.
macro_rules! impl_write_request {
    ($name:ident, $kind:ident, $new:ident($($list:ident)?), $destroy:ident, $send:ident, $result:ident, $groups:ident) => {
        impl Request for $name<'_> {
            type Response = PartitionErrors;
            const KIND: sys::rd_kafka_admin_op_t = sys::rd_kafka_admin_op_t::$kind;
            const SEND_TO_BROKER: bool = true;

            fn broker(&self) -> BrokerId {
                self.0.coordinator
            }

            unsafe fn submit(&self, context: RequestContext) -> Result<(), KafkaCode> {
                let group = to_c_string(self.0.group)?;
                $(let $list = build_partition_list(self.0.moves)?;)?
                // SAFETY: the request copies the name and the list, and librdkafka copies the request.
                unsafe {
                    let request = sys::$new(group.as_ptr() $(, $list.raw())?);
                    let request = Owned::new(request, sys::$destroy).ok_or(KafkaCode::BAD_MESSAGE)?;
                    sys::$send(context.client, &mut request.raw(), 1, context.options, context.queue);
                }
                Ok(())
            }

            unsafe fn read_response(&self, event: *mut sys::rd_kafka_event_t) -> Result<PartitionErrors, KafkaCode> {
                let mut count = 0;
                // SAFETY: all that is read belongs to the event, which outlives this function.
                unsafe {
                    let groups = sys::$groups(sys::$result(event), &mut count);
                    read_partition_errors(groups, count)
                }
            }
        }
    };
}

impl_write_request!(
    CommitOffsets,
    RD_KAFKA_ADMIN_OP_ALTERCONSUMERGROUPOFFSETS,
    rd_kafka_AlterConsumerGroupOffsets_new(list),
    rd_kafka_AlterConsumerGroupOffsets_destroy,
    rd_kafka_AlterConsumerGroupOffsets,
    rd_kafka_event_AlterConsumerGroupOffsets_result,
    rd_kafka_AlterConsumerGroupOffsets_result_groups
);
impl_write_request!(
    DeleteOffsets,
    RD_KAFKA_ADMIN_OP_DELETECONSUMERGROUPOFFSETS,
    rd_kafka_DeleteConsumerGroupOffsets_new(list),
    rd_kafka_DeleteConsumerGroupOffsets_destroy,
    rd_kafka_DeleteConsumerGroupOffsets,
    rd_kafka_event_DeleteConsumerGroupOffsets_result,
    rd_kafka_DeleteConsumerGroupOffsets_result_groups
);
impl_write_request!(
    DeleteGroup,
    RD_KAFKA_ADMIN_OP_DELETEGROUPS,
    rd_kafka_DeleteGroup_new(),
    rd_kafka_DeleteGroup_destroy,
    rd_kafka_DeleteGroups,
    rd_kafka_event_DeleteGroups_result,
    rd_kafka_DeleteGroups_result_groups
);
