//! Derives events from the differences between two consecutive snapshots.

use std::collections::BTreeSet;

use tidemark_types::formatting::format_count;
use tidemark_types::{Event, EventKind, Group, Member, Millis, Name, Partition, Status, TopicTotals};

use crate::judge::rebalances::is_new_rebalance;
use crate::{Broker, Observation, PackedGroup, Placement, Snapshot, TopicObservation};

/// The kind and the message of an event.
type Change = (EventKind, String);

/// Changes to many partitions of one topic, or to many members of one group, make one event. The events with no group
/// come first, and the others are in order of group.
pub fn events_between(before: &Snapshot, after: &Snapshot) -> Vec<Event> {
    let at = after.observation.at;
    let mut events: Vec<_> = broker_changes(&before.observation, &after.observation)
        .map(|change| new_event(at, None, None, change))
        .collect();
    for (name, earlier) in &before.observation.topics {
        let changes = topic_changes(name, earlier, after.observation.topics.get(name));
        events.extend(changes.into_iter().map(|change| new_event(at, None, Some(name), change)));
    }
    for (name, earlier) in &before.groups {
        match after.groups.get(name) {
            Some(later) if std::sync::Arc::ptr_eq(earlier, later) => {}
            Some(later) => events.extend(group_events(earlier, later, &before.observation, &after.observation)),
            None => {
                events.push(new_event(at, Some(name), None, (EventKind::GroupDeleted, "the group is gone".to_owned())))
            }
        }
    }
    events
}

fn new_event(at: Millis, group: Option<&Name>, topic: Option<&Name>, (kind, message): Change) -> Event {
    Event { at, kind, group: group.cloned(), topic: topic.cloned(), status: None, message }
}

fn broker_changes<'a>(before: &'a Observation, after: &'a Observation) -> impl Iterator<Item = Change> + 'a {
    let only_in = |left: &'a Observation, right: &'a Observation, kind, verb: &'a str| {
        let missing = move |broker: &&Broker| right.cluster.brokers.iter().all(|known| known.id != broker.id);
        let change = move |Broker { id, host, port }: &Broker| (kind, format!("broker {id} ({host}:{port}) {verb}"));
        left.cluster.brokers.iter().filter(missing).map(change)
    };
    only_in(before, after, EventKind::BrokerLeft, "left").chain(only_in(
        after,
        before,
        EventKind::BrokerJoined,
        "joined",
    ))
}

fn topic_changes(name: &str, before: &TopicObservation, after: Option<&TopicObservation>) -> Vec<Change> {
    let Some(after) = after else { return vec![(EventKind::TopicDeleted, format!("{name} is gone"))] };
    if after.was_recreated(before.id) {
        return vec![(EventKind::TopicRecreated, format!("{name} was deleted and created again"))];
    }
    let old_count = before.partitions.len();
    let new_count = after.partitions.len();
    let grew = (new_count > old_count)
        .then(|| (EventKind::PartitionsAdded, format!("{name} grew from {old_count} to {new_count} partitions")));
    let leader = |placement: &Placement| placement.leader.map_or("none".to_owned(), |id| format!("broker {id}"));
    let in_sync = |placement: &Placement| format!("{:?}", placement.in_sync.iter().collect::<BTreeSet<_>>());
    let changed = |kind, what: &str, format_placement: &dyn Fn(&Placement) -> String| {
        let pairs = before.partitions.iter().zip(&after.partitions).map(|(old, new)| (&old.placement, &new.placement));
        let differing = pairs
            .enumerate()
            .filter(|(_, (old, new))| old != new)
            .map(|(number, (old, new))| (number, format_placement(old), format_placement(new)));
        let mut changes = differing.filter(|(_, from, to)| from != to);
        let (number, from, to) = changes.next()?;
        let more = and_more(changes.count(), "other partition");
        Some((kind, format!("the {what} of partition {number} of {name} changed from {from} to {to}{more}")))
    };
    let leaders = changed(EventKind::LeaderChanged, "leader", &leader);
    [grew, leaders, changed(EventKind::InSyncChanged, "in-sync replicas", &in_sync)].into_iter().flatten().collect()
}

fn and_more(more: usize, noun: &str) -> String {
    if more == 0 { String::new() } else { format!(" (and {})", format_count(more, noun)) }
}

fn group_events(before: &PackedGroup, after: &PackedGroup, earlier: &Observation, later: &Observation) -> Vec<Event> {
    let at = later.at;
    let name = Some(&after.summary.name);
    let mut events: Vec<_> =
        member_changes(before, after).into_iter().map(|change| new_event(at, name, None, change)).collect();
    let observed_groups = [earlier, later].map(|observation| observation.groups.get(&after.summary.name));
    if !matches!(observed_groups, [Some(previous), Some(current)] if previous.commits().eq(current.commits())) {
        events.extend(commit_events(&before.unpack(), &after.unpack(), earlier, later));
    }
    events.extend(dropped_topics(before, after, later));
    let status = after.summary.status;
    if status != before.summary.status {
        let message = format!("{}: {}", status.label(), after.summary.reason);
        events.push(Event { status: Some(status), ..new_event(at, name, None, (EventKind::StatusChanged, message)) });
    }
    events
}

