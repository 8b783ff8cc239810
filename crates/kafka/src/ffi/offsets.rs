//! ListOffsets: the edges of partitions' logs.

use std::collections::HashMap;

use tidemark_core::{BrokerId, Offset};
use tidemark_types::{Millis, Name};

use super::calls::{Admin, Call, Channel};
use super::list::entry;
use super::{Owned, c_string, items, sys};
use crate::fault::Code;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Edge {
    Start,
    Stable,
    End,
    /// The first record stamped at this time or later.
    After(Millis),
}

impl Edge {
    /// The answer where there is no such record.
    pub const BEYOND: Offset = Offset::MAX;
}

/// Distinct partitions that have one leader: a slow leader holds up the whole of a call.
pub struct LeaderBatch {
    pub leader: BrokerId,
    pub partitions: Vec<(Name, i32)>,
}

impl LeaderBatch {
    /// librdkafka's time to merge an answer is quadratic in this.
    pub const MAX_PARTITIONS: usize = 100;
}

struct List<'a> {
    batch: &'a LeaderBatch,
    edge: Edge,
}

type Offsets = Vec<Result<Offset, Code>>;

impl Admin<'_> {
    /// An answer for each partition of each batch, in order.
    pub fn edges(&mut self, batches: &[LeaderBatch], edge: Edge) -> Vec<Offsets> {
        let answers = self.run(&batches.iter().map(|batch| List { batch, edge }).collect::<Vec<_>>());
        let spread = |(answer, batch): (Result<Offsets, Code>, &LeaderBatch)| {
            answer.unwrap_or_else(|code| vec![Err(code); batch.partitions.len()])
        };
        answers.into_iter().zip(batches).map(spread).collect()
    }
}

impl Call for List<'_> {
    type Answer = Offsets;
    const KIND: sys::rd_kafka_admin_op_t = sys::rd_kafka_admin_op_t::RD_KAFKA_ADMIN_OP_LISTOFFSETS;
    const AIMED: bool = false;

    fn broker(&self) -> BrokerId {
        self.batch.leader
    }

    unsafe fn submit(&self, to: Channel) -> Result<(), Code> {
        const EARLIEST: i64 = -2;
        const LATEST: i64 = -1;
        // SAFETY: each element is written before the list grows again, and the call copies the list.
        unsafe {
            let list = sys::rd_kafka_topic_partition_list_new(self.batch.partitions.len() as i32);
            let list = Owned::new(list, sys::rd_kafka_topic_partition_list_destroy).ok_or(Code::BAD_ANSWER)?;
            for (topic, partition) in &self.batch.partitions {
                let element = sys::rd_kafka_topic_partition_list_add(list.raw(), c_string(topic)?.as_ptr(), *partition);
                (*element).offset = match self.edge {
                    Edge::Start => EARLIEST,
                    Edge::Stable | Edge::End => LATEST,
                    Edge::After(at) => at,
                };
            }
            if self.edge == Edge::Stable {
                let level = sys::rd_kafka_IsolationLevel_t::RD_KAFKA_ISOLATION_LEVEL_READ_COMMITTED;
                let refusal = sys::rd_kafka_AdminOptions_set_isolation_level(to.options, level);
                Owned::new(refusal, sys::rd_kafka_error_destroy).map_or(Ok(()), |_| Err(Code::BAD_ANSWER))?;
            }
            sys::rd_kafka_ListOffsets(to.client, list.raw(), to.options, to.queue);
        }
        Ok(())
    }

    unsafe fn read(&self, event: *mut sys::rd_kafka_event_t) -> Result<Offsets, Code> {
        // SAFETY: all that is read belongs to the event, which outlives this function.
        let mut entries: Vec<_> = unsafe {
            let mut count = 0;
            let infos =
                sys::rd_kafka_ListOffsets_result_infos(sys::rd_kafka_event_ListOffsets_result(event), &mut count);
            items(infos, count)
                .iter()
                .map(|info| entry(sys::rd_kafka_ListOffsetsResultInfo_topic_partition(*info)))
                .collect()
        };
        for entry in entries.iter_mut().filter(|entry| entry.found_nothing && matches!(self.edge, Edge::After(_))) {
            entry.offset = entry.offset.map(|_| Some(Edge::BEYOND));
        }
        // A leader that never answered leaves no error, only a sentinel in place of each offset.
        if entries.iter().all(|entry| entry.offset == Ok(None)) {
            return Err(Code::TIMED_OUT);
        }
        let found: HashMap<_, _> =
            entries.iter().map(|entry| ((&*entry.topic, entry.partition), entry.offset)).collect();
        let offset_of = |(topic, partition): &(Name, i32)| {
            found.get(&(&**topic, *partition)).copied().unwrap_or(Ok(None))?.ok_or(Code::TIMED_OUT)
        };
        Ok(self.batch.partitions.iter().map(offset_of).collect())
    }
}
