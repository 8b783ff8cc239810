//! The promises, numbered as in `docs/alerts.md`. Each check returns the promise that is broken.

use std::ops::Range;

use tidemark_core::alert_machine::SendFailure;
use tidemark_core::alerts::{AlertNotification, RECEIVER_FAILING, STORE_FAILING};
use tidemark_core::leases::lease_duration;
use tidemark_types::{Alert, Millis, Resolution, SECOND, Status};

use crate::kafka::{group_number, shown_status};
use crate::receivers::{Inbox, SEND_TIMEOUT, Told};
use crate::scenario::{ALERTMANAGER, FaultKind, HEALTH, Incident, POLL, RECEIVERS, START, Scenario};

pub type Check = Result<(), String>;

/// Three polls to fire, three to wait for a digest, and the time for a takeover and for the last leader's send.
const TIME_TO_TELL: Millis = 9 * POLL;
/// How long a silence that one replica has stored may stay unknown to the leader: one delayed response.
const SILENCE_DELAY: Millis = 5 * SECOND;

macro_rules! require {
    ($promise:literal, $condition:expr, $($message:tt)*) => {
        if !$condition {
            return Err(format!("promise {} is broken: {}", $promise, format_args!($($message)*)));
        }
    };
}

#[derive(Default)]
pub struct Promises {
    pub inboxes: [Inbox; RECEIVERS.len()],
    /// For each receiver, when the attempts began to fail that have all failed since.
    failing_since: [Option<Millis>; RECEIVERS.len()],
    /// For each receiver, the first and the last of those attempts that were about a group.
    failing_for_groups: [Option<(Millis, Millis)>; RECEIVERS.len()],
    /// For each cluster, the periods between two polls of a leader that was polling for itself.
    pub unseen_periods: Vec<(usize, Range<Millis>)>,
    /// For each receiver, when it last took a notification without answering in time.
    last_lost_answer: [Option<Millis>; RECEIVERS.len()],
    /// For each of the scenario's silences, when the database first had it.
    pub silence_stored_at: Vec<Option<Millis>>,
}

fn disturbs_replicas(kind: FaultKind) -> bool {
    kind.receiver().is_none()
}

fn incident_of(scenario: &Scenario, alert: &Alert) -> Option<usize> {
    scenario.incident_at(group_number(alert.group.as_ref()?), alert.trigger.as_ref()?.as_of)
}

impl Promises {
    /// Checks a notification at the moment that it is sent. `last_poll` gives the sender's last poll of a group.
    pub fn check_send(
        &self,
        scenario: &Scenario,
        receiver: usize,
        notification: &AlertNotification,
        last_poll: impl Fn(usize) -> Millis,
        now: Millis,
    ) -> Check {
        for alert in notification.alerts.iter().filter(|alert| alert.group.is_some()) {
            require!(3, *alert.rule == *"default", "{} is false: {:?} was not a group in use", alert.rule, alert.group);
            let group = group_number(alert.group.as_ref().unwrap());
            let Some(incident) = incident_of(scenario, alert).map(|incident| &scenario.incidents[incident]) else {
                return Err(format!("promise 3 is broken: group {group} was not in trouble"));
            };
            if notification.resolved {
                require!(4, alert.latest.status != Some(Status::Unknown), "unknown figures resolved group {group}");
                require!(3, alert.latest.as_of >= incident.period.end, "group {group} is resolved while in trouble");
                let is_loss_hidden = alert.irreversible && alert.resolution != Some(Resolution::RecordsLost);
                require!(7, !is_loss_hidden, "the resolution of group {group} hides its loss");
            } else if !self.inboxes[receiver].contains_key(&alert.id) {
                self.check_first_notification(scenario, alert, incident, last_poll(group), now)?;
            }
        }
        Ok(())
    }

