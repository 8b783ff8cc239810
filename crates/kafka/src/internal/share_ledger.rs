//! What `__share_group_state` adds up to: how far each share group has got.

use std::collections::{BTreeMap, HashMap};

use tidemark_core::Offset;

use super::{Ledger, version_zero};
use crate::wire::Wire;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Progress {
    /// Every record before it is done with; `None` until the group first fetches.
    pub start: Option<Offset>,
    /// Records from `start` on that are done with. Brokers before 4.2 do not say, which leaves the lag a bound.
    pub done_ahead: i64,
}

#[derive(Default)]
pub struct ShareLedger {
    /// By topic id and partition.
    groups: HashMap<String, BTreeMap<(u128, i32), Progress>>,
}

impl ShareLedger {
    pub fn progress(&self, group: &str) -> impl Iterator<Item = (&(u128, i32), &Progress)> {
        self.groups.get(group).into_iter().flatten()
    }

    fn try_apply(&mut self, key: &[u8], value: Option<&[u8]>) -> Option<()> {
        let mut key = Wire::new(key);
        let is_snapshot = key.i16().filter(|kind| (0..=1).contains(kind))? == 0;
        let (group, partition) = (key.string()?, (key.uuid()?, key.i32()?));
        let value = version_zero(value, |wire| progress(wire, is_snapshot))?;
        let partitions = self.groups.entry(group.to_owned()).or_default();
        match value {
            Some(snapshot) if is_snapshot => drop(partitions.insert(partition, snapshot)),
            // An update may outlive its deleted snapshot, and leaves the start out when that has not moved.
            Some(update) => {
                partitions
                    .entry(partition)
                    .and_modify(|known| *known = Progress { start: update.start.or(known.start), ..update });
            }
            None => drop(partitions.remove(&partition)),
        }
        if partitions.is_empty() {
            self.groups.remove(group);
        }
        Some(())
    }
}

impl Ledger for ShareLedger {
    const TOPIC: &'static str = "__share_group_state";

    fn apply(&mut self, key: &[u8], value: Option<&[u8]>) -> bool {
        self.try_apply(key, value).is_some()
    }
}

fn progress(wire: &mut Wire<'_>, is_snapshot: bool) -> Option<Progress> {
    let epochs = if is_snapshot { 3 } else { 2 };
    (0..epochs).try_for_each(|_| wire.i32().map(drop))?;
    let start = Some(wire.i64()?).filter(|start| *start >= 0);
    if is_snapshot {
        let (_created, _written) = (wire.i64()?, wire.i64()?);
    }
    let _batches = wire.structs(|wire| Some((wire.i64()?, wire.i64()?, wire.i8()?, wire.i16()?)))?;
    let completed = wire.tagged_fields()?.into_iter().find(|(tag, _)| *tag == 0).and_then(|(_, mut field)| field.i32());
    Some(Progress { start, done_ahead: completed.unwrap_or(0).max(0).into() })
}
