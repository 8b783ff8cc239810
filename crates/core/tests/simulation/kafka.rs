//! The snapshots that a poll of the fake cluster gives.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, LazyLock};

use tidemark_core::{
    ClusterMetadata, GroupDescription, GroupObservation, Judge, JudgeRules, Observation, PackedGroup, Snapshot,
};
use tidemark_types::{GroupType, Millis, Name, Status};

use crate::scenario::{POLL, Scenario};

/// The scenario's groups, and then the two that vanish without being in trouble.
pub const GROUP_NAMES: [&str; 8] = ["g0", "g1", "g2", "g3", "g4", "g5", "brief", "left-out"];
const BRIEF_GROUP: usize = 6;
const LEFT_OUT_GROUP: usize = 7;
pub const CLUSTER_NAMES: [&str; 2] = ["east", "west"];

/// A group, its status, and whether it has an unknown partition. `Unknown` stands for a group that cannot be read.
type GroupKey = (usize, Status, bool);

thread_local! {
    /// Each thread has its own, because threads that share reference counts slow each other down.
    static GROUPS: LazyLock<HashMap<GroupKey, Arc<PackedGroup>>> = LazyLock::new(|| {
        let statuses = [Status::Ok, Status::Behind, Status::Stalled, Status::LosingData, Status::Unknown];
        let keys = (0..GROUP_NAMES.len()).flat_map(|group| statuses.map(|status| [(group, status, false), (group, status, true)]));
        keys.flatten().map(|key| (key, Arc::new(new_group(key)))).collect()
    });
}

fn new_group((group, status, has_unknown_partition): GroupKey) -> PackedGroup {
    let name = Name::from(GROUP_NAMES[group]);
    let empty = GroupObservation { description: GroupDescription::unknown(GroupType::Classic), topics: Arc::default() };
    let observation = Observation { groups: BTreeMap::from([(name.clone(), empty)]), ..Observation::default() };
    let snapshot = Judge::default().step(observation, &JudgeRules::default(), None, &Default::default());
    let mut group = PackedGroup::clone(&snapshot.groups[&name]);
    let summary = &mut group.summary;
    summary.status = status;
    summary.stale = status == Status::Unknown;
    summary.reason = status.label();
    summary.dormant = false;
    summary.found_dead = false;
    summary.member_count = Some(1);
    summary.totals.lag = Some(if status == Status::Ok { 0 } else { 500 });
    summary.totals.unknown_partitions = u32::from(has_unknown_partition);
    group
}

pub fn group_number(name: &str) -> usize {
    GROUP_NAMES.iter().position(|known| *known == name).unwrap()
}

/// The status that a poll shows for the group.
pub fn shown_status(scenario: &Scenario, group: usize, at: Millis) -> (Status, bool) {
    match scenario.incident_at(group, at).map(|incident| &scenario.incidents[incident]) {
        None => (Status::Ok, false),
        Some(incident) if incident.unreadable.contains(&at) => (Status::Unknown, false),
        Some(incident) => (incident.status_at(at), incident.has_unknown_partition),
    }
}

pub fn poll(scenario: &Scenario, cluster: usize, is_filter_narrow: bool, at: Millis) -> Arc<Snapshot> {
    let others = [
        scenario.brief_group.contains(&at).then_some(BRIEF_GROUP),
        (scenario.narrows_filter && !is_filter_narrow).then_some(LEFT_OUT_GROUP),
    ];
    let numbers =
        (0..scenario.groups).chain(others.into_iter().flatten()).filter(|group| group % scenario.clusters == cluster);
    let groups = numbers.map(|group| {
        let (status, has_unknown_partition) = shown_status(scenario, group, at);
        let packed = GROUPS.with(|groups| groups[&(group, status, has_unknown_partition)].clone());
        (packed.summary.name.clone(), packed)
    });
    let observation =
        Observation { at, cluster: ClusterMetadata { refresh_ms: POLL, ..Default::default() }, ..Default::default() };
    Arc::new(Snapshot { observation, groups: groups.collect(), ..Snapshot::default() })
}
