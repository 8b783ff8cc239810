//! Reads librdkafka's lists of topic-partitions.

use std::borrow::Cow;

use rdkafka::bindings as sys;

use super::code::{KafkaCode, check_field};
use super::memory::{slice_from_c, str_from_c};

pub struct Entry<'a> {
    pub topic: Cow<'a, str>,
    pub partition: i32,
    /// `None` for each of Kafka's negative sentinels.
    pub offset: Result<Option<i64>, KafkaCode>,
    /// Whether a search by timestamp found no record. It is false for a search that got no response.
    pub found_nothing: bool,
    pub metadata: &'a [u8],
}

/// # Safety
/// `element` outlives `'a`.
pub unsafe fn read_entry<'a>(element: *const sys::rd_kafka_topic_partition_t) -> Entry<'a> {
    // SAFETY: by this function's contract; no reference to the struct is made, because its error code may not be in
    // the bindings' enum.
    unsafe {
        let offset = Some((*element).offset).filter(|offset| *offset >= 0);
        Entry {
            topic: str_from_c((*element).topic),
            partition: (*element).partition,
            found_nothing: (*element).offset == -1,
            metadata: slice_from_c((*element).metadata.cast(), (*element).metadata_size),
            offset: check_field(&raw const (*element).err).map(|()| offset),
        }
    }
}

/// # Safety
/// `list` is null, or outlives `'a`.
pub unsafe fn read_entries<'a>(list: *const sys::rd_kafka_topic_partition_list_t) -> impl Iterator<Item = Entry<'a>> {
    // SAFETY: by this function's contract.
    let (first, count) = unsafe { list.as_ref() }.map_or((std::ptr::null_mut(), 0), |list| (list.elems, list.cnt));
    // SAFETY: the list holds `count` elements.
    (0..count.max(0) as usize).map(move |index| unsafe { read_entry(first.add(index)) })
}
