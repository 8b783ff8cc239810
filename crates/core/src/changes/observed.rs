//! Looks up a group's commits, members and topics in an observation, for planning and for verifying.

use std::collections::BTreeMap;

use tidemark_types::Name;
use tidemark_types::words::count;

use crate::{Fault, GroupReading, Observation, Offset};

/// A refusal names at most this many live members.
const MAX_NAMED_MEMBERS: usize = 5;

/// A topic and a partition number.
pub type Place = (Name, i32);

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("the group `{group}` cannot be read: {cause}")]
pub struct UnreadableGroup {
    group: String,
    cause: Fault,
}

/// Returns `None` for a group that does not exist.
pub(super) fn find_group<'a>(
    observation: &'a Observation,
    name: &str,
) -> Result<Option<&'a GroupReading>, UnreadableGroup> {
    let group = observation.groups.get(name);
    match group.and_then(|group| group.roster.fault.as_ref()) {
        Some(cause) => Err(UnreadableGroup { group: name.to_owned(), cause: cause.clone() }),
        None => Ok(group),
    }
}

pub(super) fn commits(group: Option<&GroupReading>) -> BTreeMap<Place, Offset> {
    let commits = group.into_iter().flat_map(GroupReading::commits);
    commits.map(|(topic, partition, offset)| ((topic.clone(), partition), offset)).collect()
}

/// The topic's id in hexadecimal, as a plan stores it.
pub(super) fn topic_id(observation: &Observation, topic: &str) -> Option<Name> {
    Some(format!("{:032x}", observation.topics.get(topic)?.id?).into())
}

/// Why the group's offsets cannot be changed, if the group has live members.
pub(super) fn live_members_refusal(group: &GroupReading) -> Option<String> {
    let members = group.roster.members();
    if members.is_empty() {
        return None;
    }
    let names: Vec<_> = members.iter().take(MAX_NAMED_MEMBERS).map(|member| member.identity.to_string()).collect();
    let others = if members.len() > MAX_NAMED_MEMBERS { " and others" } else { "" };
    let pronoun = if members.len() == 1 { "it" } else { "them" };
    let member_count = count(members.len(), "live member");
    Some(format!("the group has {member_count} ({}{others}); stop {pronoun} first", names.join(", ")))
}
