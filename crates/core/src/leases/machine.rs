//! The state machine that keeps a replica registered, and takes and releases its leases.
//!
//! It has one request at the database at a time. Each round renews the registration, and then reads the lease table.

use std::collections::BTreeMap;

use tidemark_types::Millis;

use super::messages::{LeaseRequest, LeaseResponse, Log, Sharing};
use super::plan::{
    Lease, LeaseId, LeaseTable, NOBODY, NOBODY_COULD_READ, Replica, ReplicaId, hash_lease_set, plan_leases,
};

const ROUNDS_PER_LEASE: Millis = 6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LeaseStatus {
    /// Another replica may have taken it since. Writes are still safe, because the store checks the epoch.
    Held {
        epoch: i64,
        since: Millis,
    },
    /// Its last holder could not read the cluster. Every replica polls it, and the first that succeeds takes the lease.
    Unreadable,
    NotHeld,
}

pub struct LeaseMachine {
    /// `None` if the database is not shared.
    duration: Option<Millis>,
    replica: Replica,
    lease_ids: Vec<LeaseId>,
    statuses: BTreeMap<LeaseId, LeaseStatus>,
    /// Until this time, no other replica can have taken the alerts lease.
    valid_until: Millis,
    registration: Registration,
    /// The request to send next. After a round it is `None` until `next_round_at`.
    next_request: Option<LeaseRequest>,
    /// When the request that is at the database was sent, and whether it is a `Rebalance`.
    in_flight: Option<(Millis, bool)>,
    next_round_at: Millis,
    succeeding_since: Option<Millis>,
    failures_in_a_row: u32,
    /// How many `Rebalance` requests in a row have failed.
    failed_rebalances: u32,
    /// The held clusters that this replica cannot read.
    cannot_read: Vec<LeaseId>,
    /// For each cluster, until when this replica's last poll proves that it can read the cluster.
    can_read_until: BTreeMap<LeaseId, Millis>,
    /// Until this time it leaves the unreadable clusters to the others, because a poll that hangs would stop it from
    /// mirroring the replica that takes over.
    leave_unreadable_until: Millis,
    /// The replicas when this one took over an unreadable cluster. While they are the same it releases nothing for
    /// balance, because the lease would return to the replica that could not read it.
    no_balancing_among: Option<Vec<ReplicaId>>,
    has_mismatched_replica: bool,
    is_crash_looping: bool,
    is_stopping: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Registration {
    None,
    /// A `Register` was sent. A `Renew` tells whether it took effect.
    Sent,
    Confirmed,
    /// This replica has unregistered, because one of its tasks keeps panicking.
    Withdrawn,
}

impl LeaseMachine {
    /// `seed` must be random, because the replica's ids come from it.
    pub fn new(sharing: &Sharing, lease_ids: Vec<LeaseId>, seed: u64) -> Self {
        let (duration, epochs, valid_until) = match sharing {
            Sharing::Exclusive(epochs) => (None, &epochs[..], Millis::MAX),
            Sharing::Shared { lease_duration } => (Some(*lease_duration), &[][..], Millis::MIN),
        };
        Self {
            duration,
            replica: Replica { id: next_replica_id(seed as i64), lease_set_hash: hash_lease_set(&lease_ids) },
            lease_ids,
            statuses: epochs.iter().map(|&(id, epoch)| (id, LeaseStatus::Held { epoch, since: 0 })).collect(),
            valid_until,
            registration: Registration::None,
            next_request: None,
            in_flight: None,
            next_round_at: Millis::MIN,
            succeeding_since: None,
            failures_in_a_row: 0,
            failed_rebalances: 0,
            cannot_read: Vec::new(),
            can_read_until: BTreeMap::new(),
            leave_unreadable_until: Millis::MIN,
            no_balancing_among: None,
            has_mismatched_replica: false,
            is_crash_looping: false,
            is_stopping: false,
        }
    }

    pub fn is_shared(&self) -> bool {
        self.duration.is_some()
    }

    pub fn replica_id(&self) -> ReplicaId {
        self.replica.id
    }

    pub fn status(&self, lease_id: LeaseId) -> LeaseStatus {
        self.statuses.get(&lease_id).copied().unwrap_or(LeaseStatus::NotHeld)
    }

    /// Whether the last renewal is so recent that this replica is certainly still registered.
    pub fn is_valid(&self, now: Millis) -> bool {
        now < self.valid_until
    }

    /// One late response is not an outage.
    pub fn is_database_unreachable(&self) -> bool {
        self.failures_in_a_row > 1
    }

    /// Whether another replica has different clusters in its settings.
    pub fn has_mismatched_replica(&self) -> bool {
        self.has_mismatched_replica
    }

    pub fn set_health(&mut self, cannot_read: Vec<LeaseId>, is_crash_looping: bool) {
        self.cannot_read = cannot_read;
        self.is_crash_looping = is_crash_looping;
    }

