//! Follows who owns a partition, and what becomes of its owners while its commit does not move.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tidemark_types::{Millis, Owner};

use super::context::PollContext;
use super::rebalances::MemberChanges;

/// One restart is a deploy, and two may be a rollback.
const CRASH_LOOP_EXITS: u32 = 3;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OwnerHistory {
    /// The poll that first saw the current owner. `None` if it was there when Tidemark began to watch.
    pub changed_at: Option<Millis>,
    /// `Some` while records wait and the commit does not move.
    pub while_stuck: Option<StuckOwners>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StuckOwners {
    /// How many owners were seen to leave the group. A poll counts at most one.
    pub exits: u32,
    /// The first owner, once it no longer has the partition.
    pub first_owner: Option<Arc<Owner>>,
    /// A member has been given the partition.
    pub was_assigned: bool,
}

impl OwnerHistory {
    /// Returns the partition's owner. During a rebalance that is its last owner, as long as it is still a member.
    pub(super) fn observe(
        &mut self,
        before: Option<Arc<Owner>>,
        assigned: Option<&Arc<Owner>>,
        changes: &MemberChanges,
        context: &PollContext,
    ) -> Option<Arc<Owner>> {
        let has_left = before.as_ref().is_some_and(|owner| changes.left.contains(&owner.member_id));
        let owner = assigned.or(before.as_ref().filter(|_| context.rebalancing && !has_left)).cloned();
        let has_changed = owner.as_ref().map(|owner| &owner.member_id) != before.as_ref().map(|owner| &owner.member_id);
        if has_changed {
            self.changed_at = Some(context.now).filter(|_| owner.is_some() && context.previous_at.is_some());
        }
        if let Some(stuck) = &mut self.while_stuck {
            stuck.exits = stuck.exits.saturating_add(u32::from(has_left || changes.had_unseen_member));
            stuck.was_assigned |= has_changed && owner.is_some();
            stuck.first_owner = stuck.first_owner.take().or(before.filter(|_| has_changed));
        }
        owner
    }

    pub(super) fn was_assigned_while_stuck(&self) -> bool {
        self.while_stuck.as_ref().is_some_and(|stuck| stuck.was_assigned)
    }

    pub(super) fn exits(&self) -> u32 {
        self.while_stuck.as_ref().map_or(0, |stuck| stuck.exits)
    }

    pub(super) fn is_crash_looping(&self) -> bool {
        self.exits() >= CRASH_LOOP_EXITS
    }
}
