//! The table of `__share_group_state`: the progress of each share group in each partition.

use std::collections::{BTreeMap, HashMap};

use tidemark_core::Offset;

use super::table::{TopicTable, decode_v0};
use crate::wire::Decoder;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ShareProgress {
    /// The group has finished every record before this offset; `None` until the group first fetches.
    pub start: Option<Offset>,
    /// The finished records from `start` on. Brokers before 4.2 do not report them, so the lag is then an upper bound.
    pub done_ahead: i64,
}

#[derive(Default)]
pub struct ShareTable {
    /// By topic id and partition.
    groups: HashMap<String, BTreeMap<(u128, i32), ShareProgress>>,
}

impl ShareTable {
    pub fn progress(&self, group: &str) -> impl Iterator<Item = (&(u128, i32), &ShareProgress)> {
        self.groups.get(group).into_iter().flatten()
    }

    fn try_apply(&mut self, key: &[u8], value: Option<&[u8]>) -> Option<()> {
        let mut key = Decoder::new(key);
        let is_snapshot = key.i16().filter(|kind| (0..=1).contains(kind))? == 0;
        let group = key.string()?;
        let partition = (key.uuid()?, key.i32()?);
        let value = decode_v0(value, |decoder| decode_progress(decoder, is_snapshot))?;
        let partitions = self.groups.entry(group.to_owned()).or_default();
        match value {
            Some(snapshot) if is_snapshot => drop(partitions.insert(partition, snapshot)),
            // An update may outlive its deleted snapshot, and omits the start offset if it has not moved.
            Some(update) => {
                partitions
                    .entry(partition)
                    .and_modify(|current| *current = ShareProgress { start: update.start.or(current.start), ..update });
            }
            None => drop(partitions.remove(&partition)),
        }
        if partitions.is_empty() {
            self.groups.remove(group);
        }
        Some(())
    }
}

impl TopicTable for ShareTable {
    const TOPIC: &'static str = "__share_group_state";

    fn apply(&mut self, _partition: i32, key: &[u8], value: Option<&[u8]>) -> bool {
        self.try_apply(key, value).is_some()
    }
}

fn decode_progress(decoder: &mut Decoder<'_>, is_snapshot: bool) -> Option<ShareProgress> {
    let epochs = if is_snapshot { 3 } else { 2 };
    (0..epochs).try_for_each(|_| decoder.i32().map(drop))?;
    let start = Some(decoder.i64()?).filter(|start| *start >= 0);
    if is_snapshot {
        let _created_at = decoder.i64()?;
        let _written_at = decoder.i64()?;
    }
    let _batches = decoder.structs(|decoder| Some((decoder.i64()?, decoder.i64()?, decoder.i8()?, decoder.i16()?)))?;
    let completed =
        decoder.tagged_fields()?.into_iter().find(|(tag, _)| *tag == 0).and_then(|(_, mut field)| field.i32());
    Some(ShareProgress { start, done_ahead: completed.unwrap_or(0).max(0).into() })
}
