//! Turns KafkaOffsetMonitor's rows into judged polls.
//!
//! It read one group after another, so each group has its own times and its own ends. Groups that agree in both
//! form a cohort, and are stored together as a cluster's groups are.

mod cohort;
mod observe;
mod window;

use std::collections::{BTreeMap, HashMap};

use tidemark_types::{Millis, Name, SECOND};

pub use self::cohort::Cohort;
pub use self::observe::NO_OWNER;
use self::window::Pass;
pub use self::window::{Reading, Window};
use crate::{ClusterFacts, Judge, Observation, Rules, Snapshot, stale_after};

/// What is remembered from one window to the next.
pub struct Importer {
    rules: Rules,
    groups: HashMap<Name, Memory>,
    /// The most that any group has read.
    partitions: HashMap<Name, usize>,
}

#[derive(Default)]
struct Memory {
    judge: Judge,
    last_at: Option<Millis>,
    refresh: Option<Millis>,
}

/// One group's passes that are still to be stored.
struct Member {
    name: Name,
    refresh: Millis,
    passes: Vec<Pass>,
}

impl Importer {
    pub fn new(rules: Rules) -> Self {
        Self { rules, groups: HashMap::new(), partitions: HashMap::new() }
    }

    /// Leaves out the passes that `is_stored` knows, by group and time.
    pub fn sort(&mut self, window: Window, is_stored: impl Fn(&str, Millis) -> bool) -> Vec<Cohort> {
        // Groups that were silent for a whole window are forgotten, so that memory follows the present.
        self.groups.retain(|name, _| window.groups.contains_key(name));
        let members = window.groups.into_iter().map(|(name, mut passes)| {
            passes.iter().flat_map(|pass| &pass.readings).for_each(|reading| self.note_partition(reading));
            let refresh = self.groups.entry(name.clone()).or_default().link(&mut passes);
            passes.retain(|pass| !is_stored(&name, pass.at));
            Member { name, refresh, passes }
        });
        cohort::form(members.filter(|member| !member.passes.is_empty()))
    }

    fn note_partition(&mut self, reading: &Reading) {
        let count = self.partitions.entry(reading.topic.clone()).or_default();
        *count = (reading.partition as usize + 1).max(*count);
    }

    /// Each poll, with the time of the one before unless there was a break.
    pub fn polls<'a>(&'a mut self, cohort: &'a Cohort) -> impl Iterator<Item = (Snapshot, Option<Millis>)> + 'a {
        let kinds: Vec<_> = cohort.0.iter().map(|member| observe::kind_of(&member.passes)).collect();
        let times =
            cohort.0.first().into_iter().flat_map(|first| first.passes.iter().map(|pass| (pass, first.refresh)));
        times.enumerate().map(move |(index, (pass, refresh_ms))| {
            let blank = Observation {
                at: pass.at,
                cluster: ClusterFacts { refresh_ms, ..ClusterFacts::default() },
                ..Observation::default()
            };
            let readings = cohort.0.iter().flat_map(|member| &member.passes[index].readings);
            let (topics, mut whole) = (observe::topics(readings, &self.partitions), Snapshot::default());
            whole.observation = blank.clone();
            for (Member { name, passes, .. }, kind) in cohort.0.iter().zip(&kinds) {
                let reading = observe::group(&passes[index].readings, *kind);
                let own = reading.topics.keys().filter_map(|topic| Some((topic.clone(), topics.get(topic)?.clone())));
                let alone = Observation {
                    topics: own.collect(),
                    groups: BTreeMap::from([(name.clone(), reading)]),
                    ..blank.clone()
                };
                let judged = self.groups.entry(name.clone()).or_default().judge.step(alone, &self.rules, None);
                whole.observation.groups.extend(judged.observation.groups);
                whole.groups.extend(judged.groups);
            }
            whole.observation.topics = topics;
            (whole, pass.follows)
        })
    }
}

impl Memory {
    /// Says of each pass which it follows, and returns the usual time between them, which the file does not hold.
    fn link(&mut self, passes: &mut [Pass]) -> Millis {
        let mut gaps: Vec<_> = passes.windows(2).map(|pair| pair[1].at - pair[0].at).collect();
        gaps.sort_unstable();
        let since_last = || Some(passes.first()?.at - self.last_at?);
        let usual = gaps.get(gaps.len().saturating_sub(1) / 2).copied().or(self.refresh).or_else(since_last);
        self.refresh = usual.map(|usual| ((usual + SECOND / 2) / SECOND * SECOND).max(SECOND));
        let refresh = self.refresh.unwrap_or(10 * SECOND);
        for pass in passes {
            pass.follows = self.last_at.replace(pass.at).filter(|last| pass.at - last <= stale_after(refresh, 0));
        }
        refresh
    }
}
