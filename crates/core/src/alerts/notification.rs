//! A notification: what one receiver is sent about one alert or one digest.

use serde::{Deserialize, Serialize};
use tidemark_types::{Alert, AlertEvidence, AlertPhase, Millis, Name, Resolution, Severity, Status};

use super::stable_id;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AlertNotification {
    /// The same in the firing notification, its reminders and its resolution.
    pub id: Name,
    pub resolved: bool,
    pub reminder: bool,
    /// Never empty.
    pub alerts: Vec<Alert>,
}

impl AlertNotification {
    /// A test notification. It says that it is a test, and has the fields of a real notification.
    pub fn for_test(now: Millis) -> Self {
        let evidence = AlertEvidence {
            as_of: now,
            reason: "this is a test from Tidemark; nothing is wrong".to_owned(),
            status: Some(Status::Ok),
            lag: Some(0),
            time_lag_ms: Some(0),
            data_loss_in_ms: None,
            member_count: Some(0),
        };
        let alert = Alert {
            id: stable_id(["test", &now.to_string()]),
            rule: "test".into(),
            severity: Severity::Info,
            state: AlertPhase::Firing,
            cluster: "test".into(),
            group: Some("test".into()),
            topic: None,
            team: None,
            runbook: None,
            receivers: [].into(),
            silenced: false,
            pending_since: now,
            fired_at: Some(now),
            resolved_at: None,
            resolution: None,
            latest: evidence.clone(),
            trigger: Some(evidence),
        };
        Self { id: alert.id.clone(), resolved: false, reminder: false, alerts: vec![alert] }
    }

    /// The resolution of this notification, with all of its alerts recovered at `now`.
    pub fn into_resolved(mut self, now: Millis) -> Self {
        for alert in &mut self.alerts {
            alert.state = AlertPhase::Resolved;
            alert.resolved_at = Some(now);
            alert.resolution = Some(Resolution::Recovered);
        }
        Self { resolved: true, ..self }
    }
}
