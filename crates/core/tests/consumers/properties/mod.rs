//! Compares each poll's verdicts with the truth. The numbers are those of the properties in `docs/contributing.md`.

mod losses;
mod reasons;
mod statuses;

use std::collections::BTreeMap;

use tidemark_types::{Group, Partition};

use self::losses::Losses;
use self::statuses::Statuses;
use crate::log::Entry;
use crate::monitor::Poll;
use crate::story::Incident;
use crate::world::World;

/// How often each check had something to check. A check that never does is of no use.
#[derive(Debug, Default)]
pub struct Counts(BTreeMap<&'static str, u64>);

impl Counts {
    fn count(&mut self, what: &'static str, times: usize) {
        *self.0.entry(what).or_default() += times as u64;
    }

    pub fn add(&mut self, other: &Counts) {
        other.0.iter().for_each(|(what, times)| self.count(what, *times as usize));
    }

    pub fn has_every_kind(&self) -> bool {
        let mut kinds = [statuses::COUNTED, losses::COUNTED]
            .into_iter()
            .flatten()
            .chain(reasons::CLAIMS.iter().map(|(text, _)| text));
        kinds.all(|kind| self.0.get(kind) > Some(&0))
    }
}

#[derive(Default)]
pub struct Checker {
    statuses: Statuses,
    losses: Losses,
    pub counts: Counts,
    previous: Option<Group>,
}

impl Checker {
    /// Markers and aborted records that expire before a probe has read them look like lost records.
    pub fn is_beyond_stated_limits(&mut self, world: &World, poll: &Poll) -> bool {
        let is_unprobed = |partition: &Partition| {
            let expired = partition
                .committed
                .zip(partition.start)
                .map_or(0..0, |(commit, start)| commit as usize..start as usize);
            let entries = world.cluster.logs[partition.partition as usize].entries.get(expired).unwrap_or_default();
            let stood_since =
                poll.watching_since.max(world.cluster.group.commits[partition.partition as usize].changed_at);
            let had_no_time = world.now - stood_since < 4 * world.story.watch.refresh;
            let had_no_leader = world.story.incident == Incident::LeaderlessPartition;
            partition.expired > Some(0) && (had_no_time || had_no_leader) && !entries.iter().any(Entry::is_readable)
        };
        let is_beyond = poll.group.iter().flat_map(|group| &group.partitions).any(is_unprobed);
        self.counts.count("stories in which markers expired before any probe", usize::from(is_beyond));
        is_beyond
    }

    pub fn check_poll(&mut self, world: &World, poll: &Poll) -> Result<(), String> {
        self.losses.check_poll(world, poll, &mut self.counts)?;
        let Some(group) = &poll.group else { return Ok(()) };
        self.statuses.check_poll(world, group, &mut self.counts)?;
        let previous = self.previous.replace(group.clone());
        reasons::check(world, group, previous.as_ref().unwrap_or(group), &mut self.counts)
    }

    pub fn finish(mut self, world: &World) -> Result<Counts, String> {
        self.losses.check_all_reported(world, &mut self.counts)?;
        Ok(self.counts)
    }
}

fn ensure(holds: bool, describe: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(describe()) }
}