    fn check_first_notification(
        &self,
        scenario: &Scenario,
        alert: &Alert,
        incident: &Incident,
        last_poll: Millis,
        now: Millis,
    ) -> Check {
        let group = incident.group;
        let is_loss = alert.latest.status == Some(Status::LosingData);
        let is_known_to_be_over =
            shown_status(scenario, group, last_poll).0 == Status::Ok && last_poll >= incident.period.end;
        // A new leader may not have evaluated the last poll.
        let has_new_leader = scenario.has_fault(now - 4 * POLL..now, disturbs_replicas);
        require!(
            8,
            is_loss || !is_known_to_be_over || has_new_leader,
            "group {group} is first told as firing once it is over"
        );
        for (silence, stored_at) in
            scenario.silences.iter().zip(&self.silence_stored_at).filter(|(silence, _)| silence.group == group)
        {
            if stored_at.is_some_and(|at| at + SILENCE_DELAY < now.min(silence.period.end)) {
                require!(8, now >= silence.period.end, "group {group} is first told as firing while it is silenced");
                let ended_in_silence = scenario.incident_at(group, now).is_none()
                    && incident.period.end <= silence.period.end
                    && last_poll < incident.period.end;
                require!(
                    8,
                    is_loss || !ended_in_silence || has_new_leader,
                    "group {group} recovered in its silence, and is told as firing"
                );
            }
        }
        Ok(())
    }

    /// Records an attempt as the receiver sees it.
    pub fn record_attempt(
        &mut self,
        scenario: &Scenario,
        receiver: usize,
        notification: &AlertNotification,
        failure: Option<SendFailure>,
        now: Millis,
    ) -> Check {
        self.failing_since[receiver] = failure.map(|_| self.failing_since[receiver].unwrap_or(now));
        let for_groups = &mut self.failing_for_groups[receiver];
        if failure.is_none() || notification.alerts[0].group.is_some() {
            *for_groups = failure.map(|_| (for_groups.map_or(now, |(first, _)| first), now));
        }
        if failure.is_some_and(|failure| failure != SendFailure::NoAnswer) {
            return Ok(());
        }
        if let Some(last) =
            self.last_lost_answer[receiver].filter(|last| !scenario.has_fault(last - 5 * POLL..now, disturbs_replicas))
        {
            let is_about_group = notification.alerts[0].group.is_some();
            require!(
                2,
                !is_about_group || now - last >= 3 * SEND_TIMEOUT,
                "a receiver that timed out is tried again at once"
            );
        }
        for alert in &notification.alerts {
            self.check_not_repeated(scenario, receiver, notification, alert, now)?;
            self.record_told(scenario, receiver, notification, alert, now);
        }
        if failure.is_some() && notification.alerts[0].group.is_some() {
            self.last_lost_answer[receiver] = Some(now);
        }
        Ok(())
    }

    fn check_not_repeated(
        &self,
        scenario: &Scenario,
        receiver: usize,
        notification: &AlertNotification,
        alert: &Alert,
        now: Millis,
    ) -> Check {
        let inbox = &self.inboxes[receiver];
        let name = RECEIVERS[receiver];
        let may_repeat = |since: Millis| {
            let loses_answer = |kind| {
                kind == FaultKind::ReceiverSlow(receiver)
                    || (disturbs_replicas(kind) && !matches!(kind, FaultKind::NoKafka { .. } | FaultKind::Restart(_)))
            };
            receiver == ALERTMANAGER || scenario.has_fault(since - POLL / 2..now, loses_answer)
        };
        let Some(told) = inbox.get(&alert.id) else {
            let incident = incident_of(scenario, alert);
            let is_duplicate =
                incident.is_some() && inbox.values().any(|told| incident_of(scenario, &told.alert) == incident);
            require!(2, !is_duplicate, "{name} is told of {:?} twice, under different ids", alert.group);
            require!(
                3,
                !notification.resolved || may_repeat(alert.pending_since),
                "{name} is told of a resolution only"
            );
            return Ok(());
        };
        // Alertmanager knows an alert by its labels, and its renewals come in batches.
        require!(
            2,
            receiver == ALERTMANAGER || told.notification_id == notification.id,
            "{name} is told of one alert under two ids"
        );
        let is_repeat =
            if notification.resolved { told.is_resolved } else { alert.escalations <= told.alert.escalations };
        require!(2, !is_repeat || may_repeat(told.at), "{name} is told of {:?} twice, and nothing failed", alert.group);
        Ok(())
    }