    pub fn record_successful_poll(&mut self, lease_id: LeaseId, proof_until: Millis) {
        self.can_read_until.insert(lease_id, proof_until);
        if self.status(lease_id) == LeaseStatus::Unreadable {
            self.next_round_at = Millis::MIN;
        }
    }

    /// From now on it keeps its leases, but takes no more.
    pub fn stop(&mut self) {
        self.is_stopping = true;
    }

    /// The request to send now, if any. Its response must be given to [`Self::handle_response`].
    pub fn next_request(&mut self, now: Millis) -> Option<LeaseRequest> {
        let duration = self.duration.filter(|_| self.in_flight.is_none())?;
        let request = match self.next_request.take() {
            Some(request) => request,
            None if now < self.next_round_at => return None,
            None => {
                self.next_round_at = now + duration / ROUNDS_PER_LEASE;
                self.renewal()
            }
        };
        self.in_flight = Some((now, matches!(request, LeaseRequest::Rebalance { .. })));
        Some(request)
    }

    fn renewal(&mut self) -> LeaseRequest {
        if self.registration != Registration::None {
            return LeaseRequest::Renew(self.replica.id);
        }
        self.registration = Registration::Sent;
        LeaseRequest::Register(self.replica)
    }

    pub fn handle_response(&mut self, response: LeaseResponse, now: Millis, log: &mut Vec<Log>) {
        let Some(((sent_at, is_rebalance), duration)) = self.in_flight.take().zip(self.duration) else { return };
        match response {
            LeaseResponse::Table(table) => {
                self.failed_rebalances = 0;
                self.handle_table(&table, now, log);
            }
            // Acquiring waits for the last holder's write, so a slow rebalance does not show an outage.
            LeaseResponse::Failed(cause) if is_rebalance => self.count_failed_rebalance(&cause, log),
            LeaseResponse::Failed(cause) => self.count_failure(&cause, log),
            LeaseResponse::Registered => {
                self.registration = Registration::Confirmed;
                // The local clock may run 5% slow while it adjusts to the system clock.
                self.valid_until = sent_at + duration - duration / 10;
                self.count_success(now, duration, log);
            }
            LeaseResponse::NotRegistered => {
                self.count_success(now, duration, log);
                if self.registration != Registration::Withdrawn {
                    self.register_again(log);
                }
            }
        }
    }

    fn count_failure(&mut self, cause: &str, log: &mut Vec<Log>) {
        self.succeeding_since = None;
        self.failures_in_a_row = self.failures_in_a_row.saturating_add(1);
        if self.failures_in_a_row == 2 {
            log.push(Log::Error(format!("leases cannot be renewed: {cause}")));
        }
    }

    fn count_failed_rebalance(&mut self, cause: &str, log: &mut Vec<Log>) {
        self.failed_rebalances = self.failed_rebalances.saturating_add(1);
        if self.failed_rebalances == 3 {
            log.push(Log::Error(format!("leases cannot be read or taken in time: {cause}")));
        }
    }

    fn count_success(&mut self, now: Millis, duration: Millis, log: &mut Vec<Log>) {
        if self.is_database_unreachable() {
            log.push(Log::Info("the database answers again".to_owned()));
        }
        self.failures_in_a_row = 0;
        // After a database outage every registration has expired. The other replicas get one lease duration to return.
        let remove_expired = now - *self.succeeding_since.get_or_insert(now) >= duration;
        self.next_request = Some(LeaseRequest::Rebalance { remove_expired, release: Vec::new(), acquire: Vec::new() });
    }

    fn register_again(&mut self, log: &mut Vec<Log>) {
        if self.registration == Registration::Confirmed {
            log.push(Log::Warning("this replica did not renew its leases in time, and has lost them".to_owned()));
        }
        self.forget_identity(Registration::None);
        self.next_request = Some(self.renewal());
    }

    /// The lease table names the old id as a holder until other replicas take the leases, so that id is never used again.
    fn forget_identity(&mut self, registration: Registration) {
        self.replica.id = next_replica_id(self.replica.id);
        self.registration = registration;
        self.statuses.clear();
        self.valid_until = Millis::MIN;
    }

    fn handle_table(&mut self, table: &LeaseTable, now: Millis, log: &mut Vec<Log>) {
        let Replica { id, lease_set_hash } = self.replica;
        let has_peer = table.replicas.iter().any(|other| other.id != id && other.lease_set_hash == lease_set_hash);
        self.has_mismatched_replica = table.replicas.iter().any(|other| other.lease_set_hash != lease_set_hash);
        match (self.registration == Registration::Withdrawn, self.is_crash_looping && has_peer) {
            (false, false) => self.rebalance(table, has_peer, now, log),
            (false, true) => {
                log.push(Log::Error(
                    "a task keeps panicking, so this replica releases its leases to the others".to_owned(),
                ));
                self.next_request = Some(LeaseRequest::Unregister(id));
                self.forget_identity(Registration::Withdrawn);
            }
            (true, true) => {}
            (true, false) => self.registration = Registration::None,
        }
    }

