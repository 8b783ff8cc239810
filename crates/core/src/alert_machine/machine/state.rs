//! The state of the alert machine, and what the driver may read of it.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use tidemark_types::{Alert, AlertPhase, Millis, Name, Silence};

use crate::Snapshot;
use crate::alert_machine::evaluation::ClusterAlerts;
use crate::alert_machine::io::Effect;
use crate::alert_machine::notifications::{Context, OpenAlerts};
use crate::alert_machine::outbox::Outbox;
use crate::alert_machine::own_alerts::{FailingReceivers, Isolation};
use crate::alert_machine::settings::{AlertSettings, ClusterSpec};
use crate::alert_machine::sync::StoreSync;
use crate::alert_machine::view::AlertsView;
use crate::alerts::EvaluatedPoll;
use crate::leases::{ALERTS_LEASE, LeaseMachine, Log, Sharing};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    /// It evaluates the rules and sends the notifications. Its memory is the authority, and the store has a copy.
    Leader { epoch: i64 },
    /// It was the leader, but cannot renew its lease or cannot save. It still evaluates, but sends only `store-failing`.
    Isolated { epoch: i64 },
    /// It shows what the leader stores.
    Follower,
}

pub struct AlertMachine {
    pub(super) replica_name: Name,
    pub(super) settings: AlertSettings,
    /// The shortest and the longest refresh period of the clusters.
    pub(super) refresh: (Millis, Millis),
    pub(super) role: Role,
    pub(super) leases: LeaseMachine,
    pub(super) lease_request_id: u64,
    pub(super) sync: StoreSync,
    /// The version of the stored state that a follower shows.
    pub(super) version: Option<Name>,
    pub(super) has_loaded: bool,
    pub(super) clusters: Vec<ClusterAlerts>,
    /// A copy of the alerts in `clusters` and `failing_receivers`, so that delivery need not visit every group.
    pub(super) open: OpenAlerts,
    pub(super) recently_ended: VecDeque<Alert>,
    pub(super) silences: Vec<Silence>,
    pub(super) outbox: Outbox,
    pub(super) failing_receivers: FailingReceivers,
    pub(super) isolation: Isolation,
    /// Delivers the isolation's alert. It is never stored.
    pub(super) isolation_outbox: Outbox,
    /// Something has changed that may make a notification due.
    pub(super) needs_dispatch: bool,
    pub(super) last_dispatch_at: Millis,
    pub(super) last_heartbeat_at: Option<Millis>,
    pub(super) is_stopping: bool,
    /// The id of the last effect.
    pub(super) last_id: u64,
    pub(super) effects: Vec<Effect>,
}

impl AlertMachine {
    /// `clusters` must not be empty. `seed` must be random: the ids of the replica and of the effects come from it.
    pub fn new(
        replica_name: Name,
        clusters: Vec<ClusterSpec>,
        settings: AlertSettings,
        sharing: &Sharing,
        seed: u64,
        now: Millis,
    ) -> Self {
        let lease_ids = clusters.iter().map(|cluster| cluster.lease_id).chain([ALERTS_LEASE]).collect();
        let periods = || clusters.iter().map(|cluster| cluster.refresh);
        let refresh = (periods().min().unwrap_or(0), periods().max().unwrap_or(0));
        let new_outbox = || {
            let mut outbox = Outbox::default();
            outbox.set_receivers(&settings.receivers);
            outbox
        };
        Self {
            replica_name,
            refresh,
            role: Role::Follower,
            leases: LeaseMachine::new(sharing, lease_ids, seed),
            lease_request_id: 0,
            sync: StoreSync::default(),
            version: None,
            has_loaded: false,
            clusters: clusters.into_iter().map(|spec| ClusterAlerts::new(spec, settings.policy.clone(), now)).collect(),
            open: OpenAlerts::new(),
            recently_ended: VecDeque::new(),
            silences: Vec::new(),
            outbox: new_outbox(),
            failing_receivers: FailingReceivers::default(),
            isolation: Isolation::default(),
            isolation_outbox: new_outbox(),
            settings,
            needs_dispatch: false,
            last_dispatch_at: now,
            last_heartbeat_at: None,
            is_stopping: false,
            last_id: seed >> 1,
            effects: Vec::new(),
        }
    }

    /// Call it before the first step, with the last poll of an earlier run.
    pub fn remember_last_snapshot(&mut self, cluster: usize, snapshot: &Arc<Snapshot>) {
        self.clusters[cluster].evaluate(snapshot, EvaluatedPoll { snapshot, events: &[], previous_at: None }, false);
    }

    pub fn is_leader(&self) -> bool {
        matches!(self.role, Role::Leader { .. })
    }

    pub fn leases(&self) -> &LeaseMachine {
        &self.leases
    }

    /// Whether the stored state has been read once.
    pub fn has_loaded(&self) -> bool {
        self.has_loaded
    }

    /// How many syncs with the store have begun, and how many have ended.
    pub fn sync_counts(&self) -> (u64, u64) {
        (self.sync.started, self.sync.ended)
    }

    /// Whether no send is in progress, and all that can be saved is saved.
    pub fn is_idle(&self) -> bool {
        let mut queues = self.outbox.queues.iter().chain(&self.isolation_outbox.queues);
        self.sync.is_settled() && !queues.any(|queue| queue.is_sending())
    }

    pub fn firing_groups(&self, cluster: usize) -> BTreeSet<Name> {
        let firing = self.clusters[cluster].evaluator.alerts().filter(|alert| alert.state == AlertPhase::Firing);
        firing.filter_map(|alert| alert.group.clone()).collect()
    }

    pub fn view(&self, now: Millis) -> AlertsView {
        let context = context(&self.settings, self.refresh, &self.open, &self.silences, now);
        let mut open = self.open.clone();
        self.outbox.annotate(&mut open, &context);
        let queues = self.outbox.queues.iter().filter(|queue| !queue.is_removed);
        let receivers = queues.map(|queue| {
            let mut health = queue.describe(self.failing_receivers.0.contains_key(&queue.spec.name), &context);
            for other in self.isolation_outbox.queues.iter().filter(|other| other.spec.name == health.name) {
                health.counts.attempts += other.counts.attempts;
                health.counts.failures += other.counts.failures;
            }
            health
        });
        AlertsView {
            open: open.into_values().chain(self.isolation.alert.clone()).collect(),
            recently_ended: self.recently_ended.iter().cloned().collect(),
            silences: self.silences.clone(),
            receivers: receivers.collect(),
            has_mismatched_replica: self.leases.has_mismatched_replica(),
        }
    }

    /// Whether this replica's memory is the authority, as far as it knows.
    pub(super) fn evaluates(&self) -> bool {
        self.role != Role::Follower
    }

    pub(super) fn log(&mut self, lines: impl IntoIterator<Item = Log>) {
        self.effects.extend(lines.into_iter().map(Effect::Log));
    }
}

/// A function of single fields, so that the caller can still change the outbox.
pub(super) fn context<'a>(
    settings: &AlertSettings,
    refresh: (Millis, Millis),
    open: &'a OpenAlerts,
    silences: &'a [Silence],
    now: Millis,
) -> Context<'a> {
    Context { open, silences, remind_every: settings.policy.remind_every, refresh: refresh.1, now }
}
