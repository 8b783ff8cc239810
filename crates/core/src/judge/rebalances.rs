//! Follows a group's members: its recent rebalances, and who left.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use tidemark_types::{MINUTE, Millis, Name, Owner};

use crate::GroupDescription;

pub const WINDOW: Millis = 10 * MINUTE;
/// Bounds the memory of a large group in a rebalance storm.
const MAX_DEPARTURES: usize = 256;

#[derive(Clone, Debug, PartialEq)]
pub struct MembershipSample {
    pub rebalancing: bool,
    pub generation: Option<i32>,
    /// `None` in a checkpoint that does not have the members.
    pub members: Option<Vec<Arc<Owner>>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rebalances {
    pub previous: Option<MembershipSample>,
    /// The polls within `WINDOW` that saw a new rebalance.
    pub seen_at: Vec<Millis>,
    /// The members that left within `WINDOW`, oldest first. The restart of a static member does not count.
    pub departures: Vec<(Millis, Arc<Owner>)>,
}

/// What one poll shows of the members since the previous poll.
#[derive(Default)]
pub struct MemberChanges {
    /// The member ids that are gone, also those of static members that restarted.
    pub left: BTreeSet<Name>,
    /// The group was empty at both polls, but its generation shows that a member joined and left.
    pub had_unseen_member: bool,
}

impl MembershipSample {
    /// `None` if the members cannot be seen.
    pub fn from_description(description: &GroupDescription) -> Option<Self> {
        let members = description.members.as_ref()?.iter().map(|member| member.identity.clone());
        let GroupDescription { state, generation, .. } = *description;
        Some(Self { rebalancing: state.is_rebalancing(), generation, members: Some(members.collect()) })
    }

    pub fn members(&self) -> &[Arc<Owner>] {
        self.members.as_deref().unwrap_or_default()
    }

    /// A poll sees a rebalance while it lasts, or afterwards from the generation. Without that, it compares members.
    pub fn shows_rebalance_since(&self, before: &Self) -> bool {
        let has_changed = || match (before.generation, self.generation) {
            (Some(earlier), Some(later)) => earlier != later,
            _ if before.members.is_none() => false,
            _ => {
                self.members().len() != before.members().len() || !only_in(before.members(), self.members()).is_empty()
            }
        };
        !before.rebalancing && !self.members().is_empty() && (self.rebalancing || has_changed())
    }
}

/// The members of `left` that `right` lacks. A static member stays the same when a restart changes its member id.
pub fn only_in<'a>(left: &'a [Arc<Owner>], right: &[Arc<Owner>]) -> Vec<&'a Arc<Owner>> {
    let mut missing = with_other_id(left, right);
    if !missing.is_empty() {
        let instances: BTreeSet<_> = right.iter().filter_map(|member| member.instance_id.as_ref()).collect();
        missing.retain(|member| member.instance_id.as_ref().is_none_or(|id| !instances.contains(id)));
    }
    missing
}

/// The members of `left` whose member id is not in `right`.
pub fn with_other_id<'a>(left: &'a [Arc<Owner>], right: &[Arc<Owner>]) -> Vec<&'a Arc<Owner>> {
    if left.iter().map(|member| &member.member_id).eq(right.iter().map(|member| &member.member_id)) {
        return Vec::new();
    }
    let ids: BTreeSet<_> = right.iter().map(|member| &member.member_id).collect();
    left.iter().filter(|member| !ids.contains(&member.member_id)).collect()
}

impl Rebalances {
    pub(super) fn observe(&mut self, description: &GroupDescription, at: Millis) -> MemberChanges {
        self.seen_at.retain(|seen_at| at - seen_at < WINDOW);
        self.departures.retain(|(left_at, _)| at - left_at < WINDOW);
        let Some(current) = MembershipSample::from_description(description) else { return MemberChanges::default() };
        let changes = self.previous.take().map(|before| self.record_changes(&before, &current, at));
        self.previous = Some(current);
        changes.unwrap_or_default()
    }

    fn record_changes(&mut self, before: &MembershipSample, current: &MembershipSample, at: Millis) -> MemberChanges {
        if current.shows_rebalance_since(before) {
            self.seen_at.push(at);
        }
        self.departures.extend(only_in(before.members(), current.members()).into_iter().map(|left| (at, left.clone())));
        self.departures.drain(..self.departures.len().saturating_sub(MAX_DEPARTURES));
        // Joining raises the generation, and so does leaving.
        let generations = before.generation.zip(current.generation);
        let has_joined_and_left = generations.is_some_and(|(earlier, later)| later.saturating_sub(earlier) >= 2);
        let left = with_other_id(before.members(), current.members());
        MemberChanges {
            left: left.into_iter().map(|member| member.member_id.clone()).collect(),
            had_unseen_member: has_joined_and_left && before.members().is_empty() && current.members().is_empty(),
        }
    }

    pub(super) fn recent_count(&self) -> usize {
        self.seen_at.len()
    }

    /// The client that has left most often, and how many times. Its member id is new at each return.
    pub(super) fn most_frequent_leaver(&self) -> Option<(&Owner, usize)> {
        let mut counts = BTreeMap::new();
        for (_, member) in &self.departures {
            counts.entry((&member.instance_id, &member.client_id, &member.host)).or_insert((&**member, 0)).1 += 1;
        }
        counts.into_values().max_by_key(|(_, count)| *count)
    }
}
