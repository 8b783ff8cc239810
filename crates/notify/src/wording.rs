//! A message in words. Whatever comes from a name is kept on one line, so that it cannot forge another.

use tidemark_core::alerts::Message;
use tidemark_types::words::{count, duration, exact};
use tidemark_types::{Alert, Finding, Millis, Severity, paths};

/// A digest spells out this many of its alerts.
const LISTED: usize = 20;
const LONGEST_NAME: usize = 200;
const LONGEST_REASON: usize = 600;

pub struct Letter<'a> {
    pub message: &'a Message,
    pub queued_at: Millis,
    pub now: Millis,
    /// With the base path, and no slash at the end.
    pub public_url: &'a str,
}

/// Line breaks and other controls are spelt out, as `\n`.
pub fn one_line(text: &str) -> String {
    let is_control = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars().map(|c| if is_control(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

pub fn clipped(text: &str, most: usize) -> String {
    if text.chars().count() <= most { text.to_owned() } else { text.chars().take(most - 1).chain(['…']).collect() }
}

fn name(text: &str) -> String {
    clipped(&one_line(text), LONGEST_NAME)
}

pub fn moment(at: Millis) -> String {
    jiff::Timestamp::from_millisecond(at).unwrap_or_default().to_string()
}

impl Letter<'_> {
    /// Its only alert, unless it is a digest.
    pub(crate) fn single(&self) -> Option<&Alert> {
        self.message.alerts.first().filter(|_| self.message.alerts.len() == 1)
    }

    pub(crate) fn team(&self) -> Option<&str> {
        self.message.alerts.first()?.team.as_deref()
    }

    pub(crate) fn severity(&self) -> Severity {
        self.message.alerts.iter().map(|alert| alert.severity).min().unwrap_or_default()
    }

    pub(crate) fn runbook(&self) -> Option<&str> {
        self.message.alerts.iter().find_map(|alert| alert.runbook.as_deref())
    }

    /// How things stood when the message was made, unless it is the page of an alert that had ended by then.
    pub(crate) fn finding<'a>(&self, alert: &'a Alert) -> &'a Finding {
        alert
            .trigger
            .as_ref()
            .filter(|_| !self.message.resolved && alert.resolved_at.is_some())
            .unwrap_or(&alert.latest)
    }

    pub fn subject(&self) -> String {
        let stage = match self.message {
            Message { resolved: true, .. } => "resolved".to_owned(),
            Message { reminder: true, .. } => format!("still firing, {}", self.severity().key()),
            _ => format!("firing, {}", self.severity().key()),
        };
        let what = self.single().map_or_else(
            || {
                let whose = self.team().map(|team| format!(" of team {}", name(team))).unwrap_or_default();
                format!("{}{whose}", count(self.message.alerts.len(), "alert"))
            },
            |alert| self.headline(alert),
        );
        format!("[{stage}] {what}")
    }

    pub(crate) fn headline(&self, alert: &Alert) -> String {
        let topic = alert.topic.as_deref().map(|topic| format!(" in {}", name(topic))).unwrap_or_default();
        let subject = match &alert.group {
            Some(group) => format!("{}{topic} on {}", name(group), name(&alert.cluster)),
            None => format!("cluster {}", name(&alert.cluster)),
        };
        format!("{subject}: {}", clipped(&one_line(&self.finding(alert).reason), LONGEST_REASON))
    }

    /// All but the subject.
    pub(crate) fn details(&self) -> String {
        let mut lines = match self.single() {
            Some(alert) => vec![
                self.figures(alert),
                format!("As of {}. {}", to_the_second(self.finding(alert).as_of), period(alert)),
            ],
            None => self.digest(),
        };
        lines.extend(self.team().map(|team| format!("Team: {}", name(team))));
        lines.extend(self.runbook().map(|runbook| format!("Runbook: {}", one_line(runbook))));
        lines.push(format!("Open: {}", self.link()));
        lines.retain(|line| !line.is_empty());
        lines.join("\n")
    }

    pub(crate) fn text(&self) -> String {
        format!("{}\n{}", self.subject(), self.details())
    }

    fn digest(&self) -> Vec<String> {
        let alerts = &self.message.alerts;
        let line = |alert| match self.figures(alert) {
            figures if figures.is_empty() => format!("- {}", self.headline(alert)),
            figures => format!("- {} ({figures})", self.headline(alert)),
        };
        let more = (alerts.len() > LISTED).then(|| format!("and {} more", exact((alerts.len() - LISTED) as i64)));
        alerts.iter().take(LISTED).map(line).chain(more).collect()
    }

    pub(crate) fn figures(&self, alert: &Alert) -> String {
        let finding = self.finding(alert);
        let figures = [
            finding.status.map(|status| format!("Status: {}", status.label())),
            finding.lag.map(|lag| format!("lag {}", exact(lag))),
            finding.time_lag_ms.filter(|wait| *wait > 0).map(|wait| format!("{} behind", duration(wait))),
            finding.data_loss_in_ms.map(|left| format!("data loss in about {}", duration(left))),
            finding.member_count.map(|members| count(members, "member")),
        ];
        figures.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }

    pub(crate) fn link(&self) -> String {
        match self.single() {
            Some(alert) => self.link_to(alert),
            None => self.page(paths::ALERTS, [("team", self.team())]),
        }
    }

    /// The group as it was at the moment that the message is about.
    pub(crate) fn link_to(&self, alert: &Alert) -> String {
        let finding = self.finding(alert);
        // A group that is gone is shown at the last poll that had it, or before its alert fired.
        let at = match finding.status {
            Some(_) => finding.as_of,
            None if alert.trigger.as_ref().is_some_and(|trigger| trigger.status.is_some()) => alert.pending_since,
            None => alert.pending_since - 1,
        };
        match alert.group.as_deref() {
            Some(group) => self.page(
                paths::GROUP,
                [("cluster", Some(&*alert.cluster)), ("name", Some(group)), ("at", Some(&at.to_string()))],
            ),
            None => self.page(paths::ALERTS, []),
        }
    }

    fn page<const N: usize>(&self, path: &str, query: [(&str, Option<&str>); N]) -> String {
        let pairs = query.into_iter().filter_map(|(key, value)| Some((key, value?)));
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
        format!("{}{path}{}{query}", self.public_url, if query.is_empty() { "" } else { "?" })
    }
}

fn to_the_second(at: Millis) -> String {
    moment(at / 1_000 * 1_000)
}

fn period(alert: &Alert) -> String {
    let fired_at = alert.fired_at.unwrap_or(alert.pending_since);
    let ending =
        alert.resolved_at.map(|at| format!(", and ended {} later", duration(at - fired_at))).unwrap_or_default();
    format!("Rule {} fired at {}{ending}", name(&alert.rule), to_the_second(fired_at))
}
