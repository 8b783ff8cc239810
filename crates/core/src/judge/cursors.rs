//! A group's memories of its partitions: open while it is judged, and packed in between.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tidemark_types::{Name, Owner};

use super::cursor::CursorMemory;
use crate::Cursor;
use crate::packed::{Packed, Shared};

/// By topic, in order of partition.
pub type Cursors = BTreeMap<Name, Vec<(i32, CursorMemory)>>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PackedCursors {
    /// Each with the number of its memories.
    topics: Vec<(Name, usize)>,
    owners: Shared<Arc<Owner>>,
    memories: Packed<(i32, Option<usize>, CursorMemory)>,
}

impl From<Cursors> for PackedCursors {
    fn from(cursors: Cursors) -> Self {
        let (mut topics, mut owners) = (Vec::with_capacity(cursors.len()), Shared::default());
        topics.extend(cursors.iter().map(|(topic, memories)| (topic.clone(), memories.len())));
        let memories = cursors.into_values().flatten().map(|(partition, mut memory)| {
            (partition, memory.owner.take().map(|owner| owners.number_of(owner)), memory)
        });
        Self { topics, memories: memories.collect(), owners }
    }
}

impl PackedCursors {
    pub fn unpacked(&self) -> Cursors {
        let mut memories = self.memories.iter().map(|(partition, owner, mut memory)| {
            memory.owner = owner.and_then(|owner| self.owners.get(owner));
            (partition, memory)
        });
        self.topics.iter().map(|(topic, count)| (topic.clone(), memories.by_ref().take(*count).collect())).collect()
    }
}

/// Made if need be.
pub fn memory_of<'a>(remembered: &'a mut Vec<(i32, CursorMemory)>, cursor: &Cursor) -> &'a mut CursorMemory {
    let index = remembered.binary_search_by_key(&cursor.partition, |(number, _)| *number).unwrap_or_else(|index| {
        remembered.insert(index, (cursor.partition, CursorMemory::default()));
        index
    });
    &mut remembered[index].1
}
