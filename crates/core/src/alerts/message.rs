//! What a receiver is told.

use serde::{Deserialize, Serialize};
use tidemark_types::{Alert, AlertState, Finding, Millis, Name, Resolution, Severity, Status};

use super::stable_id;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Message {
    /// The page's: the same in its firing message, its reminders and its resolution.
    pub id: Name,
    pub resolved: bool,
    pub reminder: bool,
    /// Never empty.
    pub alerts: Vec<Alert>,
}

impl Message {
    /// Says plainly that it is a test, and has every field that a real one can have.
    pub fn of_test(now: Millis) -> Self {
        let finding = Finding {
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
            state: AlertState::Firing,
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
            latest: finding.clone(),
            trigger: Some(finding),
        };
        Self { id: alert.id.clone(), resolved: false, reminder: false, alerts: vec![alert] }
    }

    pub fn resolved_at(mut self, now: Millis) -> Self {
        for alert in &mut self.alerts {
            (alert.state, alert.resolved_at, alert.resolution) =
                (AlertState::Resolved, Some(now), Some(Resolution::Recovered));
        }
        Self { resolved: true, ..self }
    }
}
