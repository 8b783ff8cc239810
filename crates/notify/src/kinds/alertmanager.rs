//! The `alertmanager` receiver: posts alerts to Prometheus Alertmanager's API v2.

use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use serde_json::{Value, json};
use tidemark_types::{Alert, DAY, Millis};

use crate::endpoint::Endpoint;
use crate::http::BODY_REJECTED;
use crate::json::without_nulls;
use crate::notification::Notification;
use crate::outcome::{SendError, Sent};
use crate::receiver::{Kind, Sender};
use crate::table::{SettingsError, Table};
use crate::text::format_time;

pub(super) static KIND: Kind = Kind {
    name: "alertmanager",
    keys: &["url", "headers"],
    build,
    keeps_incidents: true,
    groups_alerts: true,
    // Alertmanager forgets its alerts when it restarts.
    needs_renewal: true,
};

/// Alertmanager resolves an alert that is not renewed in time. A week is longer than an outage of Tidemark, which must
/// not resolve anything.
const ALERT_TTL: Millis = 7 * DAY;

#[derive(Debug)]
struct Alertmanager {
    endpoint: Endpoint,
}

fn build(table: &Table<'_>) -> Result<Arc<dyn Sender>, SettingsError> {
    let endpoint = Endpoint { path_suffix: "/api/v2/alerts", ..Endpoint::from_table(table, None)? };
    Ok(Arc::new(Alertmanager { endpoint }))
}

impl Sender for Alertmanager {
    fn check(&self) -> Result<(), SettingsError> {
        self.endpoint.check()
    }

    fn send<'a>(
        &'a self,
        notification: &'a Notification<'a>,
        timeout: Duration,
    ) -> BoxFuture<'a, Result<Sent, SendError>> {
        Box::pin(self.endpoint.post(body(notification).to_string(), BODY_REJECTED, timeout))
    }
}

fn body(notification: &Notification<'_>) -> Value {
    notification.content.alerts.iter().map(|alert| alert_body(notification, alert)).collect()
}

/// Labels identify an alert, so everything that changes goes in the annotations.
fn alert_body(notification: &Notification<'_>, alert: &Alert) -> Value {
    let ends_at = alert.resolved_at.filter(|_| notification.content.resolved).unwrap_or(notification.now + ALERT_TTL);
    json!({
        "labels": without_nulls(json!({
            "alertname": alert.rule, "severity": alert.severity, "cluster": alert.cluster,
            "group": alert.group, "topic": alert.topic, "team": alert.team,
        })),
        "annotations": without_nulls(json!({
            "summary": notification.headline(alert),
            "description": notification.figures(alert),
            "runbook_url": alert.runbook,
        })),
        "startsAt": format_time(alert.fired_at.unwrap_or(alert.pending_since).min(ends_at)),
        "endsAt": format_time(ends_at),
        "generatorURL": notification.link_to(alert),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::receiver::send;
    use crate::testing::{MockServer, build_channel, final_statuses, firing, outgoing, resolved};

    #[test]
    fn a_firing_alert_is_valid_for_a_week() {
        let body = body(&outgoing(&firing("billing")));
        assert_eq!(body[0]["startsAt"], "2026-01-31T08:00:00Z");
        assert_eq!(body[0]["endsAt"], "2026-02-07T08:00:00Z");
    }

    #[test]
    fn a_resolution_has_the_same_labels_and_the_time_of_the_end() {
        let labels =
            json!({"alertname": "lag", "severity": "critical", "cluster": "prod", "group": "a\nb", "team": "pay"});
        assert_eq!(body(&outgoing(&firing("a\nb")))[0]["labels"], labels);
        let resolution = body(&outgoing(&resolved("a\nb")));
        assert_eq!(resolution[0]["labels"], labels);
        assert_eq!(resolution[0]["endsAt"], "2026-01-31T08:01:00Z");
        assert_eq!(resolution[0]["annotations"]["summary"], "a\\nb on prod: it is behind");
    }

    #[tokio::test]
    async fn the_api_path_is_appended_once() {
        for path in ["/prefix/", "/prefix/api/v2/alerts"] {
            let server = MockServer::start(200, "", "");
            let channel = build_channel(&format!("type = 'alertmanager'\nurl = '{}{path}'", server.url)).unwrap();
            send(&channel, &outgoing(&firing("billing"))).await.unwrap();
            assert_eq!(server.request().head.lines().next(), Some("POST /prefix/api/v2/alerts HTTP/1.1"));
        }
    }

    #[tokio::test]
    async fn only_a_rejected_body_is_final() {
        assert_eq!(final_statuses("type = 'alertmanager'").await, [400, 413, 422]);
    }
}