    fn record_told(
        &mut self,
        scenario: &Scenario,
        receiver: usize,
        notification: &AlertNotification,
        alert: &Alert,
        now: Millis,
    ) {
        let told = self.inboxes[receiver].entry(alert.id.clone()).or_insert_with(|| Told {
            notification_id: notification.id.clone(),
            alert: alert.clone(),
            at: now,
            is_resolved: false,
            resolutions: 0,
            has_heard_of_loss: false,
        });
        told.at = now;
        told.has_heard_of_loss |=
            alert.latest.status == Some(Status::LosingData) || alert.resolution == Some(Resolution::RecordsLost);
        told.resolutions += u32::from(notification.resolved);
        let is_missed = receiver == ALERTMANAGER && scenario.alertmanager_misses_resolution && told.resolutions == 1;
        told.is_resolved = notification.resolved && !is_missed;
        if !notification.resolved {
            told.alert = alert.clone();
        }
        // Alertmanager knows an alert by its labels, so a resolution also ends the earlier alerts that have them.
        if receiver == ALERTMANAGER && told.is_resolved {
            let is_earlier = |other: &Alert| {
                other.fired_at < alert.fired_at
                    && (&other.rule, &other.group, &other.receiver) == (&alert.rule, &alert.group, &alert.receiver)
            };
            let earlier = self.inboxes[receiver].values_mut().filter(|told| is_earlier(&told.alert));
            for told in earlier.filter(|told| !told.is_resolved) {
                told.is_resolved = true;
                told.at = now;
            }
        }
    }

    /// Whether the receiver has had no fault for so long that the sender's backoff has ended.
    fn works(scenario: &Scenario, receiver: usize, group: Option<usize>, since: Millis, now: Millis) -> bool {
        let is_harmless =
            |kind| kind == FaultKind::ReceiverRefusesOne(receiver) && group != Some(0) && scenario.groups < 5;
        let faults = || {
            scenario.faults.iter().filter(|fault| fault.kind.receiver() == Some(receiver) && fault.period.start < now)
        };
        let is_slow = faults().any(|fault| fault.kind == FaultKind::ReceiverSlow(receiver));
        let backoff = if is_slow { 61 * POLL } else { 7 * POLL };
        faults().all(|fault| is_harmless(fault.kind) || fault.period.end + backoff < since)
    }

    /// Whether the receiver has been told that the incident's group is in trouble, and of its present status.
    pub fn knows(&self, receiver: usize, incident: &Incident, status: Status) -> bool {
        self.inboxes[receiver].values().any(|told| {
            let is_of_group = told.alert.group.as_deref().map(group_number) == Some(incident.group);
            let gravest =
                told.alert.escalation.as_ref().or(told.alert.trigger.as_ref()).and_then(|evidence| evidence.status);
            is_of_group && !told.is_resolved && gravest.is_some_and(|gravest| gravest <= status)
        })
    }

    fn health_knows(&self, matches: impl Fn(&Alert) -> bool, since: Millis) -> bool {
        self.inboxes[HEALTH].values().any(|told| matches(&told.alert) && (!told.is_resolved || told.at >= since))
    }

