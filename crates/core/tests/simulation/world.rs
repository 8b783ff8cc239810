//! The event loop: it delivers the messages between the replicas, the database and the receivers.

use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;
use tidemark_core::alert_machine::{
    AlertMachine, AlertSettings, ClusterSpec, Effect, Input, SendFailure, SendOutcome, SyncError, SyncRequest,
    SyncResponse,
};
use tidemark_core::alerts::{AlertNotification, Policy};
use tidemark_core::leases::{ALERTS_LEASE, LeaseRequest, LeaseResponse, Sharing, lease_duration};
use tidemark_core::{Filter, Snapshot};
use tidemark_types::{Cluster, Delivery, Millis, Name, SECOND, Silence, SilenceScope, Status};

use crate::database::{Database, lease_id};
use crate::kafka::{self, CLUSTER_NAMES, GROUP_NAMES, group_number};
use crate::poller::{Poller, new_health, set_last_poll, update_staleness};
use crate::promises::{Check, Promises};
use crate::receivers::{self, SEND_TIMEOUT};
use crate::scenario::{FAULTS_END, FaultKind, HEALTH, POLL, RECEIVERS, START, Scenario};

const TICK: Millis = POLL / 4;
const SYNC_TIMEOUT: Millis = 30 * SECOND;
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

