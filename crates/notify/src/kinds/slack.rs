//! The `slack` receiver: posts the notification's text to an incoming webhook.

use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use serde_json::{Value, json};

use crate::endpoint::Endpoint;
use crate::http::BODY_REJECTED;
use crate::notification::Notification;
use crate::outcome::{SendError, Sent};
use crate::receiver::{Kind, Sender};
use crate::table::{SettingsError, Table};

pub(super) static KIND: Kind = Kind {
    name: "slack",
    keys: &["url", "headers"],
    build,
    keeps_incidents: false,
    groups_alerts: false,
    needs_renewal: false,
};

#[derive(Debug)]
struct Slack {
    endpoint: Endpoint,
}

fn build(table: &Table<'_>) -> Result<Arc<dyn Sender>, SettingsError> {
    Ok(Arc::new(Slack { endpoint: Endpoint::from_table(table, None)? }))
}

impl Sender for Slack {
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

/// Formatting is turned off, because Slack has no escape for its formatting marks. Slack still turns URLs into links.
fn body(notification: &Notification<'_>) -> Value {
    let text = notification.text().replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    json!({"text": text, "mrkdwn": false, "unfurl_links": false})
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{final_statuses, firing, outgoing, settings_error};

    #[test]
    fn a_group_name_cannot_mention_a_channel_or_use_formatting() {
        let body = body(&outgoing(&firing("<!channel> & *x*")));
        let first_line = body["text"].as_str().unwrap().lines().next().unwrap();
        assert_eq!(first_line, "[firing, critical] &lt;!channel&gt; &amp; *x* on prod: it is behind");
        assert_eq!(body["mrkdwn"], false);
        assert_eq!(body["unfurl_links"], false);
    }

    #[test]
    fn the_url_is_required() {
        assert_eq!(settings_error("type = 'slack'"), "it needs `url`");
    }

    #[tokio::test]
    async fn only_a_rejected_body_is_final() {
        assert_eq!(final_statuses("type = 'slack'").await, [400, 413, 422]);
    }
}
