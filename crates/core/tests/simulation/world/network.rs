//! Performs the machines' effects, as messages that are delayed, dropped or repeated.

use tidemark_core::alert_machine::{Effect, SendFailure, SendOutcome, SyncError, SyncRequest};
use tidemark_core::alerts::AlertNotification;
use tidemark_core::leases::{ALERTS_LEASE, LeaseRequest, LeaseResponse, lease_duration};
use tidemark_types::{Delivery, Millis, SECOND};

use super::{Answer, Event, ProcessId, World};
use crate::database::Database;
use crate::promises::{Check, Promises};
use crate::receivers::{self, SEND_TIMEOUT};
use crate::scenario::{FaultKind, POLL, RECEIVERS, START};

const SYNC_TIMEOUT: Millis = 30 * SECOND;

impl World {
    pub(super) fn perform(&mut self, replica: usize, effect: Effect) -> Check {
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
    pub(super) fn transit_time(&mut self, replica: usize) -> Option<Millis> {
        let is_lossy = self.scenario.is_on(FaultKind::LossyNetwork, self.now);
        let is_dropped = !self.can_reach_database(replica) || (is_lossy && self.random.u8(0..5) == 0);
        (!is_dropped).then(|| self.random.i64(1..if is_lossy { 2 * SECOND } else { 50 }))
    }

    /// A statement can still run after its sender has timed out.
    pub(super) fn lose_lease_request(&mut self, process: ProcessId, id: u64, request: LeaseRequest) {
        if self.can_reach_database(process.0) && self.random.bool() {
            let delay = self.random.i64(0..2 * POLL);
            self.schedule(delay, Event::LeaseRequest(None, id, request));
        }
        self.fail_lease_request(process, id);
    }

    pub(super) fn fail_lease_request(&mut self, process: ProcessId, id: u64) {
        let delay = self.random.i64(1..lease_duration(POLL) / 3);
        self.answer(process, delay, Answer::Lease(id, LeaseResponse::Failed("timeout".to_owned())));
    }

    pub(super) fn fail_sync(&mut self, process: ProcessId, id: u64) {
        let longest = if self.random.u8(0..4) == 0 { SYNC_TIMEOUT } else { SECOND };
        let delay = self.random.i64(1..longest);
        self.answer(process, delay, Answer::Sync(id, Err(SyncError::Failed("timeout".to_owned()))));
    }

    /// Some answers are delivered a second time, later.
    pub(super) fn answer(&mut self, process: ProcessId, delay: Millis, answer: Answer) {
        if self.random.u8(0..32) == 0 {
            let later = delay + self.random.i64(1..2 * POLL);
            self.schedule(later, Event::Answer(process, answer.clone()));
        }
        self.schedule(delay, Event::Answer(process, answer));
    }

    pub(super) fn run_lease_request(&mut self, process: Option<ProcessId>, id: u64, request: &LeaseRequest) -> Check {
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

    pub(super) fn run_sync(&mut self, process: ProcessId, id: u64, request: SyncRequest) {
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

    pub(super) fn receive(
        &mut self,
        process: ProcessId,
        id: u64,
        receiver: usize,
        notification: &AlertNotification,
    ) -> Check {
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