    /// Promises 1 and 7: trouble that has lasted through a time without other faults has been told.
    pub fn check_told(&self, scenario: &Scenario, now: Millis) -> Check {
        let window = now - TIME_TO_TELL..now;
        self.check_outage_told(scenario, &window)?;
        if window.start < START || scenario.has_fault(window.start - 2 * POLL..now, disturbs_replicas) {
            return Ok(());
        }
        let overlaps = |period: &Range<Millis>| period.start < now && window.start - 2 * POLL < period.end;
        for incident in scenario
            .incidents
            .iter()
            .filter(|incident| incident.period.start <= window.start && now < incident.period.end)
        {
            let group = incident.group;
            if overlaps(&incident.unreadable)
                || scenario.silences.iter().any(|silence| silence.group == group && overlaps(&silence.period))
            {
                continue;
            }
            let status = incident.status_at(window.start).max(incident.status_at(now));
            for receiver in (0..HEALTH).filter(|receiver| !self.knows(*receiver, incident, status)) {
                let name = RECEIVERS[receiver];
                if Self::works(scenario, receiver, Some(group), window.start, now) {
                    require!(
                        1,
                        self.knows(receiver, incident, Status::Ok),
                        "{name} works, and was not told of group {group}"
                    );
                    require!(7, false, "{name} was not told that group {group} is now {status:?}");
                }
                let has_failed_for_long = self.failing_since[receiver].is_some_and(|since| since <= window.start);
                if has_failed_for_long && Self::works(scenario, HEALTH, None, window.start, now) {
                    let is_about_receiver =
                        |alert: &Alert| *alert.rule == *RECEIVER_FAILING && alert.receiver.as_deref() == Some(name);
                    require!(
                        1,
                        self.health_knows(is_about_receiver, window.start),
                        "nobody was told that {name} fails"
                    );
                }
            }
        }
        Ok(())
    }

    /// If the whole database is away, the last leader says so.
    fn check_outage_told(&self, scenario: &Scenario, window: &Range<Millis>) -> Check {
        let covers_window = |replica| {
            let mut faults = scenario.faults.iter().filter(|fault| fault.kind == FaultKind::NoDatabase(replica));
            faults.any(|fault| {
                (START + 3 * POLL..window.start).contains(&fault.period.start) && window.end < fault.period.end
            })
        };
        let is_only_fault = !scenario.has_fault(START..window.end, |kind| !matches!(kind, FaultKind::NoDatabase(_)));
        if is_only_fault && (0..scenario.replicas).all(covers_window) && scenario.faults.len() == scenario.replicas {
            require!(
                1,
                self.health_knows(|alert| *alert.rule == *STORE_FAILING, window.start),
                "nobody was told that the database is away"
            );
        }
        Ok(())
    }

    /// Promise 5, for a replica that shows a cluster as stale.
    pub fn check_stale(scenario: &Scenario, replica: usize, now: Millis) -> Check {
        // A replica whose polls hang may take an expired lease. Its own pages are then stale until it has released it.
        let hangs = scenario.has_fault(now - POLL..now, |kind| kind == FaultKind::NoKafka { replica, hangs: true });
        let window = now - if hangs { 8 * POLL } else { 5 * POLL }..now;
        let has_changed = scenario.faults.iter().any(|fault| {
            disturbs_replicas(fault.kind)
                && (window.contains(&fault.period.start) || window.contains(&fault.period.end))
        });
        let is_connected = |replica| {
            !scenario.has_fault(window.clone(), |kind| {
                [
                    FaultKind::Crash(replica),
                    FaultKind::Restart(replica),
                    FaultKind::NoDatabase(replica),
                    FaultKind::LossyNetwork,
                ]
                .contains(&kind)
            })
        };
        let can_read = |other| {
            !scenario.has_fault(
                window.clone(),
                |kind| matches!(kind, FaultKind::NoKafka { replica, .. } if replica == other),
            )
        };
        let must_be_current = window.start >= START
            && !has_changed
            && is_connected(replica)
            && (0..scenario.replicas).any(|other| is_connected(other) && can_read(other));
        require!(5, !must_be_current, "replica {replica} has shown a stale cluster for five polls");
        Ok(())
    }

