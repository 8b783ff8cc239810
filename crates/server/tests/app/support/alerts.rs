//! Settings and waits for tests that send notifications.

use serde_json::Value;
use tidemark_testkit::{App, eventually};

use crate::support::fixture::now_ms;

/// Turns off health alerts. On a busy machine a late poll would fire one, and tests do not expect it.
pub const NO_HEALTH_ALERTS: &str = "alerts.health_receivers = []\n";
pub const LAG_RULE: &str = "[[rule]]\nname = 'lag'\nlag_above = 5\n";

pub fn receiver_toml(name: &str, kind: &str, url: &str) -> String {
    format!("[[receiver]]\nname = '{name}'\ntype = '{kind}'\nurl = '{url}'\n")
}

/// Waits until every notification is sent and the result is saved.
pub fn await_delivery(app: &App) {
    let is_empty = |receiver: &Value| receiver["undelivered"] == 0;
    let receivers = eventually(
        || app.api("alerts", &[])["receivers"].as_array().unwrap().clone(),
        |receivers| receivers.iter().all(is_empty),
    );
    assert!(!receivers.is_empty(), "Tidemark has no receiver to wait for");
    app.watch_polls(5, now_ms() + 1_000, || ());
}
