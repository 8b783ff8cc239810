//! A group as a snapshot keeps it.

use std::borrow::Cow;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tidemark_types::{Certainty, Group, GroupSummary, Member, Name, Owner, Pace, Partition, Status, TopicTotals};

use super::{Packed, Shared};
use crate::Fault;

#[derive(Clone, Debug, PartialEq)]
pub struct PackedGroup {
    pub summary: GroupSummary,
    pub protocol_type: Name,
    pub generation: Option<i32>,
    pub assignor: Option<Name>,
    pub members: Vec<Member>,
    pub topic_totals: Vec<TopicTotals>,
    texts: Texts,
    partitions: Packed<Numbers>,
}

#[derive(Clone, Debug, Default, PartialEq)]
struct Texts {
    /// Topics and errors.
    names: Shared<Fault>,
    reasons: Shared<Cow<'static, str>>,
    owners: Shared<Arc<Owner>>,
}

type Figures = [i64; 13];

/// A partition, with a number for each of its texts. Commit times are no part of a snapshot.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Numbers {
    topic: usize,
    partition: i32,
    /// A bit for each figure that is known.
    known: u16,
    /// Each less that of the partition before, which is much alike.
    figures: Figures,
    exact: bool,
    time_lag_certainty: Option<Certainty>,
    status: Status,
    reason: usize,
    error: Option<usize>,
    owner: Option<usize>,
}

impl From<Group> for PackedGroup {
    fn from(
        Group { summary, protocol_type, generation, assignor, members, mut topic_totals, partitions, .. }: Group,
    ) -> Self {
        let (mut texts, mut last) = (Texts::default(), Figures::default());
        let partitions = partitions.into_iter().map(|partition| texts.pack(partition, &mut last)).collect();
        topic_totals.shrink_to_fit();
        Self { summary, protocol_type, generation, assignor, members, topic_totals, texts, partitions }
    }
}

impl PackedGroup {
    /// In order of topic, then partition.
    pub fn partitions(&self) -> impl Iterator<Item = Partition> {
        let mut last = Figures::default();
        self.partitions.iter().filter_map(move |numbers| self.texts.unpack(numbers, &mut last))
    }

    pub fn unpacked(&self) -> Group {
        Group {
            summary: self.summary.clone(),
            protocol_type: self.protocol_type.clone(),
            generation: self.generation,
            assignor: self.assignor.clone(),
            members: self.members.clone(),
            topic_totals: self.topic_totals.clone(),
            partitions: self.partitions().collect(),
            recent_commits: Vec::new(),
        }
    }
}

impl Texts {
    fn pack(&mut self, partition: Partition, last: &mut Figures) -> Numbers {
        let Partition { committed, start, end, lag, expired, backlog, time_lag_ms, since, waiting_since, .. } =
            partition;
        let Pace { produce_rate, consume_rate, catch_up_ms, data_loss_in_ms } = partition.pace;
        let [produced, consumed] =
            [produce_rate, consume_rate].map(|rate| rate.map(|rate| rate.to_bits().cast_signed()));
        let (known, figures) = subtract(
            [
                committed,
                start,
                end,
                lag,
                expired,
                backlog,
                time_lag_ms,
                since,
                waiting_since,
                produced,
                consumed,
                catch_up_ms,
                data_loss_in_ms,
            ],
            last,
        );
        Numbers {
            topic: self.names.number_of(partition.topic),
            partition: partition.partition,
            known,
            figures,
            exact: partition.exact,
            time_lag_certainty: partition.time_lag_certainty,
            status: partition.status,
            reason: self.reasons.number_of(partition.reason),
            error: partition.error.map(|error| self.names.number_of(error)),
            owner: partition.owner.map(|owner| self.owners.number_of(owner)),
        }
    }

    fn unpack(&self, numbers: Numbers, last: &mut Figures) -> Option<Partition> {
        let [
            committed,
            start,
            end,
            lag,
            expired,
            backlog,
            time_lag_ms,
            since,
            waiting_since,
            produced,
            consumed,
            catch_up_ms,
            data_loss_in_ms,
        ] = add(&numbers, last);
        let [produce_rate, consume_rate] =
            [produced, consumed].map(|bits| bits.map(|bits| f64::from_bits(bits.cast_unsigned())));
        Some(Partition {
            topic: self.names.get(numbers.topic)?,
            partition: numbers.partition,
            committed,
            start,
            end,
            lag,
            expired,
            backlog,
            exact: numbers.exact,
            time_lag_ms,
            time_lag_certainty: numbers.time_lag_certainty,
            pace: Pace { produce_rate, consume_rate, catch_up_ms, data_loss_in_ms },
            status: numbers.status,
            since,
            reason: self.reasons.get(numbers.reason)?,
            error: numbers.error.and_then(|error| self.names.get(error)),
            owner: numbers.owner.and_then(|owner| self.owners.get(owner)),
            waiting_since,
            last_commit_at: None,
            commit_metadata: None,
        })
    }
}

fn subtract(figures: [Option<i64>; 13], last: &mut Figures) -> (u16, Figures) {
    let (mut known, mut differences) = (0, Figures::default());
    for (index, figure) in figures.into_iter().enumerate() {
        if let Some(figure) = figure {
            known |= 1 << index;
            differences[index] = figure.wrapping_sub(std::mem::replace(&mut last[index], figure));
        }
    }
    (known, differences)
}

fn add(numbers: &Numbers, last: &mut Figures) -> [Option<i64>; 13] {
    std::array::from_fn(|index| {
        last[index] = last[index].wrapping_add(numbers.figures[index]);
        (numbers.known & (1 << index) != 0).then_some(last[index])
    })
}
