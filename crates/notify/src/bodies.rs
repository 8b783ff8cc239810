//! The JSON that each kind of receiver takes.

use serde_json::{Map, Value, json};
use tidemark_core::alerts::Message;
use tidemark_types::{Alert, DAY};

use crate::wording::{Letter, clipped, moment, one_line};

/// PagerDuty allows 1,024 and does not say of what; bytes are the safe reading.
const SUMMARY_BYTES: usize = 1_024;

/// Alertmanager ends an alert that is not renewed. This outlasts an outage of Tidemark, which must resolve nothing.
const ALERTMANAGER_LEASE: i64 = 7 * DAY;

fn fields(value: Value) -> Map<String, Value> {
    match value {
        Value::Object(fields) => fields,
        _ => Map::new(),
    }
}

fn alert_fields(letter: &Letter<'_>, alert: &Alert) -> Map<String, Value> {
    let mut all = fields(json!(Alert { latest: letter.finding(alert).clone(), ..alert.clone() }));
    all.insert("link".to_owned(), letter.link_to(alert).into());
    all
}

/// A single alert's fields are repeated at the top, so that the simplest receiver needs no loop.
pub fn webhook(letter: &Letter<'_>) -> Value {
    let message = letter.message;
    let mut body = letter.single().map(|alert| alert_fields(letter, alert)).unwrap_or_default();
    body.extend(fields(json!({
        "id": message.id,
        "state": if message.resolved { "resolved" } else { "firing" },
        "reminder": message.reminder,
        "severity": letter.severity(),
        "team": letter.team(),
        "summary": letter.subject(),
        "text": letter.text(),
        "runbook": letter.runbook(),
        "link": letter.link(),
        "alerts": message.alerts.iter().map(|alert| alert_fields(letter, alert)).collect::<Vec<_>>(),
    })));
    body.into()
}

/// The webhook's body for a made-up alert, to try a template on.
pub fn sample() -> Value {
    let message = Message::of_test(0);
    webhook(&Letter { message: &message, queued_at: 0, now: 0, public_url: "" })
}

/// Slack's formatting marks have no escape, so formatting is off. It links an address by itself.
pub fn slack(letter: &Letter<'_>) -> Value {
    let text = letter.text().replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    json!({"text": text, "mrkdwn": false, "unfurl_links": false})
}

pub fn pagerduty(letter: &Letter<'_>, routing_key: &str) -> Value {
    let (message, summary) = (letter.message, letter.subject());
    if message.resolved {
        return json!({"routing_key": routing_key, "event_action": "resolve", "dedup_key": message.id});
    }
    let name = |name: Option<&str>| name.map(|name| clipped(&one_line(name), 200));
    let payload = without_nulls(json!({
        "summary": &summary[..summary.floor_char_boundary(SUMMARY_BYTES)],
        "severity": letter.severity(),
        "source": name(message.alerts.first().map(|alert| &*alert.cluster)),
        "component": name(letter.single().and_then(|alert| alert.group.as_deref())),
        "group": name(letter.team()),
        "class": name(letter.single().map(|alert| &*alert.rule)),
        "timestamp": moment(letter.queued_at),
        "custom_details": {"details": letter.details()},
    }));
    let runbook = letter.runbook().map(|runbook| json!({"href": runbook, "text": "Runbook"}));
    let links: Vec<_> =
        [json!({"href": letter.link(), "text": "Open in Tidemark"})].into_iter().chain(runbook).collect();
    json!({
        "routing_key": routing_key, "event_action": "trigger", "dedup_key": message.id, "payload": payload,
        "client": "Tidemark", "client_url": letter.link(), "links": links,
    })
}

/// Labels are an alert's identity, so all that changes is in the annotations.
pub fn alertmanager(letter: &Letter<'_>) -> Value {
    let entry = |alert: &Alert| {
        let ends_at = alert.resolved_at.filter(|_| letter.message.resolved).unwrap_or(letter.now + ALERTMANAGER_LEASE);
        json!({
            "labels": without_nulls(json!({
                "alertname": alert.rule, "severity": alert.severity, "cluster": alert.cluster,
                "group": alert.group, "topic": alert.topic, "team": alert.team,
            })),
            "annotations": without_nulls(json!({
                "summary": letter.headline(alert), "description": letter.figures(alert), "runbook_url": alert.runbook,
            })),
            "startsAt": moment(alert.fired_at.unwrap_or(alert.pending_since).min(ends_at)),
            "endsAt": moment(ends_at),
            "generatorURL": letter.link_to(alert),
        })
    };
    letter.message.alerts.iter().map(entry).collect()
}

fn without_nulls(object: Value) -> Value {
    fields(object).into_iter().filter(|(_, value)| !value.is_null()).collect()
}
