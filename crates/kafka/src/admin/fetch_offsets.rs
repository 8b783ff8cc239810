//! OffsetFetch: a group's committed offsets.

use std::collections::BTreeMap;

use rdkafka::bindings as sys;
use tidemark_core::changes::PartitionKey;
use tidemark_core::{BrokerId, Offset};
use tidemark_types::Name;

use super::runner::{Admin, Request, RequestContext};
use crate::ffi::partition_list::{Entry, read_entries};
use crate::ffi::{KafkaCode, Owned, check_error, slice_from_c, to_c_string};

/// Each topic with its partitions' commits.
pub type Commits = Vec<(String, Vec<(i32, Offset)>)>;

struct FetchOffsets<'a, T> {
    group: &'a str,
    coordinator: BrokerId,
    collect: fn(&mut dyn Iterator<Item = Entry<'_>>) -> Result<T, KafkaCode>,
}

impl Admin<'_> {
    /// Returns a result for each group and its coordinator, in order.
    ///
    /// The client must have a `group.id`. Without one, librdkafka crashes on a NOT_COORDINATOR response.
    pub fn fetch_offsets<'a>(
        &mut self,
        groups: impl Iterator<Item = (&'a str, BrokerId)>,
    ) -> Vec<Result<Commits, KafkaCode>> {
        self.run(
            &groups
                .map(|(group, coordinator)| FetchOffsets { group, coordinator, collect: collect_offsets })
                .collect::<Vec<_>>(),
        )
    }

    pub fn fetch_commit_metadata(
        &mut self,
        group: &str,
        coordinator: BrokerId,
    ) -> Result<BTreeMap<PartitionKey, Name>, KafkaCode> {
        self.run_one(FetchOffsets { group, coordinator, collect: collect_metadata })
    }
}

impl<T> Request for FetchOffsets<'_, T> {
    type Response = T;
    const KIND: sys::rd_kafka_admin_op_t = sys::rd_kafka_admin_op_t::RD_KAFKA_ADMIN_OP_LISTCONSUMERGROUPOFFSETS;
    const SEND_TO_BROKER: bool = true;

    fn broker(&self) -> BrokerId {
        self.coordinator
    }

    unsafe fn submit(&self, context: RequestContext) -> Result<(), KafkaCode> {
        let group = to_c_string(self.group)?;
        // SAFETY: a null list asks for every partition, and librdkafka copies the request.
        unsafe {
            let request = sys::rd_kafka_ListConsumerGroupOffsets_new(group.as_ptr(), std::ptr::null());
            let request =
                Owned::new(request, sys::rd_kafka_ListConsumerGroupOffsets_destroy).ok_or(KafkaCode::BAD_MESSAGE)?;
            sys::rd_kafka_ListConsumerGroupOffsets(
                context.client,
                &mut request.raw(),
                1,
                context.options,
                context.queue,
            );
        }
        Ok(())
    }

    unsafe fn read_response(&self, event: *mut sys::rd_kafka_event_t) -> Result<T, KafkaCode> {
        // SAFETY: all that is read belongs to the event, which outlives this function.
        let mut entries = unsafe {
            let mut count = 0;
            let result = sys::rd_kafka_event_ListConsumerGroupOffsets_result(event);
            let groups = sys::rd_kafka_ListConsumerGroupOffsets_result_groups(result, &mut count);
            let group = *slice_from_c(groups, count).first().ok_or(KafkaCode::BAD_MESSAGE)?;
            check_error(sys::rd_kafka_group_result_error(group))?;
            read_entries(sys::rd_kafka_group_result_partitions(group))
        };
        (self.collect)(&mut entries)
    }
}

fn collect_offsets(entries: &mut dyn Iterator<Item = Entry<'_>>) -> Result<Commits, KafkaCode> {
    let mut commits = Commits::new();
    for entry in entries {
        let Some(offset) = entry.offset? else { continue };
        match commits.last_mut() {
            Some((topic, partitions)) if *topic == entry.topic => partitions.push((entry.partition, offset)),
            _ => commits.push((entry.topic.into_owned(), vec![(entry.partition, offset)])),
        }
    }
    Ok(commits)
}

fn collect_metadata(entries: &mut dyn Iterator<Item = Entry<'_>>) -> Result<BTreeMap<PartitionKey, Name>, KafkaCode> {
    let with_metadata = entries.filter(|entry| !entry.metadata.is_empty());
    Ok(with_metadata
        .map(|entry| ((entry.topic.into(), entry.partition), String::from_utf8_lossy(entry.metadata).into()))
        .collect())
}