macro_rules! trace {
    ($world:expr, $($message:tt)*) => {
        if $world.is_traced {
            println!("{:>7} {}", $world.now - START, format_args!($($message)*));
        }
    };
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

    fn is_filter_narrow(&self, replica: usize) -> bool {
        self.scenario.narrows_filter && self.starts[replica] > 1
    }

    fn start_process(&mut self, replica: usize) {
        trace!(self, "replica {replica} starts");
        self.starts[replica] += 1;
        let names = |range: std::ops::Range<usize>| RECEIVERS[range].iter().map(|name| Name::from(*name)).collect();
        let policy = Policy {
            default_receivers: names(0..HEALTH),
            health_receivers: names(HEALTH..RECEIVERS.len()),
            ..Policy::default()
        };
        let settings =
            AlertSettings { policy: Arc::new(policy), receivers: receivers::specs(), heartbeat_every: Some(POLL) };
        let groups = if self.is_filter_narrow(replica) { NARROW_FILTER.with(Filter::clone) } else { Filter::default() };
        let spec = |cluster: usize| ClusterSpec {
            name: CLUSTER_NAMES[cluster].into(),
            lease_id: lease_id(cluster),
            refresh: POLL,
            groups: groups.clone(),
            topics: Filter::default(),
        };
        let sharing = if self.scenario.is_shared {
            Sharing::Shared { lease_duration: lease_duration(POLL) }
        } else {
            self.database.leases.iter_mut().for_each(|lease| lease.epoch += 1);
            Sharing::Exclusive(self.database.leases.iter().map(|lease| (lease.id, lease.epoch)).collect())
        };
        let specs = (0..self.scenario.clusters).map(spec).collect();
        let mut machine =
            AlertMachine::new(replica.to_string().into(), specs, settings, &sharing, self.random.u64(..), self.now);
        let stored = &self.database.clusters;
        for (cluster, snapshot) in
            stored.iter().enumerate().filter_map(|(cluster, stored)| Some((cluster, stored.polls.last()?)))
        {
            machine.remember_last_snapshot(cluster, snapshot);
        }
        let health = stored.iter().enumerate().map(|(cluster, stored)| new_health(cluster, stored)).collect();
        let pollers = stored.iter().map(Poller::new).collect();
        self.processes[replica] = Some(Process { machine, pollers, health, is_stopping: false, losses: Vec::new() });
    }

    /// Starts, stops or kills the replica's process as the faults say. Returns whether it is running.
    fn follow_faults(&mut self, replica: usize) -> Result<bool, String> {
        let since_last_tick = self.now - TICK..self.now + 1;
        let is_killed = self.scenario.has_fault(since_last_tick.clone(), |kind| kind == FaultKind::Crash(replica));
        let must_stop = self.scenario.has_fault(since_last_tick, |kind| kind == FaultKind::Restart(replica));
        let has_database = self.can_reach_database(replica);
        match &mut self.processes[replica] {
            // Tidemark does not start without its database.
            None if is_killed || must_stop || !has_database => {}
            None => self.start_process(replica),
            Some(process) if is_killed || (process.is_stopping && process.machine.is_idle()) => {
                let resignation = LeaseRequest::Unregister(process.machine.leases().replica_id());
                if !is_killed && has_database {
                    self.database.run_lease_request(&resignation, self.now);
                }
                trace!(self, "replica {replica} stops");
                self.processes[replica] = None;
            }
            Some(process) if must_stop && !process.is_stopping => {
                process.is_stopping = true;
                self.step(replica, Input::Stop)?;
            }
            Some(_) => {}
        }
        Ok(self.processes[replica].is_some())
    }

    fn tick(&mut self, replica: usize) -> Check {
        self.schedule(TICK, Event::Tick(replica));
        if !self.follow_faults(replica)? {
            return Ok(());
        }
        for cluster in 0..self.scenario.clusters {
            self.run_poller(replica, cluster)?;
        }
        let now = self.now;
        let mut clusters = std::mem::take(&mut self.process(replica).health);
        clusters.iter_mut().for_each(|health| update_staleness(health, now));
        if clusters.iter().any(|health| health.stale) && !self.process(replica).is_stopping {
            Promises::check_stale(&self.scenario, replica, now)?;
        }
        let process = self.process(replica);
        let effects = process.machine.step(Input::Tick { clusters: &clusters, is_crash_looping: false }, now);
        process.health = clusters;
        self.perform_all(replica, effects)
    }

    fn run_poller(&mut self, replica: usize, cluster: usize) -> Check {
        let now = self.now;
        let stored = self.can_reach_database(replica).then_some(&self.database.clusters[cluster]);
        let process = self.processes[replica].as_mut().unwrap();
        if process.pollers[cluster].is_polling || process.is_stopping || !process.machine.has_loaded() {
            return Ok(());
        }
        let status = process.machine.leases().status(lease_id(cluster));
        for snapshot in process.pollers[cluster].follow_lease(status, stored, &mut process.health[cluster], now) {
            self.publish(replica, cluster, &snapshot, false, true)?;
        }
        let process = self.process(replica);
        update_staleness(&mut process.health[cluster], now);
        let is_unreachable = process.machine.leases().is_database_unreachable();
        if process.pollers[cluster].begin_poll(status, is_unreachable, &process.health[cluster], now) {
            let hangs = self.scenario.is_on(FaultKind::NoKafka { replica, hangs: true }, now);
            let duration = if hangs { self.random.i64(POLL..2 * POLL) } else { self.random.i64(10..SECOND) };
            self.schedule(duration, Event::PollEnds((replica, self.starts[replica]), cluster));
        }
        Ok(())
    }

    fn end_poll(&mut self, replica: usize, cluster: usize) -> Check {
        let now = self.now;
        let has_failed = self.scenario.has_fault(
            now - SECOND..now,
            |kind| matches!(kind, FaultKind::NoKafka { replica: other, .. } if other == replica),
        );
        let snapshot = (!has_failed).then(|| kafka::poll(&self.scenario, cluster, self.is_filter_narrow(replica), now));
        let epoch = self.database.epoch(lease_id(cluster));
        let may_write = self.can_reach_database(replica) && self.process(replica).pollers[cluster].epoch == Some(epoch);
        let process = self.processes[replica].as_mut().unwrap();
        process.pollers[cluster].is_polling = false;
        if process.is_stopping {
            return Ok(());
        }
        let is_saved =
            process.pollers[cluster].save(snapshot.clone(), may_write.then_some(&mut self.database.clusters[cluster]));
        set_last_poll(&mut process.health[cluster], has_failed, now);
        trace!(self, "replica {replica} polls cluster {cluster}; failed: {has_failed}, saved: {is_saved}");
        snapshot.map_or(Ok(()), |snapshot| self.publish(replica, cluster, &snapshot, true, is_saved))
    }

    fn publish(
        &mut self,
        replica: usize,
        cluster: usize,
        snapshot: &Arc<Snapshot>,
        is_own: bool,
        is_saved: bool,
    ) -> Check {
        let at = snapshot.observation.at;
        let process = self.process(replica);
        let previous_at = process.health[cluster].as_of.replace(at);
        process.health[cluster].saved = is_saved;
        let losing = snapshot.groups.iter().filter(|(_, group)| is_saved && group.summary.status == Status::LosingData);
        process.losses.extend(losing.map(|(name, _)| (group_number(name), at)));
        self.step(replica, Input::Polled { cluster, snapshot, events: &[], previous_at, is_own })
    }

    /// A user sets the silence on any replica that works.
    fn begin_silence(&mut self, number: usize) -> Check {
        let planned = &self.scenario.silences[number];
        let silence = Silence {
            id: number.to_string().into(),
            scope: SilenceScope { group: Some(GROUP_NAMES[planned.group].to_owned()), ..SilenceScope::default() },
            comment: String::new(),
            created_at: self.now,
            created_by: Name::default(),
            expires_at: planned.period.end,
            warning: None,
        };
        let running: Vec<_> =
            (0..self.scenario.replicas).filter(|replica| self.processes[*replica].is_some()).collect();
        self.random.choice(running).map_or(Ok(()), |replica| self.step(replica, Input::Silence(silence)))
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

    fn perform(&mut self, replica: usize, effect: Effect) -> Check {
        let process = (replica, self.starts[replica]);
        match effect {
            Effect::Lease(id, request) => match self.transit_time(replica) {
                Some(delay) => self.schedule(delay, Event::LeaseRequest(Some(process), id, request)),
                None => self.lose_lease_request(process, id, request),
            },
            Effect::Sync(id, request) => match self.transit_time(replica) {
                Some(delay) => self.schedule(delay, Event::SyncRequest(process, id, request)),
                None => self.fail_sync(process, id),
            },
            Effect::Send { id, receiver, notification, .. } => {
                let receiver = RECEIVERS.iter().position(|name| **name == *receiver).unwrap();
                let health = &self.processes[replica].as_ref().unwrap().health;
                let last_poll = |group: usize| health[group % health.len()].as_of.unwrap_or(0);
                trace!(self, "replica {replica} sends {} {}", RECEIVERS[receiver], describe(&notification));
                self.promises.check_send(&self.scenario, receiver, &notification, last_poll, self.now)?;
                let delay = self.random.i64(1..SECOND);
                self.schedule(delay, Event::Notification(process, id, receiver, notification));
            }
            Effect::Heartbeat => self.promises.check_heartbeat(&self.scenario, replica, self.now)?,
            Effect::Log(line) => trace!(self, "replica {replica}: {line:?}"),
        }
        Ok(())
    }

    /// How long a message to or from the database takes. `None` if it is dropped.
    fn transit_time(&mut self, replica: usize) -> Option<Millis> {
        let is_lossy = self.scenario.is_on(FaultKind::LossyNetwork, self.now);
        let is_dropped = !self.can_reach_database(replica) || (is_lossy && self.random.u8(0..5) == 0);
        (!is_dropped).then(|| self.random.i64(1..if is_lossy { 2 * SECOND } else { 50 }))
    }

    /// A statement can still run after its sender has timed out.
    fn lose_lease_request(&mut self, process: ProcessId, id: u64, request: LeaseRequest) {
        if self.can_reach_database(process.0) && self.random.bool() {
            let delay = self.random.i64(0..2 * POLL);
            self.schedule(delay, Event::LeaseRequest(None, id, request));
        }
        self.fail_lease_request(process, id);
    }

    fn fail_lease_request(&mut self, process: ProcessId, id: u64) {
        let delay = self.random.i64(1..lease_duration(POLL) / 3);
        self.answer(process, delay, Answer::Lease(id, LeaseResponse::Failed("timeout".to_owned())));
    }

    fn fail_sync(&mut self, process: ProcessId, id: u64) {
        let longest = if self.random.u8(0..4) == 0 { SYNC_TIMEOUT } else { SECOND };
        let delay = self.random.i64(1..longest);
        self.answer(process, delay, Answer::Sync(id, Err(SyncError::Failed("timeout".to_owned()))));
    }

    /// Some answers are delivered a second time, later.
    fn answer(&mut self, process: ProcessId, delay: Millis, answer: Answer) {
        if self.random.u8(0..32) == 0 {
            let later = delay + self.random.i64(1..2 * POLL);
            self.schedule(later, Event::Answer(process, answer.clone()));
        }
        self.schedule(delay, Event::Answer(process, answer));
    }

    fn run_lease_request(&mut self, process: Option<ProcessId>, id: u64, request: &LeaseRequest) -> Check {
        let cluster_epochs = |database: &Database| database.leases[1..].iter().map(|lease| lease.epoch).sum::<i64>();
        let before = cluster_epochs(&self.database);
        let response = self.database.run_lease_request(request, self.now);
        if cluster_epochs(&self.database) != before {
            trace!(self, "replica {process:?} takes a lease: {:?}", self.database.leases);
            Promises::check_lease_taken(&self.scenario, self.now)?;
        }
        let Some(process) = process else { return Ok(()) };
        match self.transit_time(process.0) {
            Some(delay) => self.answer(process, delay, Answer::Lease(id, response)),
            None => self.fail_lease_request(process, id),
        }
        Ok(())
    }

    fn run_sync(&mut self, process: ProcessId, id: u64, request: SyncRequest) {
        let epoch = self.database.epoch(ALERTS_LEASE);
        if self.random.u8(0..32) == 0 {
            self.database.records.run_sync(request.clone(), epoch).ok();
        }
        let has_shared_writes = !request.shared_writes.is_empty();
        let outcome = self.database.records.run_sync(request, epoch);
        for number in self.database.records.silences.keys().filter(|_| has_shared_writes) {
            self.promises.silence_stored_at[number.parse::<usize>().unwrap()].get_or_insert(self.now);
        }
        match self.transit_time(process.0) {
            Some(delay) => self.answer(process, delay, Answer::Sync(id, outcome)),
            None => self.fail_sync(process, id),
        }
    }

    fn receive(&mut self, process: ProcessId, id: u64, receiver: usize, notification: &AlertNotification) -> Check {
        let failure = receivers::answer(&self.scenario, receiver, notification, self.now);
        trace!(self, "{} answers {failure:?}", RECEIVERS[receiver]);
        self.promises.record_attempt(&self.scenario, receiver, notification, failure, self.now)?;
        self.totals.notifications += 1;
        self.totals.updates += u64::from(notification.update);
        let delay =
            if failure == Some(SendFailure::NoAnswer) { SEND_TIMEOUT - SECOND } else { self.random.i64(1..SECOND) };
        let result = if failure.is_some() { "failed" } else { "" }.to_owned();
        let delivery = Delivery {
            at: self.now + delay,
            subject: String::new(),
            delivered: failure.is_none(),
            partial: false,
            result,
        };
        self.answer(process, delay, Answer::Sent(id, SendOutcome { delivery, failure }));
        Ok(())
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
        let outcome =
            self.promises.check_all_resolved(&self.scenario).and(self.promises.check_losses_told(&leader.losses));
        if outcome.is_ok() && is_quiet {
            self.events.clear();
            return Ok(());
        }
        if is_late { outcome.and(Err("promise 3 is broken: an alert never ends".to_owned())) } else { Ok(()) }
    }
}

thread_local! {
    static NARROW_FILTER: Filter = Filter { include: Vec::new(), exclude: vec!["^left-out$".parse().unwrap()] };
}

fn describe(notification: &AlertNotification) -> String {
    let stage = match notification {
        AlertNotification { resolved: true, .. } => "resolved",
        AlertNotification { reminder: true, .. } => "reminder",
        AlertNotification { update: true, .. } => "update",
        _ => "firing",
    };
    let alerts = notification
        .alerts
        .iter()
        .map(|alert| format!("{} {:?} {}: {}", &alert.id[..4], alert.group, alert.rule, alert.latest.reason));
    format!("{stage} {}: {}", &notification.id[..4], alerts.collect::<Vec<_>>().join(" | "))
}
