//! The event loop: it delivers the messages between the replicas, the database and the receivers.

macro_rules! trace {
    ($world:expr, $($message:tt)*) => {
        if $world.is_traced {
            println!("{:>7} {}", $world.now - START, format_args!($($message)*));
        }
    };
}

mod network;
mod processes;

use std::collections::BTreeMap;

use fastrand::Rng;
use tidemark_core::alert_machine::{AlertMachine, Effect, Input, SendOutcome, SyncError, SyncRequest, SyncResponse};
use tidemark_core::alerts::AlertNotification;
use tidemark_core::leases::{ALERTS_LEASE, LeaseRequest, LeaseResponse};
use tidemark_types::{Cluster, Millis};

use crate::database::Database;
use crate::poller::Poller;
use crate::promises::{Check, Promises};
use crate::scenario::{FAULTS_END, FaultKind, HEALTH, POLL, START, Scenario};

const TICK: Millis = POLL / 4;
/// The time that the longest backoff needs.
const TIME_TO_SETTLE: Millis = 80 * POLL;

/// A replica's number, and how often it has been started. Messages to an earlier process are dropped.
type ProcessId = (usize, u32);

enum Event {
    Tick(usize),
    CheckPromises,
    PollEnds(ProcessId, usize),
    SilenceBegins(usize),
    /// A request reaches the database. Without a process, its sender has already been told of a timeout.
    LeaseRequest(Option<ProcessId>, u64, LeaseRequest),
    SyncRequest(ProcessId, u64, SyncRequest),
    Notification(ProcessId, u64, usize, AlertNotification),
    Answer(ProcessId, Answer),
}

#[derive(Clone)]
enum Answer {
    Lease(u64, LeaseResponse),
    Sync(u64, Result<SyncResponse, SyncError>),
    Sent(u64, SendOutcome),
}

struct Process {
    machine: AlertMachine,
    pollers: Vec<Poller>,
    health: Vec<Cluster>,
    is_stopping: bool,
    /// The losses that it has seen in stored polls: a group and the time.
    losses: Vec<(usize, Millis)>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Totals {
    pub steps: u64,
    pub notifications: u64,
    pub updates: u64,
    pub takeovers: u64,
}

impl Totals {
    pub fn add(&mut self, other: &Totals) {
        self.steps += other.steps;
        self.notifications += other.notifications;
        self.updates += other.updates;
        self.takeovers += other.takeovers;
    }
}

pub struct World {
    random: Rng,
    scenario: Scenario,
    now: Millis,
    /// By time, and then in the order in which they were scheduled.
    events: BTreeMap<(Millis, u64), Box<Event>>,
    event_count: u64,
    database: Database,
    processes: Vec<Option<Process>>,
    starts: Vec<u32>,
    promises: Promises,
    totals: Totals,
    is_traced: bool,
}

impl World {
    pub fn new(seed: u64, is_traced: bool) -> Self {
        let mut random = Rng::with_seed(seed);
        let scenario = Scenario::new(&mut random);
        let mut promises = Promises::default();
        promises.silence_stored_at = vec![None; scenario.silences.len()];
        Self {
            random,
            now: START,
            events: BTreeMap::new(),
            event_count: 0,
            database: Database::new(scenario.clusters),
            processes: (0..scenario.replicas).map(|_| None).collect(),
            starts: vec![0; scenario.replicas],
            scenario,
            promises,
            totals: Totals::default(),
            is_traced,
        }
    }

    pub fn run(mut self) -> Result<Totals, String> {
        trace!(self, "{:?}", self.scenario);
        for replica in 0..self.scenario.replicas {
            let delay = self.random.i64(0..TICK);
            self.schedule(delay, Event::Tick(replica));
        }
        for silence in 0..self.scenario.silences.len() {
            self.schedule(self.scenario.silences[silence].period.start - START, Event::SilenceBegins(silence));
        }
        self.schedule(POLL, Event::CheckPromises);
        while let Some(((at, _), event)) = self.events.pop_first() {
            self.now = at;
            self.handle(*event).map_err(|broken| format!("at {} ms, {broken}", at - START))?;
        }
        self.totals.takeovers = self.database.epoch(ALERTS_LEASE).saturating_sub(1) as u64;
        Ok(self.totals)
    }

