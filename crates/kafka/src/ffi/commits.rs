//! OffsetFetch: a group's committed offsets.

use std::collections::BTreeMap;

use tidemark_core::changes::Place;
use tidemark_core::{BrokerId, Offset};
use tidemark_types::Name;

use super::calls::{Admin, Call, Channel};
use super::list::{Entry, entries};
use super::{Owned, c_string, check_error, items, sys};
use crate::fault::Code;

/// Each topic with its partitions' commits.
pub type Commits = Vec<(String, Vec<(i32, Offset)>)>;

struct Fetch<'a, T> {
    group: &'a str,
    coordinator: BrokerId,
    gather: fn(&mut dyn Iterator<Item = Entry<'_>>) -> Result<T, Code>,
}

impl Admin<'_> {
    /// The handle must have a `group.id`: without one, librdkafka crashes on a NOT_COORDINATOR answer.
    pub fn commits<'a>(&mut self, groups: impl Iterator<Item = (&'a str, BrokerId)>) -> Vec<Result<Commits, Code>> {
        self.run(&groups.map(|(group, coordinator)| Fetch { group, coordinator, gather: offsets }).collect::<Vec<_>>())
    }

    pub fn commit_metadata(&mut self, group: &str, coordinator: BrokerId) -> Result<BTreeMap<Place, Name>, Code> {
        self.run_one(Fetch { group, coordinator, gather: metadata })
    }
}

impl<T> Call for Fetch<'_, T> {
    type Answer = T;
    const KIND: sys::rd_kafka_admin_op_t = sys::rd_kafka_admin_op_t::RD_KAFKA_ADMIN_OP_LISTCONSUMERGROUPOFFSETS;
    const AIMED: bool = true;

    fn broker(&self) -> BrokerId {
        self.coordinator
    }

    unsafe fn submit(&self, to: Channel) -> Result<(), Code> {
        let group = c_string(self.group)?;
        // SAFETY: a null list asks for every partition, and the call copies the request.
        unsafe {
            let request = sys::rd_kafka_ListConsumerGroupOffsets_new(group.as_ptr(), std::ptr::null());
            let request =
                Owned::new(request, sys::rd_kafka_ListConsumerGroupOffsets_destroy).ok_or(Code::BAD_ANSWER)?;
            sys::rd_kafka_ListConsumerGroupOffsets(to.client, &mut request.raw(), 1, to.options, to.queue);
        }
        Ok(())
    }

    unsafe fn read(&self, event: *mut sys::rd_kafka_event_t) -> Result<T, Code> {
        // SAFETY: all that is read belongs to the event, which outlives this function.
        let mut found = unsafe {
            let mut count = 0;
            let result = sys::rd_kafka_event_ListConsumerGroupOffsets_result(event);
            let groups = sys::rd_kafka_ListConsumerGroupOffsets_result_groups(result, &mut count);
            let group = *items(groups, count).first().ok_or(Code::BAD_ANSWER)?;
            check_error(sys::rd_kafka_group_result_error(group))?;
            entries(sys::rd_kafka_group_result_partitions(group))
        };
        (self.gather)(&mut found)
    }
}

fn offsets(found: &mut dyn Iterator<Item = Entry<'_>>) -> Result<Commits, Code> {
    let mut commits = Commits::new();
    for entry in found {
        let Some(offset) = entry.offset? else { continue };
        match commits.last_mut() {
            Some((topic, partitions)) if *topic == entry.topic => partitions.push((entry.partition, offset)),
            _ => commits.push((entry.topic.into_owned(), vec![(entry.partition, offset)])),
        }
    }
    Ok(commits)
}

fn metadata(found: &mut dyn Iterator<Item = Entry<'_>>) -> Result<BTreeMap<Place, Name>, Code> {
    let noted = found.filter(|entry| !entry.metadata.is_empty());
    Ok(noted
        .map(|entry| ((entry.topic.into(), entry.partition), String::from_utf8_lossy(entry.metadata).into()))
        .collect())
}
