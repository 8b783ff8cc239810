//! One group `g` on one topic `t`, with a clock that the test moves.

use std::sync::Arc;

use tidemark_core::*;
use tidemark_types::{Event, Group, GroupState, GroupType, Millis, Owner, Partition, SECOND, Status};

pub const POLL: Millis = 10 * SECOND;

pub struct Story {
    pub rules: Rules,
    pub now: Millis,
    pub refresh: Millis,
    pub logs: Vec<Result<Log, Fault>>,
    pub cursors: Vec<Cursor>,
    pub roster: Roster,
    pub topic_id: u128,
    pub judge: Judge,
    pub last: Option<Snapshot>,
    shown: Option<Group>,
    pub events: Vec<Event>,
    /// The group's status at each poll.
    pub statuses: Vec<Status>,
}

impl Story {
    /// Each partition's commit and end. The group has no members.
    pub fn new(partitions: &[(i64, i64)]) -> Self {
        let cursor = |(partition, (commit, _)): (i32, &(i64, i64))| Cursor {
            partition,
            committed: Some(*commit),
            ..Cursor::default()
        };
        Self {
            rules: Rules::default(),
            now: 1_700_000_000_000,
            refresh: POLL,
            logs: partitions.iter().map(|(_, end)| Ok(Log { start: Some(0), stable: Some(*end), end: *end })).collect(),
            cursors: (0..).zip(partitions).map(cursor).collect(),
            roster: Roster {
                state: GroupState::Empty,
                members: Some(Vec::new()),
                ..Roster::unseen(GroupType::Classic)
            },
            topic_id: 1,
            judge: Judge::default(),
            last: None,
            shown: None,
            events: Vec::new(),
            statuses: Vec::new(),
        }
    }

    pub fn owned(partitions: &[(i64, i64)]) -> Self {
        let mut story = Self::new(partitions);
        story.members(&[("app-0", "/10.0.0.1")]);
        story
    }

    /// Clients and hosts; they take the partitions in turn.
    pub fn members(&mut self, members: &[(&str, &str)]) {
        let count = members.len() as u32;
        self.cursors.iter_mut().for_each(|cursor| cursor.owner = (cursor.partition as u32).checked_rem(count));
        let member = |(index, (client, host)): (u32, &(&str, &str))| RosterMember {
            identity: Arc::new(Owner {
                member_id: (*client).into(),
                client_id: (*client).into(),
                host: (*host).into(),
            }),
            partitions: self.cursors.iter().filter(|cursor| cursor.owner == Some(index)).count() as u32,
        };
        self.roster.members = Some((0..).zip(members).map(member).collect());
        self.roster.state = if count == 0 { GroupState::Empty } else { GroupState::Stable };
        self.roster.protocol_type = "consumer".into();
    }

    pub fn rule(&mut self, change: impl FnOnce(&mut GroupRule)) {
        let mut rule =
            GroupRule { pattern: "^g$".parse().unwrap(), stall_after: None, allowed_lag: None, runs_every: None };
        change(&mut rule);
        self.rules.groups.push(rule);
    }

    pub fn log(&mut self, partition: usize) -> &mut Log {
        self.logs[partition].as_mut().unwrap()
    }

    pub fn produce(&mut self, partition: usize, records: i64) {
        let log = self.log(partition);
        log.end += records;
        log.stable = Some(log.end);
    }

    pub fn consume(&mut self, partition: usize, records: i64) {
        let end = self.log(partition).end;
        self.cursors[partition].committed =
            self.cursors[partition].committed.map(|commit| end.min(commit.saturating_add(records)));
    }

    pub fn catch_up(&mut self, partition: usize) {
        self.consume(partition, i64::MAX);
    }

    /// A probe from the commit to the last stable offset, which finds `first` (offset, timestamp) and all after it.
    pub fn probe(&mut self, partition: usize, first: Option<(i64, Millis)>) {
        let (from, to) = (self.cursors[partition].committed.unwrap(), self.log(partition).stable.unwrap());
        let readable = first.map_or(0, |(offset, _)| to - offset);
        let (first_offset, first_timestamp) = first.unzip();
        self.cursors[partition].probe =
            Some(Arc::new(Probe { at: self.now, from, to, readable, first_offset, first_timestamp }));
    }

    /// Moves the clock on by a refresh period, and polls.
    pub fn poll(&mut self) -> &Group {
        self.now += self.refresh;
        let partitions =
            self.logs.iter().map(|log| TopicPartition { placement: Placement::default(), log: log.clone() });
        let topics = self.roster.fault.is_none().then(|| ("t".into(), self.cursors.clone()));
        let observation = Observation {
            at: self.now,
            duration_ms: 0,
            cluster: ClusterFacts { refresh_ms: self.refresh, ..ClusterFacts::default() },
            topics: [("t".into(), Topic { id: Some(self.topic_id), partitions: partitions.collect() })].into(),
            groups: [(
                "g".into(),
                GroupReading { roster: self.roster.clone(), topics: Arc::new(topics.into_iter().collect()) },
            )]
            .into(),
        };
        let snapshot = self.judge.step(observation, &self.rules, self.last.as_ref());
        self.events.extend(self.last.iter().flat_map(|last| events_between(last, &snapshot)));
        self.statuses.push(snapshot.groups["g"].summary.status);
        self.shown.insert(self.last.insert(snapshot).groups["g"].unpacked())
    }

    /// Polls for so long, with `between` before each poll.
    pub fn run(&mut self, span: Millis, mut between: impl FnMut(&mut Self)) -> &Group {
        for _ in 0..span / self.refresh {
            between(self);
            self.poll();
        }
        self.group()
    }

    pub fn idle(&mut self, span: Millis) -> &Group {
        self.run(span, |_| ())
    }

    pub fn group(&self) -> &Group {
        self.shown.as_ref().unwrap()
    }

    pub fn partition(&self, partition: usize) -> &Partition {
        &self.group().partitions[partition]
    }

    /// The statuses since the last call, without repeats.
    pub fn take_statuses(&mut self) -> Vec<Status> {
        self.statuses.dedup();
        std::mem::take(&mut self.statuses)
    }
}
