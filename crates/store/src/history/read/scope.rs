//! What a chart can be of, and the series that each rests on.

use std::ops::RangeInclusive;

use tidemark_core::history::Curve;
use tidemark_types::Name;

use crate::curves::{self, EndSum, TopicSum};
use crate::format::frame::Poll;
use crate::format::row::{BLOCK, Kind, SeriesKey};
use crate::format::track::Track;
use crate::segments::Tracks;
use crate::series::only;

#[derive(Clone, Debug)]
pub enum Scope {
    Group(Name),
    /// A group in one topic.
    Topic(Name, Name),
    /// A group in one partition of a topic.
    Partition(Name, Name, u32),
    /// The sum of a topic's ends.
    Produced(Name),
}

impl Scope {
    /// The kind of series without which there is no such history.
    pub(crate) fn kind(&self) -> Kind {
        match self {
            Scope::Group(_) => Kind::Group,
            Scope::Topic(..) | Scope::Partition(..) => Kind::Cursors,
            Scope::Produced(_) => Kind::Logs,
        }
    }

    /// The series that its samples come from, logs before the cursors that rest on them.
    pub(crate) fn sources(&self) -> Vec<RangeInclusive<SeriesKey>> {
        match self {
            Scope::Group(group) => vec![only(&SeriesKey::of_group(group))],
            Scope::Topic(group, topic) => {
                let cursors = SeriesKey::new(Kind::Cursors, Some(group), Some(topic), 0);
                vec![cursors.logs().all_blocks(), cursors.all_blocks()]
            }
            Scope::Partition(group, topic, number) => {
                let cursors = SeriesKey::new(Kind::Cursors, Some(group), Some(topic), number / BLOCK as u32);
                vec![only(&cursors.logs()), only(&cursors)]
            }
            Scope::Produced(topic) => vec![SeriesKey::new(Kind::Logs, None, Some(topic), 0).all_blocks()],
        }
    }

    /// A series that every segment with a sample of it has.
    pub(crate) fn anchor(&self) -> SeriesKey {
        match self {
            Scope::Group(group) | Scope::Topic(group, _) | Scope::Partition(group, ..) => SeriesKey::of_group(group),
            Scope::Produced(topic) => SeriesKey::new(Kind::Logs, None, Some(topic), 0),
        }
    }

    pub(crate) fn rolled_up_as(&self) -> Option<SeriesKey> {
        match self {
            Scope::Group(group) => Some(SeriesKey::of_group(group)),
            Scope::Topic(group, topic) => Some(SeriesKey::new(Kind::TopicTotals, Some(group), Some(topic), 0)),
            Scope::Partition(..) => None,
            Scope::Produced(topic) => Some(SeriesKey::new(Kind::TopicEnd, None, Some(topic), 0)),
        }
    }

    pub(crate) fn curve(&self, tracks: &Tracks, polls: &[Poll]) -> Curve {
        let nothing = Track::default();
        let own = tracks.iter().filter(|(key, _)| key.kind == self.kind());
        let mut blocks = own.map(|(key, track)| (track, tracks.get(&key.logs()).unwrap_or(&nothing)));
        let curve = match self {
            Scope::Group(_) => blocks.next().map(|(track, _)| curves::of_group(track, polls)),
            Scope::Partition(.., number) => {
                blocks.next().map(|(cursors, logs)| curves::of_partition(cursors, logs, *number, polls))
            }
            Scope::Topic(..) => {
                let mut sum = TopicSum::new(polls.len());
                blocks.for_each(|(cursors, logs)| sum.add(cursors, logs, polls));
                Some(sum.curve(polls))
            }
            Scope::Produced(_) => {
                let mut sum = EndSum::new(polls.len());
                blocks.for_each(|(logs, _)| sum.add(logs));
                Some(sum.curve(polls))
            }
        };
        curve.unwrap_or_default()
    }
}
