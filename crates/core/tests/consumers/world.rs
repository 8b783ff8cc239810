//! Plays a story second by second: producers write, the topic is cleaned, consumers work, and the incident happens.

use fastrand::Rng;

use crate::consumer::{Cluster, Consumer};
use crate::coordinator::Coordinator;
use crate::log::{Fate, Log};
use crate::story::{Cleanup, Habit, Incident, Seconds, Story, Traffic};

/// Records a second in each partition.
const FULL_SPEED: usize = 40;
/// Producers start once the consumers have their partitions.
const TRAFFIC_STARTS_AT: Seconds = 5;

enum Process {
    Running(Consumer),
    Down { until: Seconds },
}

pub struct World {
    pub story: Story,
    pub now: Seconds,
    pub cluster: Cluster,
    /// When someone moved the commits forward.
    pub reset_at: Option<Seconds>,
    processes: Vec<Process>,
    rng: Rng,
}

impl World {
    pub fn new(story: Story, rng: Rng) -> Self {
        let cluster = Cluster {
            logs: Vec::from_iter((0..story.partitions).map(|_| Log::default())),
            group: Coordinator::new(story.partitions),
            bad_record: None,
        };
        let processes = Vec::from_iter((0..story.members).map(|_| Process::Down { until: 0 }));
        Self { story, now: -1, cluster, reset_at: None, processes, rng }
    }

    pub fn is_during_incident(&self) -> bool {
        (self.story.incident_at..self.story.repaired_at).contains(&self.now)
    }

    pub fn has_topic(&self) -> bool {
        self.story.incident != Incident::TopicDeleted || self.now < self.story.incident_at
    }

    pub fn tick(&mut self) {
        self.now += 1;
        self.cluster.group.expire_members(self.now);
        self.play_incident();
        if self.has_topic() {
            (0..self.story.partitions).for_each(|partition| self.produce(partition));
            self.run_consumers();
            (0..self.story.partitions).for_each(|partition| self.clean_up(partition));
        }
    }

    fn produce(&mut self, partition: usize) {
        let records = match self.story.traffic {
            _ if self.now < TRAFFIC_STARTS_AT => 0,
            Traffic::Steady { per_second } => per_second,
            Traffic::Sparse { one_in } => usize::from(self.rng.u32(..one_in) == 0),
            Traffic::Bursts { every, records } => records * usize::from(self.now % every == 0),
        };
        let is_aborted = self.story.is_transactional && self.rng.u8(..5) == 0;
        let log = &mut self.cluster.logs[partition];
        log.append(records, if is_aborted { Fate::Unreadable } else { Fate::Unread }, self.now);
        log.append(usize::from(self.story.is_transactional && records > 0), Fate::Unreadable, self.now);
    }

    fn run_consumers(&mut self) {
        let speed = match self.story.incident {
            Incident::Slow(every) if self.is_during_incident() => usize::from(self.now % every == 0),
            _ => FULL_SPEED,
        };
        let Self { story, cluster, rng, now, .. } = self;
        for (index, process) in self.processes.iter_mut().enumerate() {
            match process {
                Process::Running(consumer) => consumer.work(speed, story, cluster, rng, *now),
                Process::Down { until } if until <= now => {
                    *process = Process::Running(Consumer::start(index, story, cluster, *now))
                }
                Process::Down { .. } => {}
            }
        }
    }

    fn clean_up(&mut self, partition: usize) {
        let Self { now, story, .. } = *self;
        let commit = self.cluster.group.commits[partition].offset;
        let position = self.consumers().find_map(|(_, consumer)| consumer.positions[partition]);
        let log = &mut self.cluster.logs[partition];
        // Only a commit interval that Tidemark has seen tells a purge of read records from a loss.
        let is_habit_known = now > story.watch.starts_at + 3 * (story.habit.interval() + story.watch.refresh)
            && story.watch.downtime.is_none()
            && !matches!(story.habit, Habit::Transactions(_))
            && story.delay == 0;
        let new_start = match story.cleanup {
            Cleanup::Retention { age, check_every } if now % check_every == 0 => Some(log.offset_at(now - age)),
            Cleanup::OwnPurge { every } if now % every == 0 => commit.filter(|_| position.is_some()),
            Cleanup::PurgeToPosition { every } if now % every == 0 && is_habit_known => position,
            Cleanup::Compaction if now % 60 == 0 => {
                let old = log.offset_at(now - 120)..log.offset_at(now - 60);
                for offset in old.filter(|offset| offset % 3 != 0) {
                    log.change_fate(offset..offset + 1, Fate::Unread, Fate::Compacted);
                }
                None
            }
            _ => None,
        };
        log.start = log.start.max(new_start.unwrap_or(0));
    }

