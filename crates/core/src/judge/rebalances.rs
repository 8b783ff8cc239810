//! Counts a group's recent rebalances.

use serde::{Deserialize, Serialize};
use tidemark_types::{MINUTE, Millis};

use crate::Roster;

pub const WINDOW: Millis = 10 * MINUTE;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Glimpse {
    rebalancing: bool,
    members_digest: u32,
    generation: Option<i32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Rebalances {
    before: Option<Glimpse>,
    seen_at: Vec<Millis>,
}

/// A rebalance is seen while it lasts, or afterwards by what it changed.
pub fn began_rebalance(
    was_rebalancing: bool,
    is_rebalancing: bool,
    members_changed: bool,
    generations: [Option<i32>; 2],
) -> bool {
    let new_generation = matches!(generations, [Some(before), Some(now)] if before != now);
    !was_rebalancing && (is_rebalancing || members_changed || new_generation)
}

impl Rebalances {
    pub fn observe(&mut self, roster: &Roster, at: Millis) {
        self.seen_at.retain(|seen_at| at - seen_at < WINDOW);
        let Some(members) = &roster.members else { return };
        let mut digest = crc32fast::Hasher::new();
        members.iter().for_each(|member| digest.update(member.identity.member_id.as_bytes()));
        let now = Glimpse {
            rebalancing: roster.state.is_rebalancing(),
            members_digest: digest.finalize(),
            generation: roster.generation,
        };
        let Some(before) = self.before.replace(now).filter(|_| !members.is_empty()) else { return };
        let members_changed = before.members_digest != now.members_digest;
        if began_rebalance(before.rebalancing, now.rebalancing, members_changed, [before.generation, now.generation]) {
            self.seen_at.push(at);
        }
    }

    pub fn recent(&self) -> usize {
        self.seen_at.len()
    }
}
