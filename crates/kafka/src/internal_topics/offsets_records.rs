//! Decodes the records of `__consumer_offsets`, in every version from Kafka 2.8 to 4.4.

use tidemark_types::{GroupType, Millis};

use super::table::decode_v0;
use crate::wire::Decoder;

/// In every variant, `None` is a tombstone.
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
    MemberAssignment {
        member: &'a str,
        value: Option<MemberAssignment>,
    },
    /// A Streams application's source topics, by subtopology.
    Topology(Option<Vec<(String, Vec<String>)>>),
    /// A known type that Tidemark does not need: the admin API gives the same facts, or only the coordinator uses it.
    Ignored,
}

#[derive(Debug, PartialEq)]
pub struct CommitValue<'a> {
    pub offset: i64,
    pub metadata: &'a str,
    pub at: Millis,
}

/// The current assignment of a member of a Streams or share group.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MemberAssignment {
    pub epoch: i32,
    pub partitions: Vec<(AssignmentSource, Vec<i32>)>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum AssignmentSource {
    TopicId(u128),
    Subtopology(String),
}

/// Returns the group's name and the record; `None` if the record is malformed or has an unknown version.
pub fn decode<'a>(key: &'a [u8], value: Option<&'a [u8]>) -> Option<(&'a str, Record<'a>)> {
    let mut key = Decoder::new(key);
    let kind = key.i16()?;
    let group = key.string()?;
    let epoch = |group_type| decode_v0(value, Decoder::i32).map(|epoch| Record::Generation(group_type, epoch));
    let record = match kind {
        0 | 1 => Record::Commit {
            topic: key.string()?,
            partition: key.i32()?,
            value: decode_versioned(value, decode_commit)?,
        },
        2 => Record::Generation(GroupType::Classic, decode_versioned(value, decode_classic_generation)?),
        3 => epoch(GroupType::Consumer)?,
        11 => epoch(GroupType::Share)?,
        17 => epoch(GroupType::Streams)?,
        10 => Record::Member {
            id: key.string()?,
            client_and_host: decode_v0(value, |decoder| decode_member(decoder, 1))?,
        },
        19 => Record::Member {
            id: key.string()?,
            client_and_host: decode_v0(value, |decoder| decode_member(decoder, 2))?,
        },
        14 => Record::MemberAssignment { member: key.string()?, value: decode_v0(value, decode_share_assignment)? },
        22 => Record::MemberAssignment { member: key.string()?, value: decode_v0(value, decode_streams_assignment)? },
        23 => Record::Topology(decode_v0(value, decode_topology)?),
        4..=9 | 12 | 13 | 15 | 16 | 18 | 20 | 21 => Record::Ignored,
        _ => return None,
    };
    Some((group, record))
}

/// Commits and classic groups have versions 0 to 4, and version 4 is flexible. A tombstone gives `Some(None)`.
fn decode_versioned<'a, T>(value: Option<&'a [u8]>, read: fn(Decoder<'a>, i16) -> Option<T>) -> Option<Option<T>> {
    let Some(value) = value else { return Some(None) };
    let mut decoder = Decoder::new(value);
    let version = decoder.i16().filter(|version| (0..=4).contains(version))?;
    read(decoder.flexible(version == 4), version).map(Some)
}

fn decode_commit(mut decoder: Decoder<'_>, version: i16) -> Option<CommitValue<'_>> {
    let offset = decoder.i64()?;
    if version >= 3 {
        let _leader_epoch = decoder.i32()?;
    }
    Some(CommitValue { offset, metadata: decoder.string()?, at: decoder.i64()? })
}

fn decode_classic_generation(mut decoder: Decoder<'_>, _version: i16) -> Option<i32> {
    let _protocol_type = decoder.string()?;
    decoder.i32()
}

/// Returns the client id and the host. They follow the rack id, which for Streams follows the instance id.
fn decode_member<'a>(decoder: &mut Decoder<'a>, leading_strings: usize) -> Option<(&'a str, &'a str)> {
    (0..leading_strings).try_for_each(|_| decoder.string().map(drop))?;
    Some((decoder.string()?, decoder.string()?))
}

fn decode_assignment(
    decoder: &mut Decoder<'_>,
    source: fn(&mut Decoder<'_>) -> Option<AssignmentSource>,
) -> Option<MemberAssignment> {
    let epoch = decoder.i32()?;
    let _previous_epoch = decoder.i32()?;
    let _state = decoder.i8()?;
    Some(MemberAssignment {
        epoch,
        partitions: decoder.structs(|decoder| Some((source(decoder)?, decoder.array(Decoder::i32)?)))?,
    })
}

fn decode_share_assignment(decoder: &mut Decoder<'_>) -> Option<MemberAssignment> {
    decode_assignment(decoder, |decoder| decoder.uuid().map(AssignmentSource::TopicId))
}

/// Decodes only the active tasks, which come first. Standby tasks read changelogs, not the source topics.
fn decode_streams_assignment(decoder: &mut Decoder<'_>) -> Option<MemberAssignment> {
    decode_assignment(decoder, |decoder| Some(AssignmentSource::Subtopology(decoder.string()?.to_owned())))
}

fn decode_topology(decoder: &mut Decoder<'_>) -> Option<Vec<(String, Vec<String>)>> {
    let names = |decoder: &mut Decoder<'_>| decoder.array(|decoder| decoder.string().map(str::to_owned));
    let _epoch = decoder.i32()?;
    decoder.structs(|decoder| {
        let id = decoder.string()?.to_owned();
        let mut sources = names(decoder)?;
        let _patterns = names(decoder)?;
        let _changelogs = decode_topic_names(decoder)?;
        let _sinks = names(decoder)?;
        sources.extend(decode_topic_names(decoder)?);
        let _copartition_groups =
            decoder.structs(|decoder| (0..3).try_for_each(|_| decoder.array(Decoder::i16).map(drop)))?;
        Some((id, sources))
    })
}

fn decode_topic_names(decoder: &mut Decoder<'_>) -> Option<Vec<String>> {
    decoder.structs(|decoder| {
        let name = decoder.string()?;
        let _partitions = decoder.i32()?;
        let _replicas = decoder.i16()?;
        let _settings = decoder.structs(|decoder| Some((decoder.string()?, decoder.string()?)))?;
        Some(name.to_owned())
    })
}
