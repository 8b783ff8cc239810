//! The only calls that change a cluster: OffsetCommit, OffsetDelete and DeleteGroups.

use tidemark_core::BrokerId;
use tidemark_types::Move;

use super::calls::{Admin, Call, Channel};
use super::list::entries;
use super::{Owned, c_string, check_error, items, sys};
use crate::fault::Code;

/// The partitions that Kafka refused. A call can succeed while every one of them is.
pub type Refused = Vec<(String, i32, Code)>;

#[derive(Clone, Copy)]
pub struct Write<'a> {
    pub group: &'a str,
    pub coordinator: BrokerId,
    pub moves: &'a [&'a Move],
}

struct Commit<'a>(Write<'a>);
struct Uncommit<'a>(Write<'a>);
struct DeleteGroup<'a>(Write<'a>);

impl Admin<'_> {
    pub fn commit(&mut self, write: Write<'_>) -> Result<Refused, Code> {
        self.run_one(Commit(write))
    }

    pub fn uncommit(&mut self, write: Write<'_>) -> Result<Refused, Code> {
        self.run_one(Uncommit(write))
    }

    pub fn delete_group(&mut self, write: Write<'_>) -> Result<Refused, Code> {
        self.run_one(DeleteGroup(write))
    }
}

fn list_of(moves: &[&Move]) -> Result<Owned<sys::rd_kafka_topic_partition_list_t>, Code> {
    // SAFETY: each element is written before the list grows again. The list frees metadata with librdkafka's
    // allocator, which is where it comes from.
    unsafe {
        let list = sys::rd_kafka_topic_partition_list_new(moves.len() as i32);
        let list = Owned::new(list, sys::rd_kafka_topic_partition_list_destroy).ok_or(Code::BAD_ANSWER)?;
        for step in moves {
            let element =
                sys::rd_kafka_topic_partition_list_add(list.raw(), c_string(&step.topic)?.as_ptr(), step.partition);
            (*element).offset = step.to.unwrap_or((*element).offset);
            if let Some(text) = step.to_metadata.as_deref().filter(|text| !text.is_empty()) {
                let copy = sys::rd_kafka_mem_malloc(std::ptr::null_mut(), text.len());
                std::ptr::copy_nonoverlapping(text.as_ptr(), copy.cast(), text.len());
                ((*element).metadata, (*element).metadata_size) = (copy, text.len());
            }
        }
        Ok(list)
    }
}

/// # Safety
/// `groups` points to `count` live results.
unsafe fn refused(groups: *mut *const sys::rd_kafka_group_result_t, count: usize) -> Result<Refused, Code> {
    // SAFETY: by this function's contract.
    unsafe {
        let group = *items(groups, count).first().ok_or(Code::BAD_ANSWER)?;
        check_error(sys::rd_kafka_group_result_error(group))?;
        let all = entries(sys::rd_kafka_group_result_partitions(group));
        Ok(all.filter_map(|entry| Some((entry.topic.into_owned(), entry.partition, entry.offset.err()?))).collect())
    }
}

/// The three calls differ only in librdkafka's names for them, and in whether they take partitions.
macro_rules! write_call {
    ($Call:ident, $kind:ident, $new:ident($($list:ident)?), $destroy:ident, $send:ident, $result:ident, $groups:ident) => {
        impl Call for $Call<'_> {
            type Answer = Refused;
            const KIND: sys::rd_kafka_admin_op_t = sys::rd_kafka_admin_op_t::$kind;
            const AIMED: bool = true;

            fn broker(&self) -> BrokerId {
                self.0.coordinator
            }

            unsafe fn submit(&self, to: Channel) -> Result<(), Code> {
                let group = c_string(self.0.group)?;
                $(let $list = list_of(self.0.moves)?;)?
                // SAFETY: the request copies the name and the list, and the call copies the request.
                unsafe {
                    let request = sys::$new(group.as_ptr() $(, $list.raw())?);
                    let request = Owned::new(request, sys::$destroy).ok_or(Code::BAD_ANSWER)?;
                    sys::$send(to.client, &mut request.raw(), 1, to.options, to.queue);
                }
                Ok(())
            }

            unsafe fn read(&self, event: *mut sys::rd_kafka_event_t) -> Result<Refused, Code> {
                let mut count = 0;
                // SAFETY: all that is read belongs to the event, which outlives this function.
                unsafe {
                    let groups = sys::$groups(sys::$result(event), &mut count);
                    refused(groups, count)
                }
            }
        }
    };
}

write_call!(
    Commit,
    RD_KAFKA_ADMIN_OP_ALTERCONSUMERGROUPOFFSETS,
    rd_kafka_AlterConsumerGroupOffsets_new(list),
    rd_kafka_AlterConsumerGroupOffsets_destroy,
    rd_kafka_AlterConsumerGroupOffsets,
    rd_kafka_event_AlterConsumerGroupOffsets_result,
    rd_kafka_AlterConsumerGroupOffsets_result_groups
);
write_call!(
    Uncommit,
    RD_KAFKA_ADMIN_OP_DELETECONSUMERGROUPOFFSETS,
    rd_kafka_DeleteConsumerGroupOffsets_new(list),
    rd_kafka_DeleteConsumerGroupOffsets_destroy,
    rd_kafka_DeleteConsumerGroupOffsets,
    rd_kafka_event_DeleteConsumerGroupOffsets_result,
    rd_kafka_DeleteConsumerGroupOffsets_result_groups
);
write_call!(
    DeleteGroup,
    RD_KAFKA_ADMIN_OP_DELETEGROUPS,
    rd_kafka_DeleteGroup_new(),
    rd_kafka_DeleteGroup_destroy,
    rd_kafka_DeleteGroups,
    rd_kafka_event_DeleteGroups_result,
    rd_kafka_DeleteGroups_result_groups
);