    fn consumers(&self) -> impl Iterator<Item = (usize, &Consumer)> {
        self.processes.iter().enumerate().filter_map(|(index, process)| match process {
            Process::Running(consumer) => Some((index, consumer)),
            Process::Down { .. } => None,
        })
    }

    fn stop(&mut self, index: usize, is_clean: bool, until: Seconds) {
        if let Process::Running(consumer) = std::mem::replace(&mut self.processes[index], Process::Down { until }) {
            consumer.exit(is_clean, &self.story, &mut self.cluster, self.now);
        }
    }

    /// Stops every consumer until the repair. Static members are removed from the group too, as an operator would do.
    fn stop_all(&mut self, is_clean: bool) {
        (0..self.story.members).for_each(|index| self.stop(index, is_clean, self.story.repaired_at));
        let identities = Vec::from_iter(self.cluster.group.members.iter().map(|member| member.identity.clone()));
        identities.iter().filter(|_| is_clean).for_each(|identity| self.cluster.group.leave(identity, true, self.now));
    }

    fn play_incident(&mut self) {
        let Self { now, story, .. } = *self;
        let elapsed = now - story.incident_at;
        let has_bad_record = matches!(
            story.incident,
            Incident::Hang { .. } | Incident::CrashLoop { .. } | Incident::UndecodableAssignment
        );
        self.cluster.bad_record =
            (has_bad_record && self.is_during_incident()).then(|| self.cluster.logs[0].offset_at(story.incident_at));
        if !self.is_during_incident() {
            return;
        }
        let stuck = self.consumers().find_map(|(index, consumer)| Some((index, consumer.stuck_since?)));
        match (story.incident, stuck) {
            (Incident::RollingRestart, _) if elapsed % 10 == 0 && ((elapsed / 10) as usize) < story.members => {
                let until = now + self.rng.i64(1..10);
                self.stop((elapsed / 10) as usize, true, until);
            }
            (Incident::Hang { is_replaced: true }, Some((index, _))) if elapsed == story.repaired_at - now => {
                self.stop(index, true, now + 1);
            }
            (Incident::Death { is_clean }, _) if elapsed == 0 => self.stop_all(is_clean),
            (Incident::CrashLoop { is_clean, down_for }, Some((index, since))) if now - since > down_for % 7 => {
                self.stop(index, is_clean, now + down_for);
            }
            (Incident::Reset { .. } | Incident::Deletion { .. }, _) if elapsed == 0 => self.stop_all(true),
            (Incident::Reset { after, percent }, _) if elapsed == after => self.reset(percent as usize),
            (Incident::Deletion { after, whole_group }, _) if elapsed == after => {
                self.cluster.group.delete_commits(whole_group, now);
            }
            (Incident::TopicDeleted, _) if elapsed == 0 => self.cluster.group.delete_commits(false, now),
            (Incident::RebalanceStorm, _) if elapsed % 25 == 0 => self.stop(0, true, now + 8),
            _ => {}
        }
    }

    fn reset(&mut self, percent: usize) {
        self.reset_at = Some(self.now);
        for (partition, log) in self.cluster.logs.iter_mut().enumerate() {
            let Some(from) = self.cluster.group.commits[partition].offset else { continue };
            let to = (from + (log.end() - from) * percent / 100).max(log.start);
            log.change_fate(from..to, Fate::Unread, Fate::Missed(self.now));
            self.cluster.group.commit(partition, to, self.now);
        }
    }
}
