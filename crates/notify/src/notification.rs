//! The text and links of a notification. Names from Kafka are kept on one line, so that they cannot forge another.

use tidemark_core::alerts::AlertNotification;
use tidemark_types::formatting::{format_count, format_duration, format_exact};
use tidemark_types::{Alert, AlertEvidence, Millis, Severity, paths};

use crate::text::{format_name, format_time, one_line, truncate};

/// A digest lists this many alerts, and counts the rest.
const MAX_LISTED_ALERTS: usize = 20;
const MAX_REASON_CHARS: usize = 600;

/// A notification that is about to be sent, with the times and the URL that its text needs.
pub struct Notification<'a> {
    pub content: &'a AlertNotification,
    pub queued_at: Millis,
    pub now: Millis,
    /// Includes the base path, and has no slash at the end.
    pub public_url: &'a str,
}

impl Notification<'_> {
    /// Returns `None` for a digest.
    pub(crate) fn single_alert(&self) -> Option<&Alert> {
        self.content.alerts.first().filter(|_| self.content.alerts.len() == 1)
    }

    pub(crate) fn team(&self) -> Option<&str> {
        self.content.alerts.first()?.team.as_deref()
    }

    /// Returns the worst severity of the alerts.
    pub(crate) fn severity(&self) -> Severity {
        self.content.alerts.iter().map(|alert| alert.severity).min().unwrap_or_default()
    }

    pub(crate) fn runbook(&self) -> Option<&str> {
        self.content.alerts.iter().find_map(|alert| alert.runbook.as_deref())
    }

    /// Returns the figures to report, normally the latest. A firing notification for an alert that has already ended
    /// reports the figures that made the alert fire.
    pub(crate) fn evidence<'a>(&self, alert: &'a Alert) -> &'a AlertEvidence {
        alert
            .trigger
            .as_ref()
            .filter(|_| !self.content.resolved && alert.resolved_at.is_some())
            .unwrap_or(&alert.latest)
    }

    pub fn subject(&self) -> String {
        let stage = match self.content {
            AlertNotification { resolved: true, .. } => "resolved".to_owned(),
            AlertNotification { reminder: true, .. } => format!("still firing, {}", self.severity().key()),
            _ => format!("firing, {}", self.severity().key()),
        };
        let about = self.single_alert().map_or_else(
            || {
                let of_team = self.team().map(|team| format!(" of team {}", format_name(team))).unwrap_or_default();
                format!("{}{of_team}", format_count(self.content.alerts.len(), "alert"))
            },
            |alert| self.headline(alert),
        );
        format!("[{stage}] {about}")
    }

    pub(crate) fn headline(&self, alert: &Alert) -> String {
        let topic = alert.topic.as_deref().map(|topic| format!(" in {}", format_name(topic))).unwrap_or_default();
        let subject = match &alert.group {
            Some(group) => format!("{}{topic} on {}", format_name(group), format_name(&alert.cluster)),
            None => format!("cluster {}", format_name(&alert.cluster)),
        };
        format!("{subject}: {}", truncate(&one_line(&self.evidence(alert).reason), MAX_REASON_CHARS))
    }

    /// Returns the lines that follow the subject.
    pub(crate) fn details(&self) -> String {
        let mut lines = match self.single_alert() {
            Some(alert) => vec![
                self.figures(alert),
                format!("As of {}. {}", format_time_in_seconds(self.evidence(alert).as_of), describe_period(alert)),
            ],
            None => self.digest_lines(),
        };
        lines.extend(self.team().map(|team| format!("Team: {}", format_name(team))));
        lines.extend(self.runbook().map(|runbook| format!("Runbook: {}", one_line(runbook))));
        lines.push(format!("Open: {}", self.link()));
        lines.retain(|line| !line.is_empty());
        lines.join("\n")
    }

    pub(crate) fn text(&self) -> String {
        format!("{}\n{}", self.subject(), self.details())
    }

    fn digest_lines(&self) -> Vec<String> {
        let alerts = &self.content.alerts;
        let line = |alert| match self.figures(alert) {
            figures if figures.is_empty() => format!("- {}", self.headline(alert)),
            figures => format!("- {} ({figures})", self.headline(alert)),
        };
        let remainder = (alerts.len() > MAX_LISTED_ALERTS)
            .then(|| format!("and {} more", format_exact((alerts.len() - MAX_LISTED_ALERTS) as i64)));
        alerts.iter().take(MAX_LISTED_ALERTS).map(line).chain(remainder).collect()
    }

    pub(crate) fn figures(&self, alert: &Alert) -> String {
        let evidence = self.evidence(alert);
        let figures = [
            evidence.status.map(|status| format!("Status: {}", status.label())),
            evidence.lag.map(|lag| format!("lag {}", format_exact(lag))),
            evidence
                .time_lag_ms
                .filter(|time_lag| *time_lag > 0)
                .map(|time_lag| format!("{} behind", format_duration(time_lag))),
            evidence.data_loss_in_ms.map(|time_left| format!("data loss in about {}", format_duration(time_left))),
            evidence.member_count.map(|members| format_count(members, "member")),
        ];
        figures.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }

    pub(crate) fn link(&self) -> String {
        match self.single_alert() {
            Some(alert) => self.link_to(alert),
            None => self.page_url(paths::ALERTS, [("team", self.team())]),
        }
    }

    /// Links to the group's page at the time that the notification describes.
    pub(crate) fn link_to(&self, alert: &Alert) -> String {
        let evidence = self.evidence(alert);
        // For a deleted group, link to the last poll that had the group, or to a time before its alert fired.
        let at = match evidence.status {
            Some(_) => evidence.as_of,
            None if alert.trigger.as_ref().is_some_and(|trigger| trigger.status.is_some()) => alert.pending_since,
            None => alert.pending_since - 1,
        };
        match alert.group.as_deref() {
            Some(group) => self.page_url(
                paths::GROUP,
                [("cluster", Some(&*alert.cluster)), ("name", Some(group)), ("at", Some(&at.to_string()))],
            ),
            None => self.page_url(paths::ALERTS, []),
        }
    }

    fn page_url<const N: usize>(&self, path: &str, query: [(&str, Option<&str>); N]) -> String {
        let pairs = query.into_iter().filter_map(|(key, value)| Some((key, value?)));
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
        format!("{}{path}{}{query}", self.public_url, if query.is_empty() { "" } else { "?" })
    }
}

