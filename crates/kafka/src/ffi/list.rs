//! Reads librdkafka's lists of topic-partitions.

use std::borrow::Cow;

use super::{check_field, items, sys, text};
use crate::fault::Code;

pub struct Entry<'a> {
    pub topic: Cow<'a, str>,
    pub partition: i32,
    /// `None` for each of Kafka's negative sentinels.
    pub offset: Result<Option<i64>, Code>,
    /// A search by time found no record, which a search that got no answer does not say.
    pub found_nothing: bool,
    pub metadata: &'a [u8],
}

/// # Safety
/// `element` outlives `'a`.
pub unsafe fn entry<'a>(element: *const sys::rd_kafka_topic_partition_t) -> Entry<'a> {
    // SAFETY: by this function's contract; no reference to the struct is made, as its code may be unknown.
    unsafe {
        let offset = Some((*element).offset).filter(|offset| *offset >= 0);
        Entry {
            topic: text((*element).topic),
            partition: (*element).partition,
            found_nothing: (*element).offset == -1,
            metadata: items((*element).metadata.cast(), (*element).metadata_size),
            offset: check_field(&raw const (*element).err).map(|()| offset),
        }
    }
}

/// # Safety
/// `list` is null, or outlives `'a`.
pub unsafe fn entries<'a>(list: *const sys::rd_kafka_topic_partition_list_t) -> impl Iterator<Item = Entry<'a>> {
    // SAFETY: by this function's contract.
    let (first, count) = unsafe { list.as_ref() }.map_or((std::ptr::null_mut(), 0), |list| (list.elems, list.cnt));
    // SAFETY: the list holds `count` elements.
    (0..count.max(0) as usize).map(move |index| unsafe { entry(first.add(index)) })
}