/// The topics that still exist, in which the group was in trouble, and which it no longer reads.
fn dropped_topics(before: &PackedGroup, after: &PackedGroup, later: &Observation) -> Vec<Event> {
    if before.summary.stale || after.summary.stale {
        return Vec::new();
    }
    let is_dropped = |earlier: &&TopicTotals| {
        let current = after.topic_totals.iter().find(|current| current.topic == earlier.topic);
        current.is_none_or(|current| current.status == Status::Abandoned) && later.topics.contains_key(&earlier.topic)
    };
    let troubled = before.topic_totals.iter().filter(|topic| topic.status.is_trouble());
    let events = troubled.filter(is_dropped).filter_map(|TopicTotals { topic, totals, .. }| {
        let lag = format_count(totals.lag.filter(|lag| *lag > 0)?, "offset");
        let message = format!("the group no longer reads {topic}, where it was {lag} behind");
        Some(new_event(later.at, Some(&after.summary.name), Some(topic), (EventKind::TopicDropped, message)))
    });
    events.collect()
}

fn commit_events(before: &Group, after: &Group, earlier: &Observation, later: &Observation) -> Vec<Event> {
    let mut events = Vec::new();
    for partitions in after.partitions.chunk_by(|left, right| left.topic == right.topic) {
        let topic = &partitions[0].topic;
        let earlier_id = earlier.topics.get(topic).and_then(|topic| topic.id);
        if !later.topics.get(topic).is_some_and(|topic| topic.was_recreated(earlier_id)) {
            let jumps = commit_jumps(before, after, partitions);
            events.extend(
                jumps.into_iter().map(|change| new_event(later.at, Some(&after.summary.name), Some(topic), change)),
            );
        }
    }
    events
}

fn member_changes(before: &PackedGroup, after: &PackedGroup) -> Vec<Change> {
    if before.summary.member_count.and(after.summary.member_count).is_none() {
        return Vec::new();
    }
    let only_in = |left: &PackedGroup, right: &PackedGroup, kind, verb: &str| {
        let ids: BTreeSet<_> = right.members.iter().map(|member| &member.identity.member_id).collect();
        let mut missing = left.members.iter().filter(|member| !ids.contains(&member.identity.member_id));
        let Member { identity, .. } = missing.next()?;
        Some((kind, format!("{identity}{} {verb}", and_more(missing.count(), "other member"))))
    };
    let left = only_in(before, after, EventKind::MemberLeft, "left");
    let joined = only_in(after, before, EventKind::MemberJoined, "joined");
    let was_rebalancing = before.summary.state.is_rebalancing();
    let is_rebalancing = after.summary.state.is_rebalancing();
    let rebalanced = is_new_rebalance(
        was_rebalancing,
        is_rebalancing,
        left.is_some() || joined.is_some(),
        [before.generation, after.generation],
    ) && !after.members.is_empty();
    let rebalance = rebalanced
        .then(|| (EventKind::Rebalance, format!("rebalance among {}", format_count(after.members.len(), "member"))));
    [left, joined, rebalance].into_iter().flatten().collect()
}

/// The rewinds and skips among `partitions`, which all belong to one topic.
fn commit_jumps(before: &Group, after: &Group, partitions: &[Partition]) -> Vec<Change> {
    // A group that gets its partitions from Kafka cannot read without members. If its commit moved, someone reset it.
    let had_no_reader = [before, after].iter().all(|group| group.summary.member_count == Some(0))
        && !before.protocol_type.is_empty()
        && !before.summary.active;
    let mut rewound = Vec::new();
    let mut skipped = Vec::new();
    let mut expired = Vec::new();
    for current in partitions {
        let search = before.partitions.binary_search_by(|partition| {
            (&partition.topic, partition.partition).cmp(&(&current.topic, current.partition))
        });
        let Ok(previous) = search.map(|index| &before.partitions[index]) else { continue };
        let Some((from, to)) = previous.committed.zip(current.committed) else { continue };
        match previous.expired.filter(|expired| *expired > 0) {
            _ if to < from => rewound.push((current, from - to)),
            _ if to == from => {}
            _ if had_no_reader => skipped.push((current, to - from)),
            Some(lost) if to - from >= lost && is_loss_certain(previous.status) => expired.push((current, lost)),
            _ => {}
        }
    }
    let jumps = [
        describe_jump(EventKind::Rewind, &rewound, "went back by", ""),
        describe_jump(EventKind::Skip, &skipped, "went forward by", " with no member in the group"),
        describe_jump(EventKind::Skip, &expired, "passed over", " that retention had removed"),
    ];
    jumps.into_iter().flatten().collect()
}

/// A poll reads the commit before the log's start, so a consumer that moves can seem to have lost records for one poll.
fn is_loss_certain(status: Status) -> bool {
    matches!(status, Status::LosingData | Status::Stalled | Status::Stopped)
}

fn describe_jump(kind: EventKind, moves: &[(&Partition, i64)], verb: &str, circumstance: &str) -> Option<Change> {
    let (first, _) = moves.first()?;
    let location = match moves.len() {
        1 => format!("partition {}", first.partition),
        many => format_count(many, "partition"),
    };
    let offsets = format_count(moves.iter().fold(0_i64, |sum, (_, distance)| sum.saturating_add(*distance)), "offset");
    Some((kind, format!("the commit on {location} of {} {verb} {offsets}{circumstance}", first.topic)))
}
