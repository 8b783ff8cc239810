//! Learns a group's habits: whether it has members as a rule, and how often it commits.

use tidemark_types::{GroupType, Millis};

use super::context::MembershipContext;
use crate::GroupDescription;

/// After one long wait, the commit interval returns to its usual length within some twenty commits.
const INTERVAL_DECAY: f64 = 0.9;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Habits {
    /// How long records usually wait for the next commit while the group is healthy.
    pub commit_interval: Millis,
    /// Since when the group has had members, or has had none. `None` while they cannot be seen.
    pub members_since: Option<(bool, Millis)>,
    pub ever_had_members: bool,
    /// Its commits keep moving with no member in the group.
    pub assigns_itself: bool,
}

impl Habits {
    /// `is_after_gap` is whether polls were missed since the previous one.
    pub(super) fn observe_members(
        &mut self,
        description: &GroupDescription,
        now: Millis,
        is_after_gap: bool,
        stall_after: Millis,
    ) -> MembershipContext {
        let before = self.members_since;
        let has_members = description.members.as_ref().map(|members| !members.is_empty());
        self.members_since = has_members.map(|has| before.filter(|(had, _)| *had == has).unwrap_or((has, now)));
        self.ever_had_members |= has_members == Some(true);
        let uses_membership = self.ever_had_members || !description.protocol_type.is_empty();
        // The broker moves a share group's start offset past expired records by itself.
        let moves_only_by_members = uses_membership && description.kind != GroupType::Share;
        let was_empty = matches!((before, has_members), (Some((false, _)), Some(false)));
        MembershipContext {
            is_expected: uses_membership && !self.assigns_itself,
            was_empty_at_both_polls: moves_only_by_members
                && was_empty
                && description.generation.is_none()
                && !is_after_gap,
            has_settled_members: self.members_since.is_some_and(|(has, since)| has && now - since >= stall_after),
        }
    }

    /// Records that a healthy group committed after records had waited for `wait`.
    pub(super) fn record_commit(&mut self, wait: Millis) {
        self.commit_interval = wait.max((self.commit_interval as f64 * INTERVAL_DECAY) as Millis);
    }
}