    /// Promise 5, for a cluster's lease that has just been taken.
    pub fn check_lease_taken(scenario: &Scenario, now: Millis) -> Check {
        // An expired lease may go first to a replica that cannot read the cluster, and from there to one that can.
        let window = now - 8 * POLL..now;
        let has_changed = scenario.faults.iter().any(|fault| {
            disturbs_replicas(fault.kind)
                && (window.contains(&fault.period.start) || window.contains(&fault.period.end))
        });
        let is_lossy = scenario.has_fault(window.clone(), |kind| kind == FaultKind::LossyNetwork);
        require!(5, window.start < START || has_changed || is_lossy, "a cluster's lease bounces");
        Ok(())
    }

    /// Promise 6, for a replica that sends a heartbeat.
    pub fn check_heartbeat(&self, scenario: &Scenario, replica: usize, now: Millis) -> Check {
        let has_all_failed = self.failing_since.iter().all(|since| since.is_some_and(|since| now - since > 5 * POLL));
        // A receiver with nothing left to send is not tried again, so a few early failures prove nothing.
        let is_proven = self.failing_for_groups.iter().flatten().any(|(first, last)| last - first > 4 * POLL);
        require!(
            6,
            !(has_all_failed && is_proven) || scenario.has_fault(now - 6 * POLL..now, disturbs_replicas),
            "every receiver fails, and the heartbeat goes on"
        );
        let mut outages = scenario
            .faults
            .iter()
            .filter(|fault| fault.kind == FaultKind::NoDatabase(replica) && now < fault.period.end);
        let is_isolated = scenario.is_shared && outages.any(|fault| now - fault.period.start > lease_duration(POLL));
        require!(6, !is_isolated, "replica {replica} is isolated, and its heartbeat goes on");
        Ok(())
    }

    /// Promise 3, at the end. A `store-failing` alert of an isolated replica is not stored, so it ends with that process.
    pub fn check_all_resolved(&self, scenario: &Scenario) -> Check {
        let has_stopped =
            scenario.has_fault(START..Millis::MAX, |kind| matches!(kind, FaultKind::Crash(_) | FaultKind::Restart(_)));
        for (name, inbox) in RECEIVERS.iter().zip(&self.inboxes) {
            for told in inbox.values().filter(|told| !(has_stopped && told.alert.latest.reason.starts_with("replica ")))
            {
                require!(
                    3,
                    told.is_resolved,
                    "{name} was never told that {} of {:?} is resolved",
                    told.alert.rule,
                    told.alert.group
                );
            }
        }
        Ok(())
    }

    /// Promise 7, at the end. Each loss is a group and the time of a poll that showed it.
    ///
    /// A leader that polls for itself does not evaluate the polls that another replica stores meanwhile.
    pub fn check_losses_told(&self, scenario: &Scenario, losses: &[(usize, Millis)]) -> Check {
        let is_seen = |(group, at): &&(usize, Millis)| {
            !self
                .unseen_periods
                .iter()
                .any(|(cluster, period)| *cluster == group % scenario.clusters && period.contains(at))
        };
        for (&(group, at), receiver) in
            losses.iter().filter(is_seen).flat_map(|loss| (0..HEALTH).map(move |receiver| (loss, receiver)))
        {
            let is_told = self.inboxes[receiver].values().any(|told| {
                told.has_heard_of_loss && told.at >= at && told.alert.group.as_deref().map(group_number) == Some(group)
            });
            let names_loss = |alert: &Alert| {
                let held_back = alert.latest.reason.split([':', ',']);
                *alert.rule == *STORE_FAILING
                    && held_back
                        .map(str::trim)
                        .any(|label| label.starts_with(&format!("g{group} ")) && label.ends_with("(losing data)"))
            };
            // An isolated leader cannot save the loss for the next leader, so it tells the health receivers.
            let is_reported = self.health_knows(names_loss, at);
            require!(
                7,
                is_told || is_reported,
                "{} was never told that group {group} lost records",
                RECEIVERS[receiver]
            );
        }
        Ok(())
    }
}
