//! Turns a head's series into chunks, and into the curves that their rollups take.

use std::collections::BTreeMap;

use tidemark_core::history::Curve;
use tidemark_types::Name;

use crate::changes::Changes;
use crate::curves::{self, EndSum, TopicSum};
use crate::error::Result;
use crate::format::chunk;
use crate::format::frame::Poll;
use crate::format::row::{Kind, SeriesKey};
use crate::format::track::Track;
use crate::head::Head;

/// What is stored for one series.
pub struct Encoded {
    pub key: SeriesKey,
    pub chunk: Option<Vec<u8>>,
    pub curve: Curve,
}

type Emit<'a> = &'a mut dyn FnMut(Encoded) -> Result<()>;

/// Holds one block's tracks at a time.
pub fn encode_head(head: &Head, emit: Emit<'_>) -> Result<()> {
    let (mut by_topic, others): (Vec<_>, Vec<_>) =
        head.series(..).partition(|(key, _)| matches!(key.kind, Kind::Logs | Kind::Cursors));
    for (key, changes) in others {
        let track = changes.track();
        let curve = if key.kind == Kind::Group { curves::of_group(&track, &head.polls) } else { Curve::default() };
        emit(Encoded { key: key.clone(), chunk: Some(chunk::encode(&track, head.polls.len())?), curve })?;
    }
    by_topic.sort_by_key(|(key, _)| (&key.topic, key.block, key.kind));
    by_topic
        .chunk_by(|one, other| one.0.topic == other.0.topic)
        .try_for_each(|topic| encode_topic(topic, &head.polls, emit))
}

/// Each block's logs come just before the cursors that rest on them.
fn encode_topic(series: &[(&SeriesKey, &Changes)], polls: &[Poll], emit: Emit<'_>) -> Result<()> {
    let mut sums = BTreeMap::<(&Name, &Name), TopicSum>::new();
    let mut ends = EndSum::new(polls.len());
    for block in series.chunk_by(|one, other| one.0.block == other.0.block) {
        let mut logs = Track::default();
        for (key, changes) in block {
            let track = changes.track();
            let chunk = if key.kind == Kind::Logs {
                ends.add(&track);
                logs = track;
                chunk::encode(&logs, polls.len())?
            } else {
                sums.entry((&key.group, &key.topic))
                    .or_insert_with(|| TopicSum::new(polls.len()))
                    .add(&track, &logs, polls);
                chunk::encode_cursors(&track, &logs, polls)?
            };
            emit(Encoded { key: (*key).clone(), chunk: Some(chunk), curve: Curve::default() })?;
        }
    }
    let topic = series.first().map(|(key, _)| &key.topic);
    emit(Encoded { key: SeriesKey::new(Kind::TopicEnd, None, topic, 0), chunk: None, curve: ends.curve(polls) })?;
    sums.into_iter().try_for_each(|((group, topic), sum)| {
        emit(Encoded {
            key: SeriesKey::new(Kind::TopicTotals, Some(group), Some(topic), 0),
            chunk: None,
            curve: sum.curve(polls),
        })
    })
}
