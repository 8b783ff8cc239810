//! What happens in one run: the replicas, the trouble of the groups, the silences and the faults.

use std::ops::Range;

use fastrand::Rng;
use tidemark_types::{Millis, SECOND, Status};

pub const POLL: Millis = 10 * SECOND;
pub const START: Millis = 1_000_000 * SECOND;
/// Every fault has ended by this time.
pub const FAULTS_END: Millis = START + 20 * POLL;
/// The first two get the groups' alerts, and the last gets the health alerts.
pub const RECEIVERS: [&str; 3] = ["pager", "alertmanager", "health"];
pub const ALERTMANAGER: usize = 1;
pub const HEALTH: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FaultKind {
    /// The process is killed, and a new one starts when the fault ends.
    Crash(usize),
    /// As `Crash`, but the process finishes its sends and releases its leases.
    Restart(usize),
    NoDatabase(usize),
    /// Polls fail, at once or after hanging.
    NoKafka {
        replica: usize,
        hangs: bool,
    },
    /// Messages to and from the database are dropped or much delayed.
    LossyNetwork,
    /// The receiver answers 500.
    ReceiverDown(usize),
    /// The receiver answers 400.
    ReceiverRefuses(usize),
    /// The receiver answers 400 for notifications about the first group only.
    ReceiverRefusesOne(usize),
    /// The receiver takes the notification, and answers after the timeout.
    ReceiverSlow(usize),
}