fn format_time_in_seconds(at: Millis) -> String {
    format_time(at / 1_000 * 1_000)
}

fn describe_period(alert: &Alert) -> String {
    let fired_at = alert.fired_at.unwrap_or(alert.pending_since);
    let ending =
        alert.resolved_at.map(|at| format!(", and ended {} later", format_duration(at - fired_at))).unwrap_or_default();
    format!("Rule {} fired at {}{ending}", format_name(&alert.rule), format_time_in_seconds(fired_at))
}

#[cfg(test)]
mod tests {
    use crate::testing::{NOW, digest, firing, outgoing, resolved};

    #[test]
    fn the_subject_starts_with_the_state() {
        let mut message = firing("billing");
        assert_eq!(outgoing(&message).subject(), "[firing, critical] billing on prod: it is behind");
        message.reminder = true;
        assert_eq!(outgoing(&message).subject(), "[still firing, critical] billing on prod: it is behind");
        assert_eq!(outgoing(&resolved("billing")).subject(), "[resolved] billing on prod: it is behind");
    }

    #[test]
    fn a_group_name_cannot_add_a_line_or_a_query_parameter() {
        let text = outgoing(&firing("a\nOpen: b&at=0")).text();
        let links = Vec::from_iter(text.lines().filter(|line| line.starts_with("Open: ")));
        let query = "cluster=prod&name=a%0AOpen%3A+b%26at%3D0&at=1769846400000";
        assert_eq!(links, [format!("Open: https://tidemark.example/consumer-group?{query}")]);
    }

    #[test]
    fn a_digest_lists_twenty_alerts_and_counts_the_rest() {
        let text = outgoing(&digest(23)).text();
        assert!(text.starts_with("[firing, critical] 23 alerts of team pay\n"), "{text}");
        assert_eq!(text.lines().filter(|line| line.starts_with("- ")).count(), 20);
        assert!(text.ends_with("and 3 more\nTeam: pay\nOpen: https://tidemark.example/alerts?team=pay"), "{text}");
    }

    #[test]
    fn a_late_firing_notification_reports_what_made_the_alert_fire() {
        let mut message = firing("billing");
        message.alerts[0].trigger.as_mut().unwrap().reason = "it has stopped".to_owned();
        message.alerts[0].resolved_at = Some(NOW + 1_000);
        assert_eq!(outgoing(&message).subject(), "[firing, critical] billing on prod: it has stopped");
    }
}
