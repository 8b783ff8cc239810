//! Decodes the records of `__consumer_offsets`, in every version from Kafka 2.8 to 4.4.

use tidemark_types::{GroupType, Millis};

use super::version_zero;
use crate::wire::Wire;

/// In each, `None` is a tombstone.
#[derive(Debug, PartialEq)]
pub enum Record<'a> {
    Commit {
        topic: &'a str,
        partition: i32,
        value: Option<CommitValue<'a>>,
    },
    Generation(GroupType, Option<i32>),
    Member {
        id: &'a str,
        client_and_host: Option<(&'a str, &'a str)>,
    },
    Holding {
        member: &'a str,
        value: Option<Holding>,
    },
    /// A Streams application's source topics, by subtopology.
    Topology(Option<Vec<(String, Vec<String>)>>),
    /// Known, and of no use: the admin API tells the same, or it is the coordinator's own business.
    Ignored,
}

#[derive(Debug, PartialEq)]
pub struct CommitValue<'a> {
    pub offset: i64,
    pub metadata: &'a str,
    pub at: Millis,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Holding {
    pub epoch: i32,
    pub partitions: Vec<(Source, Vec<i32>)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    TopicId(u128),
    Subtopology(String),
}

/// The record with its group's name; `None` if it is malformed or of an unknown version.
pub fn decode<'a>(key: &'a [u8], value: Option<&'a [u8]>) -> Option<(&'a str, Record<'a>)> {
    let mut key = Wire::new(key);
    let (kind, group) = (key.i16()?, key.string()?);
    let epoch = |of| version_zero(value, Wire::i32).map(|epoch| Record::Generation(of, epoch));
    let record = match kind {
        0 | 1 => {
            Record::Commit { topic: key.string()?, partition: key.i32()?, value: unless_tombstone(value, commit)? }
        }
        2 => Record::Generation(GroupType::Classic, unless_tombstone(value, classic_generation)?),
        3 => epoch(GroupType::Consumer)?,
        11 => epoch(GroupType::Share)?,
        17 => epoch(GroupType::Streams)?,
        10 => Record::Member { id: key.string()?, client_and_host: version_zero(value, |wire| member(wire, 1))? },
        19 => Record::Member { id: key.string()?, client_and_host: version_zero(value, |wire| member(wire, 2))? },
        14 => Record::Holding { member: key.string()?, value: version_zero(value, share_holding)? },
        22 => Record::Holding { member: key.string()?, value: version_zero(value, streams_holding)? },
        23 => Record::Topology(version_zero(value, topology)?),
        4..=9 | 12 | 13 | 15 | 16 | 18 | 20 | 21 => Record::Ignored,
        _ => return None,
    };
    Some((group, record))
}

/// Commits and classic groups have versions 0 to 4, of which the last is flexible.
fn unless_tombstone<'a, T>(value: Option<&'a [u8]>, read: fn(Wire<'a>, i16) -> Option<T>) -> Option<Option<T>> {
    let Some(value) = value else { return Some(None) };
    let mut wire = Wire::new(value);
    let version = wire.i16().filter(|version| (0..=4).contains(version))?;
    read(wire.flexible(version == 4), version).map(Some)
}

fn commit(mut wire: Wire<'_>, version: i16) -> Option<CommitValue<'_>> {
    let offset = wire.i64()?;
    if version >= 3 {
        let _leader_epoch = wire.i32()?;
    }
    Some(CommitValue { offset, metadata: wire.string()?, at: wire.i64()? })
}

fn classic_generation(mut wire: Wire<'_>, _version: i16) -> Option<i32> {
    let _protocol_type = wire.string()?;
    wire.i32()
}

/// The client and host follow the rack, and for Streams the instance id before that.
fn member<'a>(wire: &mut Wire<'a>, leading_strings: usize) -> Option<(&'a str, &'a str)> {
    (0..leading_strings).try_for_each(|_| wire.string().map(drop))?;
    Some((wire.string()?, wire.string()?))
}

fn holding(wire: &mut Wire<'_>, source: fn(&mut Wire<'_>) -> Option<Source>) -> Option<Holding> {
    let (epoch, _previous_epoch, _state) = (wire.i32()?, wire.i32()?, wire.i8()?);
    Some(Holding { epoch, partitions: wire.structs(|wire| Some((source(wire)?, wire.array(Wire::i32)?)))? })
}

fn share_holding(wire: &mut Wire<'_>) -> Option<Holding> {
    holding(wire, |wire| wire.uuid().map(Source::TopicId))
}

/// Only the active tasks, which come first: standbys read changelogs, not the source topics.
fn streams_holding(wire: &mut Wire<'_>) -> Option<Holding> {
    holding(wire, |wire| Some(Source::Subtopology(wire.string()?.to_owned())))
}

fn topology(wire: &mut Wire<'_>) -> Option<Vec<(String, Vec<String>)>> {
    let names = |wire: &mut Wire<'_>| wire.array(|wire| wire.string().map(str::to_owned));
    let _epoch = wire.i32()?;
    wire.structs(|wire| {
        let (id, mut sources) = (wire.string()?.to_owned(), names(wire)?);
        let (_patterns, _changelogs, _sinks) = (names(wire)?, internal_topics(wire)?, names(wire)?);
        sources.extend(internal_topics(wire)?);
        let _copartition_groups = wire.structs(|wire| (0..3).try_for_each(|_| wire.array(Wire::i16).map(drop)))?;
        Some((id, sources))
    })
}

fn internal_topics(wire: &mut Wire<'_>) -> Option<Vec<String>> {
    wire.structs(|wire| {
        let (name, _partitions, _replicas) = (wire.string()?, wire.i32()?, wire.i16()?);
        let _settings = wire.structs(|wire| Some((wire.string()?, wire.string()?)))?;
        Some(name.to_owned())
    })
}