impl FaultKind {
    pub fn receiver(self) -> Option<usize> {
        use FaultKind::*;
        match self {
            ReceiverDown(receiver)
            | ReceiverRefuses(receiver)
            | ReceiverRefusesOne(receiver)
            | ReceiverSlow(receiver) => Some(receiver),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub kind: FaultKind,
    pub period: Range<Millis>,
}

/// One unbroken spell of trouble of one group.
#[derive(Clone, Debug)]
pub struct Incident {
    pub group: usize,
    /// An incident that outlasts the faults has no end until the run gives it one.
    pub period: Range<Millis>,
    /// The status from each time on.
    pub phases: Vec<(Millis, Status)>,
    /// The group has another partition, which cannot be read.
    pub has_unknown_partition: bool,
    /// The group cannot be read at all.
    pub unreadable: Range<Millis>,
}

#[derive(Clone, Debug)]
pub struct PlannedSilence {
    pub group: usize,
    pub period: Range<Millis>,
}

#[derive(Debug)]
pub struct Scenario {
    /// Without a shared database there is one replica.
    pub is_shared: bool,
    pub replicas: usize,
    /// Group `n` is in cluster `n % clusters`.
    pub clusters: usize,
    pub groups: usize,
    pub incidents: Vec<Incident>,
    pub silences: Vec<PlannedSilence>,
    pub faults: Vec<Fault>,
    /// A console consumer's group exists during this time.
    pub brief_group: Range<Millis>,
    /// After its first restart, the process has a filter that leaves out one healthy group.
    pub narrows_filter: bool,
    /// Alertmanager ignores the first resolution of each alert, as it does when our clock is ahead of its own.
    pub alertmanager_misses_resolution: bool,
}

fn random_period(random: &mut Rng, max_polls: Millis) -> Range<Millis> {
    let start = random.i64(START..FAULTS_END - POLL);
    start..(start + random.i64(SECOND..max_polls * POLL)).min(FAULTS_END)
}

impl Scenario {
    pub fn new(random: &mut Rng) -> Self {
        let is_shared = random.u8(0..4) > 0;
        let mut scenario = Self {
            is_shared,
            replicas: if is_shared { [1, 2, 2, 2, 3][random.usize(0..5)] } else { 1 },
            clusters: if random.u8(0..4) == 0 { 2 } else { 1 },
            groups: if random.u8(0..10) == 0 { 6 } else { random.usize(1..=2) },
            incidents: Vec::new(),
            silences: Vec::new(),
            faults: Vec::new(),
            brief_group: if random.u8(0..4) == 0 { random_period(random, 3) } else { 0..0 },
            narrows_filter: !is_shared && random.bool(),
            alertmanager_misses_resolution: random.u8(0..4) == 0,
        };
        scenario.add_incidents(random);
        scenario.add_silences(random);
        (0..random.usize(0..=4)).for_each(|_| scenario.add_fault(random));
        // The age of a group is unknown to a process whose first poll has it, so that group may vanish with an alert.
        let Range { start, end } = scenario.brief_group;
        if start < START + 3 * POLL || scenario.has_fault(START..end + 3 * POLL, |kind| kind.receiver().is_none()) {
            scenario.brief_group = 0..0;
        }
        scenario
    }

    /// Six groups get into trouble together, which makes a digest.
    fn add_incidents(&mut self, random: &mut Rng) {
        let common_start = (self.groups == 6).then(|| random.i64(START..START + 8 * POLL));
        for group in 0..self.groups {
            let mut start = common_start.unwrap_or_else(|| random.i64(START..START + 12 * POLL)) + random.i64(0..POLL);
            while start < FAULTS_END {
                let incident = new_incident(group, start, random);
                start = incident.period.end.saturating_add(random.i64(POLL..12 * POLL));
                self.incidents.push(incident);
            }
        }
    }

    /// Half of the silences end just after their group recovers, as those of a deploy do.
    fn add_silences(&mut self, random: &mut Rng) {
        for incident in &self.incidents {
            let period = match random.u8(0..8) {
                0 => random_period(random, 10),
                1 if incident.period.end < FAULTS_END => {
                    incident.period.start.max(START)..incident.period.end + random.i64(0..3 * POLL)
                }
                _ => continue,
            };
            self.silences.push(PlannedSilence { group: incident.group, period });
        }
    }

    fn add_fault(&mut self, random: &mut Rng) {
        let replica = random.usize(0..self.replicas);
        let receiver = random.usize(0..RECEIVERS.len());
        let hangs = random.bool();
        let mut period = random_period(random, 14);
        let kinds = match random.u8(0..14) {
            0 => vec![FaultKind::Crash(replica)],
            1 => vec![FaultKind::Restart(replica)],
            2 => vec![FaultKind::NoDatabase(replica)],
            3 => (0..self.replicas).map(FaultKind::NoDatabase).collect(),
            4 => vec![FaultKind::NoKafka { replica, hangs }],
            5 => (0..self.replicas).map(|replica| FaultKind::NoKafka { replica, hangs }).collect(),
            6 => vec![FaultKind::LossyNetwork],
            7 => vec![FaultKind::ReceiverDown(receiver)],
            8 => (0..RECEIVERS.len()).map(FaultKind::ReceiverDown).collect(),
            9 => vec![FaultKind::ReceiverRefuses(receiver)],
            10 => vec![FaultKind::ReceiverRefusesOne(receiver)],
            11 => vec![FaultKind::ReceiverSlow(receiver)],
            // One replica runs alone and loses the database, and then the others start.
            12 if self.replicas > 1 => {
                period.start = period.start.max(START + 2 * POLL).min(period.end - 1);
                let others = (1..self.replicas)
                    .map(|other| Fault { kind: FaultKind::Crash(other), period: START..period.start + POLL });
                self.faults.extend(others);
                vec![FaultKind::NoDatabase(0)]
            }
            _ => vec![FaultKind::Crash(replica)],
        };
        // A process with an exclusive database sends what it cannot save, so it promises nothing if it then stops.
        let stops = |kind: &FaultKind| matches!(kind, FaultKind::Crash(_) | FaultKind::Restart(_));
        let blocks_saves = |kind: &FaultKind| matches!(kind, FaultKind::NoDatabase(_) | FaultKind::LossyNetwork);
        let all_kinds = || self.faults.iter().map(|fault| &fault.kind).chain(&kinds);
        if self.is_shared || !(all_kinds().any(stops) && all_kinds().any(blocks_saves)) {
            self.faults.extend(kinds.into_iter().map(|kind| Fault { kind, period: period.clone() }));
        }
    }

    /// Whether a matching fault is on at some time in `period`.
    pub fn has_fault(&self, period: Range<Millis>, matches: impl Fn(FaultKind) -> bool) -> bool {
        self.faults
            .iter()
            .any(|fault| fault.period.start < period.end && period.start < fault.period.end && matches(fault.kind))
    }

    pub fn is_on(&self, kind: FaultKind, now: Millis) -> bool {
        self.has_fault(now..now + 1, |other| other == kind)
    }

    pub fn incident_at(&self, group: usize, at: Millis) -> Option<usize> {
        self.incidents.iter().position(|incident| incident.group == group && incident.period.contains(&at))
    }
}

fn new_incident(group: usize, start: Millis, random: &mut Rng) -> Incident {
    let polls = |random: &mut Rng, max: Millis| random.i64(POLL + SECOND..max * POLL);
    let (phases, end) = match random.u8(0..6) {
        0 => (vec![(start, Status::LosingData)], start + polls(random, 2)),
        1 => {
            let loss = start + polls(random, 8);
            let loss_end = loss + polls(random, 2);
            (
                vec![(start, Status::Stalled), (loss, Status::LosingData), (loss_end, Status::Stalled)],
                loss_end + random.i64(0..3 * POLL),
            )
        }
        2 => (vec![(start, Status::Behind), (start + polls(random, 8), Status::Stalled)], start + polls(random, 24)),
        _ => (vec![(start, Status::Stalled)], start + polls(random, 20)),
    };
    let unreadable_from = start + polls(random, 8);
    Incident {
        group,
        period: start..if end > FAULTS_END { Millis::MAX } else { end },
        phases,
        has_unknown_partition: random.u8(0..6) == 0,
        unreadable: if random.u8(0..6) == 0 {
            unreadable_from..(unreadable_from + polls(random, 6)).min(FAULTS_END)
        } else {
            0..0
        },
    }
}

impl Incident {
    pub fn status_at(&self, at: Millis) -> Status {
        self.phases.iter().rfind(|(from, _)| *from <= at).map_or(Status::Ok, |(_, status)| *status)
    }
}