    fn schedule(&mut self, delay: Millis, event: Event) {
        self.event_count += 1;
        self.events.insert((self.now + delay, self.event_count), Box::new(event));
    }

    fn handle(&mut self, event: Event) -> Check {
        match event {
            Event::Tick(replica) => self.tick(replica),
            Event::CheckPromises => self.check_promises(),
            Event::PollEnds(process, cluster) if self.is_running(process) => self.end_poll(process.0, cluster),
            Event::SilenceBegins(silence) => self.begin_silence(silence),
            Event::LeaseRequest(process, id, request) => self.run_lease_request(process, id, &request),
            // The transaction of a process that has died is rolled back.
            Event::SyncRequest(process, id, request) if self.is_running(process) => {
                self.run_sync(process, id, request);
                Ok(())
            }
            Event::Notification(process, id, receiver, notification) => {
                self.receive(process, id, receiver, &notification)
            }
            Event::Answer(process, answer) if self.is_running(process) => {
                let input = match answer {
                    Answer::Lease(id, response) => Input::LeaseAnswered(id, response),
                    Answer::Sync(id, outcome) => Input::Synced(id, outcome),
                    Answer::Sent(id, outcome) => Input::Sent(id, outcome),
                };
                self.step(process.0, input)
            }
            _ => Ok(()),
        }
    }

    fn is_running(&self, (replica, start): ProcessId) -> bool {
        self.processes[replica].is_some() && self.starts[replica] == start
    }

    fn process(&mut self, replica: usize) -> &mut Process {
        self.processes[replica].as_mut().unwrap()
    }

    fn can_reach_database(&self, replica: usize) -> bool {
        !self.scenario.is_on(FaultKind::NoDatabase(replica), self.now)
    }

    fn step(&mut self, replica: usize, input: Input<'_>) -> Check {
        let now = self.now;
        let effects = self.process(replica).machine.step(input, now);
        self.perform_all(replica, effects)
    }

    fn perform_all(&mut self, replica: usize, effects: Vec<Effect>) -> Check {
        self.totals.steps += 1;
        effects.into_iter().try_for_each(|effect| self.perform(replica, effect))
    }

    /// After the faults, each incident ends once it is told, and the run ends once all is resolved.
    fn check_promises(&mut self) -> Check {
        self.promises.check_told(&self.scenario, self.now)?;
        self.schedule(POLL, Event::CheckPromises);
        if self.now < FAULTS_END {
            return Ok(());
        }
        for incident in self.scenario.incidents.iter_mut().filter(|incident| incident.period.end == Millis::MAX) {
            let last_status = incident.status_at(Millis::MAX);
            if self.now > FAULTS_END + TIME_TO_SETTLE
                || (0..HEALTH).all(|receiver| self.promises.knows(receiver, incident, last_status))
            {
                incident.period.end = self.now.max(incident.period.start + 1);
            }
        }
        let leader = self.processes.iter().flatten().find(|process| process.machine.is_leader());
        let is_late = self.now > FAULTS_END + 2 * TIME_TO_SETTLE;
        let is_quiet = self.scenario.incidents.iter().all(|incident| incident.period.end < self.now)
            && self.database.records.alerts.is_empty();
        if !is_late && !is_quiet {
            return Ok(());
        }
        let Some(leader) = leader else {
            return if is_late { Err("promise 1 is broken: there is no leader".to_owned()) } else { Ok(()) };
        };
        let outcome = self
            .promises
            .check_all_resolved(&self.scenario)
            .and(self.promises.check_losses_told(&self.scenario, &leader.losses));
        if outcome.is_ok() && is_quiet {
            self.events.clear();
            return Ok(());
        }
        if is_late { outcome.and(Err("promise 3 is broken: an alert never ends".to_owned())) } else { Ok(()) }
    }
}
