//! What the surfaces ask of the alerts, and do to them.

use tidemark_core::access::{Need, Target};
use tidemark_core::alerts::{Message, is_silenced, may_cover_group, new_silence};
use tidemark_store::Shelf;
use tidemark_types::words::duration;
use tidemark_types::{
    Alert, AlertState, Alerts, AlertsQuery, ApiError, AuditEntry, AuditKind, Caller, Delivery, ErrorCode, ExpiryOrder,
    Millis, Silence, SilenceOrder, SilenceScope, TestOrder,
};

use super::Books;
use crate::audit::{entry, who};
use crate::questions::{bad_request, within};
use crate::{Engine, now};

const DEFAULT_ALERTS: u32 = 200;
const MAX_ALERTS: u32 = 10_000;
const MAX_SILENCES: usize = 1_000;

fn fits(query: &AlertsQuery, alert: &Alert) -> bool {
    let names = [
        (&query.cluster, Some(&alert.cluster)),
        (&query.group, alert.group.as_ref()),
        (&query.team, alert.team.as_ref()),
    ];
    names.into_iter().all(|(wanted, name)| wanted.is_none() || wanted.as_deref() == name.map(|name| &**name))
}

impl Engine {
    pub async fn alerts(&self, query: &AlertsQuery) -> Result<Alerts, ApiError> {
        let limit = within("limit", query.limit, DEFAULT_ALERTS, MAX_ALERTS)?;
        if query.cluster.is_some() {
            self.cluster(query.cluster.as_deref())?;
        }
        self.alarms.refresh_in_time().await;
        let (mut alerts, recently_ended) = {
            let books = self.alarms.books();
            (present(&books, query, limit), books.recently_ended.clone())
        };
        if let Some(group) = &query.group {
            self.narrow_to_group(&mut alerts, query.cluster.as_deref(), group)?;
        }
        alerts.past = self.past_alerts(query, limit, recently_ended.into()).await;
        Ok(alerts)
    }

    fn narrow_to_group(&self, alerts: &mut Alerts, cluster: Option<&str>, group: &str) -> Result<(), ApiError> {
        let cluster = self.cluster(cluster)?;
        let topics =
            cluster.state().snapshot.and_then(|snapshot| Some(snapshot.groups.get(group)?.summary.topics.clone()));
        let team = cluster.rules().team_of(group);
        alerts.rules = self.policy().briefs_for(&cluster.name, group, &topics.unwrap_or_default());
        alerts.silences.retain(|silence| may_cover_group(&silence.scope, &cluster.name, Some(group), team.as_deref()));
        alerts.receivers.clear();
        Ok(())
    }

    async fn past_alerts(&self, query: &AlertsQuery, limit: usize, mut past: Vec<Alert>) -> Option<Vec<Alert>> {
        let until = query.before.unwrap_or(Millis::MAX);
        let is_wanted = |alert: &Alert| fits(query, alert) && alert.resolved_at <= Some(until);
        let stored = self.store.newest(Shelf::PastAlerts, query.group.as_deref(), until, limit, is_wanted).await;
        past.retain(is_wanted);
        past.extend(stored.inspect_err(|error| tracing::error!("past alerts cannot be read: {error}")).ok()?);
        past.sort_by(|one, other| (other.resolved_at, &other.id).cmp(&(one.resolved_at, &one.id)));
        past.dedup_by(|one, other| one.id == other.id);
        past.truncate(limit);
        Some(past)
    }

    /// How many alerts are firing and not silenced.
    pub fn firing_alerts(&self) -> usize {
        let (books, now) = (self.alarms.books(), now());
        books
            .open_alerts()
            .filter(|alert| alert.state == AlertState::Firing && !is_silenced(&books.silences, alert, now))
            .count()
    }

    pub async fn silence(&self, caller: &Caller, order: SilenceOrder) -> Result<Silence, ApiError> {
        let mut record = self.permit_silence(caller, &order.scope(), "silence").await?;
        let silence = new_silence(order, who(caller), now()).map_err(bad_request)?;
        self.check_names(&silence)?;
        (record.what, record.comment) = (
            format!("{} for {}", record.what, duration(silence.expires_at - silence.created_at)),
            Some(silence.comment.clone()),
        );
        self.alarms.amend(|books| {
            books.silences.retain(|known| known.id != silence.id);
            if books.silences.len() >= MAX_SILENCES {
                return Err(bad_request(format!("there can be at most {MAX_SILENCES} silences at a time")));
            }
            books.unsaved_wishes.put(Shelf::Silences, &silence.id, ("", silence.created_at), &silence);
            books.silences.push(silence.clone());
            Ok(())
        })?;
        self.alarms.save_in_time().await;
        self.audit.note(&[record]).await;
        Ok(silence)
    }

