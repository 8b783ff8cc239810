//! Puts a group's members and commits together.

use std::collections::HashMap;
use std::sync::Arc;

use tidemark_core::{Cursor, Fault, Filter, GroupReading, OFFSETS_TOPIC, Roster, RosterMember, offsets_partition};
use tidemark_types::{GroupState, GroupType, HOUR, Millis, Name};

use super::census::Candidate;
use super::logs::Topics;
use crate::fault::Code;
use crate::ffi::{Commits, Description, MemberView};
use crate::follower::Followed;
use crate::internal::{GroupLedger, Ledger, LedgerGroup, ShareLedger};

/// All that one poll knows beside a group's own answers.
pub struct Sources<'a> {
    pub topics: &'a Topics,
    pub topics_by_id: HashMap<u128, Name>,
    pub topic_filter: &'a Filter,
    pub listing_complete: bool,
    pub groups: &'a Followed<GroupLedger>,
    pub shares: &'a Followed<ShareLedger>,
    pub following: bool,
    pub watching_since: Millis,
}

impl Sources<'_> {
    /// `None` for a group that is gone.
    pub fn reading(
        &self,
        name: &str,
        candidate: Candidate,
        commits: Option<Result<Commits, Code>>,
        before: Option<&Roster>,
    ) -> Option<GroupReading> {
        let coordinator = candidate.coordinator;
        let mut reading = self.try_reading(name, candidate, commits, before).unwrap_or_else(|fault| {
            let roster = before.cloned().unwrap_or_else(|| Roster::unseen(GroupType::Classic));
            Some(GroupReading::unread(roster, fault))
        })?;
        reading.roster.coordinator = coordinator;
        Some(reading)
    }

    fn try_reading(
        &self,
        name: &str,
        candidate: Candidate,
        commits: Option<Result<Commits, Code>>,
        before: Option<&Roster>,
    ) -> Result<Option<GroupReading>, Fault> {
        let coordinator = candidate.coordinator.ok_or("it has no coordinator")?;
        let described = candidate.description.map_err(|code| code.of_coordinator(coordinator))?;
        let commits = match commits.unwrap_or(Err(Code::TIMED_OUT)) {
            Err(Code::NO_SUCH_GROUP) => Commits::new(),
            answer => answer.map_err(|code| code.of_coordinator(coordinator))?,
        };
        let logged = self.logged(name);
        let described = described.or_else(|| logged?.describe(|id| self.topics_by_id.get(&id).cloned()));
        let was_hidden =
            before.map(|roster| roster.kind).filter(|kind| matches!(kind, GroupType::Streams | GroupType::Share));
        let mut reading = match described {
            Some(description) => self.described(description),
            None if !candidate.listed && !self.listing_complete => {
                return Err("the listing of groups was incomplete".into());
            }
            None if commits.is_empty() && (!candidate.listed || (before.is_some() && was_hidden.is_none())) => {
                return Ok(None);
            }
            // Some services list a group only while it runs.
            None if !candidate.listed => bare(Roster {
                state: GroupState::Empty,
                members: Some(Vec::new()),
                ..Roster::unseen(GroupType::Classic)
            }),
            // Of the two types that the admin API hides, only Streams commits offsets.
            None if commits.is_empty() => bare(Roster::unseen(was_hidden.unwrap_or(GroupType::Share))),
            None => bare(Roster::unseen(GroupType::Streams)),
        };
        self.add_commits(&mut reading, commits);
        if reading.roster.kind == GroupType::Share {
            self.add_share_progress(name, &mut reading);
        }
        if let Some(logged) = logged {
            self.add_commit_times(&mut reading, logged);
        }
        Ok(Some(reading))
    }

    fn logged(&self, name: &str) -> Option<&LedgerGroup> {
        let partitions = self.topics.get(OFFSETS_TOPIC)?.partitions.len();
        self.groups.if_current(offsets_partition(name, partitions as u32)?)?.group(name)
    }

    fn described(&self, description: Description) -> GroupReading {
        let Description { kind, state, protocol_type, assignor, mut members } = description;
        members.sort_by(|one, other| one.identity.cmp(&other.identity));
        let mut reading = bare(Roster { state, protocol_type, assignor, ..Roster::unseen(kind) });
        let members = (0..).zip(members).map(|(index, MemberView { identity, assignment })| {
            let held =
                assignment.iter().flat_map(|(topic, partitions)| partitions.iter().map(move |number| (topic, *number)));
            // An assignment can outlive its topic, and can name a partition that Streams merely co-partitions.
            let exists = |(topic, number): &(&String, i32)| {
                self.topics.get(topic.as_str()).is_some_and(|topic| (*number as usize) < topic.partitions.len())
            };
            for (topic, number) in held.clone().filter(exists) {
                if let Some(cursor) = self.cursor(&mut reading, topic, number) {
                    cursor.owner.get_or_insert(index);
                }
            }
            RosterMember { identity: Arc::new(identity), partitions: held.count() as u32 }
        });
        reading.roster.members = Some(members.collect());
        reading
    }

    fn add_commits(&self, reading: &mut GroupReading, commits: Commits) {
        for (topic, mut partitions) in commits {
            partitions.sort_unstable();
            for (number, offset) in partitions {
                if let Some(cursor) = self.cursor(reading, &topic, number) {
                    cursor.committed = Some(offset);
                }
            }
        }
    }

    fn add_share_progress(&self, name: &str, reading: &mut GroupReading) {
        let Some(ledger) = self.shares.if_all_current() else {
            reading.topics = Arc::default();
            reading.roster.fault =
                Some(format!("a share group's progress cannot be read: {}", self.share_hindrance()).into());
            return;
        };
        for ((topic_id, number), progress) in ledger.progress(name) {
            if let Some(cursor) = self.topics_by_id.get(topic_id).and_then(|topic| self.cursor(reading, topic, *number))
            {
                (cursor.committed, cursor.done_ahead) = (progress.start, progress.done_ahead);
            }
        }
    }

    fn share_hindrance(&self) -> Name {
        let topic = ShareLedger::TOPIC;
        self.shares.hindrance().unwrap_or_else(|| match self.topics.contains_key(topic) {
            _ if !self.following => "following Kafka's internal topics is turned off".into(),
            true => format!("Tidemark has not yet read to the end of {topic}").into(),
            false => format!("{topic} does not exist yet, or Tidemark needs the Read right on it").into(),
        })
    }

    fn add_commit_times(&self, reading: &mut GroupReading, logged: &LedgerGroup) {
        reading.roster.generation = logged.generation();
        reading.roster.commit_hour = logged.recent.front().map(|commit| commit.at.max(0) / HOUR * HOUR);
        for (topic, cursors) in Arc::make_mut(&mut reading.topics) {
            for cursor in cursors {
                let last =
                    logged.last_commit(topic, cursor.partition).filter(|last| Some(last.offset) == cursor.committed);
                cursor.untouched_since = last.map(|last| last.at).filter(|at| (0..self.watching_since).contains(at));
            }
        }
    }

    /// The group's cursor on a partition, made if need be; `None` if the partition is not to be shown.
    fn cursor<'a>(&self, reading: &'a mut GroupReading, topic: &str, partition: i32) -> Option<&'a mut Cursor> {
        if partition < 0 {
            return None;
        }
        let topics = Arc::make_mut(&mut reading.topics);
        if !topics.contains_key(topic) && self.topic_filter.allows(topic) {
            let name = self.topics.get_key_value(topic).map_or_else(|| topic.into(), |(name, _)| name.clone());
            topics.insert(name, Vec::new());
        }
        let cursors = topics.get_mut(topic)?;
        let index = cursors.binary_search_by_key(&partition, |cursor| cursor.partition).unwrap_or_else(|index| {
            cursors.insert(index, Cursor { partition, ..Cursor::default() });
            index
        });
        cursors.get_mut(index)
    }
}

fn bare(roster: Roster) -> GroupReading {
    GroupReading { roster, topics: Arc::default() }
}

/// As Kafka would give them again.
pub fn commits_of(reading: &GroupReading) -> Commits {
    let committed =
        |cursors: &[Cursor]| Vec::from_iter(cursors.iter().filter_map(|at| Some((at.partition, at.committed?))));
    let topics = reading.topics.iter().map(|(topic, cursors)| (topic.to_string(), committed(cursors)));
    topics.filter(|(_, commits)| !commits.is_empty()).collect()
}

/// It shares the cursors of `was` if only their probes differ, which are attached later.
pub fn compacted(mut reading: GroupReading, was: Option<&GroupReading>) -> GroupReading {
    let facts = |(topic, at): (&Name, &Cursor)| {
        (topic.clone(), at.partition, at.committed, at.owner, at.untouched_since, at.done_ahead)
    };
    match was.filter(|was| was.cursors().map(facts).eq(reading.cursors().map(facts))) {
        Some(was) => reading.topics = was.topics.clone(),
        // Copied, since shrinking would leave a hole behind each list.
        None => Arc::make_mut(&mut reading.topics).values_mut().for_each(|cursors| *cursors = cursors.to_vec()),
    }
    reading
}