    fn rebalance(&mut self, table: &LeaseTable, has_peer: bool, now: Millis, log: &mut Vec<Log>) {
        let replica_ids = || table.replicas.iter().map(|replica| replica.id);
        self.no_balancing_among.take_if(|ids| !replica_ids().eq(ids.iter().copied()));
        let mut plan = plan_leases(table, self.replica, &self.lease_ids);
        plan.to_keep.extend(plan.to_release.take_if(|_| self.no_balancing_among.is_some()));

        let unreadable = table.leases.iter().filter(|lease| lease.holder == NOBODY_COULD_READ);
        let unreadable: Vec<_> = unreadable.filter(|lease| self.lease_ids.contains(&lease.id)).collect();
        for lease in unreadable.iter().filter(|lease| !has_peer || self.can_read_until.get(&lease.id) > Some(&now)) {
            plan.to_take.push(**lease);
            self.no_balancing_among = Some(replica_ids().collect());
        }

        let mut release = Vec::from_iter(plan.to_release.map(|lease| Lease { holder: NOBODY, ..lease }));
        for lease in plan.to_keep.extract_if(.., |lease| has_peer && self.cannot_read.contains(&lease.id)) {
            log.push(Log::Warning(
                "this replica cannot read a cluster, so it offers the lease to the others".to_owned(),
            ));
            self.can_read_until.remove(&lease.id);
            self.leave_unreadable_until = now + self.duration.unwrap_or(0);
            release.push(Lease { holder: NOBODY_COULD_READ, ..lease });
        }

        let held = plan.to_keep.iter().map(|lease| match self.status(lease.id) {
            status @ LeaseStatus::Held { epoch, .. } if epoch == lease.epoch => (lease.id, status),
            _ => (lease.id, LeaseStatus::Held { epoch: lease.epoch, since: now }),
        });
        let to_try = unreadable.iter().filter(|_| now >= self.leave_unreadable_until);
        self.statuses = held.chain(to_try.map(|lease| (lease.id, LeaseStatus::Unreadable))).collect();

        let to_take = plan.to_take.into_iter().filter(|_| !self.is_stopping);
        let acquire: Vec<_> = to_take.map(|lease| Lease { holder: self.replica.id, ..lease }).collect();
        if !release.is_empty() || !acquire.is_empty() {
            self.next_request = Some(LeaseRequest::Rebalance { remove_expired: false, release, acquire });
        }
    }
}

/// A step of a linear congruential generator. The result is positive, so it is never `NOBODY` or `NOBODY_COULD_READ`.
fn next_replica_id(previous: i64) -> ReplicaId {
    (previous.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407) & i64::MAX).max(1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::leases::ALERTS_LEASE;

    /// Runs one round, in which the replica holds the alerts lease. Returns the request that follows the round.
    fn run_round(machine: &mut LeaseMachine, has_peer: bool, now: Millis) -> Option<LeaseRequest> {
        let is_withdrawn = machine.registration == Registration::Withdrawn;
        let peer = Replica { id: 7, ..machine.replica };
        let replicas = [(!is_withdrawn).then_some(machine.replica), has_peer.then_some(peer)];
        let holder = if is_withdrawn { peer.id } else { machine.replica.id };
        let table = LeaseTable {
            replicas: replicas.into_iter().flatten().collect(),
            leases: vec![Lease { id: ALERTS_LEASE, holder, epoch: 1 }],
        };
        let renewal = if is_withdrawn { LeaseResponse::NotRegistered } else { LeaseResponse::Registered };
        for response in [renewal, LeaseResponse::Table(table)] {
            assert!(machine.next_request(now).is_some());
            machine.handle_response(response, now, &mut Vec::new());
        }
        machine.next_request.take()
    }

    #[test]
    fn a_replica_that_keeps_panicking_withdraws_only_while_it_has_a_peer() {
        let mut machine = LeaseMachine::new(&Sharing::Shared { lease_duration: 6_000 }, vec![ALERTS_LEASE], 1);
        machine.set_health(Vec::new(), true);
        assert!(run_round(&mut machine, false, 0).is_none());
        assert!(matches!(machine.status(ALERTS_LEASE), LeaseStatus::Held { .. }));

        assert!(matches!(run_round(&mut machine, true, 1_000), Some(LeaseRequest::Unregister(_))));
        assert_eq!((machine.status(ALERTS_LEASE), machine.is_valid(1_000)), (LeaseStatus::NotHeld, false));

        run_round(&mut machine, false, 2_000);
        assert!(matches!(machine.next_request(3_000), Some(LeaseRequest::Register(_))));
    }
}