    /// The caller must be an operator of all that the silence can cover. Returns the audit entry for it.
    async fn permit_silence(&self, caller: &Caller, scope: &SilenceScope, verb: &str) -> Result<AuditEntry, ApiError> {
        let (cluster, group) = (scope.cluster.as_deref().map(Into::into), scope.group.as_deref().map(Into::into));
        let record = AuditEntry { cluster, group, ..entry(&who(caller), AuditKind::Alerts, format!("{verb} {scope}")) };
        for cluster in self.chosen_clusters(scope.cluster.as_deref()).unwrap_or(&self.clusters) {
            let of_group = scope.group.as_deref().and_then(|group| cluster.rules().team_of(group));
            let target = Target { cluster: Some(&cluster.name), team: scope.team.as_deref().or(of_group.as_deref()) };
            self.permit(caller, Need::Operate(target), &record).await?;
        }
        Ok(record)
    }

    /// A misspelt name would silence nothing, and nobody would know until the page came. A group may be yet to come.
    fn check_names(&self, Silence { scope, .. }: &Silence) -> Result<(), ApiError> {
        if scope.cluster.is_some() {
            self.cluster(scope.cluster.as_deref())?;
        }
        self.check_team(scope.team.as_deref())?;
        match scope.rule.as_deref().filter(|rule| !self.policy().has_rule(rule)) {
            Some(rule) => Err(ApiError::new(ErrorCode::NotFound, format!("there is no rule `{rule}`"))),
            None => Ok(()),
        }
    }

    /// An alert that it held back is sent at once.
    pub async fn expire_silence(&self, caller: &Caller, ExpiryOrder { id }: ExpiryOrder) -> Result<Silence, ApiError> {
        self.alarms.refresh_in_time().await;
        let scope =
            self.alarms.books().silences.iter().find(|silence| *silence.id == id).map(|silence| silence.scope.clone());
        let missing = || ApiError::new(ErrorCode::NotFound, format!("there is no silence `{id}` in force"));
        let record = self.permit_silence(caller, &scope.ok_or_else(missing)?, "end the silence of").await?;
        let expired = self.alarms.amend(|books| {
            let (silence, now) = (books.silences.iter_mut().find(|silence| *silence.id == id)?, now());
            silence.expires_at = now;
            let silence = silence.clone();
            books.settle(Vec::new(), now);
            Some(silence)
        });
        self.alarms.save_in_time().await;
        self.audit.note(&[record]).await;
        expired.ok_or_else(missing)
    }

    /// A receiver that keeps incidents open is also sent the test's resolution.
    pub async fn test_receiver(&self, caller: &Caller, order: TestOrder) -> Result<Delivery, ApiError> {
        let alerting = self.alarms.alerting();
        let owner = alerting
            .policy
            .teams
            .iter()
            .map(|team| &*team.team.name)
            .find(|team| order.receiver.starts_with(&format!("{team}/")));
        let record = entry(&who(caller), AuditKind::Alerts, format!("send a test to {}", order.receiver));
        self.permit(caller, Need::Operate(Target { cluster: None, team: owner }), &record).await?;
        let receiver = alerting.receivers.iter().find(|receiver| *receiver.name == order.receiver);
        let receiver = receiver
            .ok_or_else(|| ApiError::new(ErrorCode::NotFound, format!("there is no receiver `{}`", order.receiver)))?;
        let message = Message::of_test(now());
        let (delivery, _) = self.alarms.attempt(receiver, &message, now()).await;
        let resolution = (delivery.delivered && receiver.channel.keeps_incidents()).then(|| message.resolved_at(now()));
        self.alarms.follow_up_test(receiver, delivery.clone(), resolution).await;
        self.audit.note(&[record]).await;
        Ok(delivery)
    }
}

fn present(books: &Books, query: &AlertsQuery, limit: usize) -> Alerts {
    let now = now();
    let mut open: Vec<_> = books.open_alerts().filter(|alert| fits(query, alert)).collect();
    open.sort_by_key(|alert| (alert.severity, std::cmp::Reverse(alert.pending_since)));
    let (firing, pending): (Vec<_>, Vec<_>) = open.into_iter().partition(|alert| alert.state == AlertState::Firing);
    let shown = |alerts: &[&Alert]| {
        alerts
            .iter()
            .take(limit)
            .map(|alert| Alert { silenced: is_silenced(&books.silences, alert, now), ..Alert::clone(alert) })
            .collect()
    };
    Alerts {
        firing: shown(&firing),
        firing_total: firing.len() as u32,
        pending: shown(&pending),
        pending_total: pending.len() as u32,
        past: None,
        rules: books.alerting.policy.briefs(),
        silences: books.silences.iter().filter(|silence| silence.expires_at > now).cloned().collect(),
        receivers: books.alerting.receivers.iter().map(|receiver| books.outbox.health(receiver)).collect(),
        refused_files: books.refused_files.clone(),
    }
}
