//! Counts a group's recent rebalances.

use tidemark_types::{MINUTE, Millis};

use crate::GroupDescription;

pub const WINDOW: Millis = 10 * MINUTE;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MembershipSample {
    pub rebalancing: bool,
    /// The CRC-32 of the member ids.
    pub members_digest: u32,
    pub generation: Option<i32>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rebalances {
    pub previous: Option<MembershipSample>,
    /// The polls within `WINDOW` that saw a new rebalance.
    pub seen_at: Vec<Millis>,
}

/// A poll sees a rebalance while it lasts, or afterwards from the changed members or generation.
pub fn is_new_rebalance(
    was_rebalancing: bool,
    is_rebalancing: bool,
    members_changed: bool,
    generations: [Option<i32>; 2],
) -> bool {
    let new_generation = matches!(generations, [Some(before), Some(current)] if before != current);
    !was_rebalancing && (is_rebalancing || members_changed || new_generation)
}

impl Rebalances {
    pub(super) fn observe(&mut self, description: &GroupDescription, at: Millis) {
        self.seen_at.retain(|seen_at| at - seen_at < WINDOW);
        let Some(members) = &description.members else { return };
        let mut digest = crc32fast::Hasher::new();
        members.iter().for_each(|member| digest.update(member.identity.member_id.as_bytes()));
        let current = MembershipSample {
            rebalancing: description.state.is_rebalancing(),
            members_digest: digest.finalize(),
            generation: description.generation,
        };
        let Some(before) = self.previous.replace(current).filter(|_| !members.is_empty()) else { return };
        let members_changed = before.members_digest != current.members_digest;
        if is_new_rebalance(
            before.rebalancing,
            current.rebalancing,
            members_changed,
            [before.generation, current.generation],
        ) {
            self.seen_at.push(at);
        }
    }

    pub(super) fn recent_count(&self) -> usize {
        self.seen_at.len()
    }
}
