//! The `Logs` series of a block of a topic's partitions: its fields, and how its row is written and read.

use tidemark_core::{LogOffsets, PartitionObservation, TopicObservation};

use crate::error::{Error, Result};
use crate::history::format::records;
use crate::history::format::row::{BLOCK_SIZE, FACTS, Field, Row};
use crate::history::format::row_builder::RowBuilder;

pub const END: Field = 0;
pub const START: Field = 1;
/// The end offset minus the last stable offset.
const UNSTABLE: Field = 2;

pub fn build_row(builder: &mut RowBuilder, topic_id: Option<u128>, partitions: &[PartitionObservation]) -> Result<Row> {
    for (slot, partition) in partitions.iter().enumerate() {
        if let Ok(log) = partition.log {
            let unstable = log.stable.map(|stable| log.end - stable);
            builder.put(slot, [(END, Some(log.end)), (START, log.start), (UNSTABLE, unstable)]);
        }
    }
    Ok(builder.take_row([records::encode_log_facts(topic_id, partitions)?, Vec::new()]))
}

/// Appends the block's partitions to `topic`.
pub fn read_row(row: &Row, topic: &mut TopicObservation) -> Result<()> {
    let facts = records::decode_log_facts(&row.texts[FACTS])?;
    topic.id = facts.topic_id;
    for (slot, partition) in facts.partitions.into_iter().take(BLOCK_SIZE).enumerate() {
        let log = match partition.error {
            Some(error) => Err(error.into()),
            None => Ok(read_log(row, slot)?),
        };
        topic.partitions.push(PartitionObservation { placement: partition.into_placement(), log });
    }
    Ok(())
}

fn read_log(row: &Row, slot: usize) -> Result<LogOffsets> {
    let end = row.get(END, slot).ok_or(Error::Damaged("a partition has neither an end offset nor an error"))?;
    let stable = row.get(UNSTABLE, slot).map(|unstable| end.wrapping_sub(unstable));
    Ok(LogOffsets { start: row.get(START, slot), stable, end })
}
