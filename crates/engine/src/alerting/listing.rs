//! Copies the alerts out of the alerting state, for requests.

use tidemark_core::alerts::is_silenced;
use tidemark_types::{Alert, AlertPhase, Alerts, AlertsQuery};

use super::manager::AlertManager;
use crate::clock::now;

pub fn matches_query(alert: &Alert, query: &AlertsQuery) -> bool {
    let filters = [
        (&query.cluster, Some(&alert.cluster)),
        (&query.group, alert.group.as_ref()),
        (&query.team, alert.team.as_ref()),
    ];
    filters.into_iter().all(|(wanted, name)| wanted.is_none() || wanted.as_deref() == name.map(|name| &**name))
}

impl AlertManager {
    /// How many alerts are firing and not silenced.
    pub fn count_firing(&self) -> usize {
        let state = self.state();
        let now = now();
        let firing = state.open_alerts().filter(|alert| alert.state == AlertPhase::Firing);
        firing.filter(|alert| !is_silenced(&state.silences, alert, now)).count()
    }

    /// Lists what is in memory. So `past` has only the recently resolved alerts, and is not filtered.
    pub fn list(&self, query: &AlertsQuery, limit: usize) -> Alerts {
        let state = self.state();
        let now = now();
        let mut open: Vec<_> = state.open_alerts().filter(|alert| matches_query(alert, query)).collect();
        open.sort_by_key(|alert| (alert.severity, std::cmp::Reverse(alert.pending_since)));
        let (firing, pending): (Vec<_>, Vec<_>) = open.into_iter().partition(|alert| alert.state == AlertPhase::Firing);
        let copy = |alert: &&Alert| Alert { silenced: is_silenced(&state.silences, alert, now), ..Alert::clone(alert) };
        Alerts {
            firing: firing.iter().take(limit).map(copy).collect(),
            firing_total: firing.len() as u32,
            pending: pending.iter().take(limit).map(copy).collect(),
            pending_total: pending.len() as u32,
            past: Some(state.recently_resolved.iter().cloned().collect()),
            rules: state.settings.policy.rule_summaries(),
            silences: state.silences.iter().filter(|silence| silence.expires_at > now).cloned().collect(),
            receivers: state.settings.receivers.iter().map(|receiver| state.outbox.health(receiver)).collect(),
            refused_files: state.reload_errors.clone(),
        }
    }
}
