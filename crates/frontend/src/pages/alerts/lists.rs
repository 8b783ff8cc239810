//! Tables of alerts and of rules.

use leptos::prelude::*;
use tidemark_types::{Alert, AlertPhase, Millis, Name, Resolution, RuleSummary, Severity, Symbol, Tone, formatting};

use crate::navigator::{Navigator, cluster_params, paths};
use crate::time::Zone;
use crate::widgets::notice::empty;
use crate::widgets::table::{column, row, table};
use crate::widgets::{Appearance, badge, block, figures, link, name, row_link, text};

fn severity(severity: Severity, is_firing: bool) -> AnyView {
    let appearance = match severity {
        _ if !is_firing => Appearance(Tone::Neutral, Symbol::Dash),
        Severity::Critical | Severity::Error => Appearance(Tone::Critical, Symbol::Octagon),
        Severity::Warning => Appearance(Tone::Warning, Symbol::TriangleUp),
        Severity::Info => Appearance(Tone::Neutral, Symbol::DashedCircle),
    };
    badge(appearance, severity.key())
}

fn receivers(names: &[Name]) -> AnyView {
    if names.is_empty() { text("absent", "none") } else { text("", names.join(", ")) }
}

/// A table of alerts. `show_subjects` is false on a group's page, where all alerts are about that group.
pub fn alerts(label: &'static str, alerts: &[Alert], now: Millis, show_subjects: bool) -> AnyView {
    let columns = [
        column("Severity", "verdict"),
        column(if show_subjects { "Subject" } else { "State" }, "row-title"),
        column("Rule", ""),
        column("Began", ""),
        column("Lasted", "number"),
        column("Reason", "description"),
        column("Receivers", ""),
    ];
    let rows = alerts.iter().map(|alert| {
        let began = alert.fired_at.unwrap_or(alert.pending_since);
        let cells = [
            severity(alert.severity, alert.state == AlertPhase::Firing),
            subject(alert, show_subjects),
            text("", &*alert.rule),
            link(link_at_time(alert, began), text("", Zone::get().format_timestamp(began))),
            text("", formatting::format_duration(alert.resolved_at.unwrap_or(now) - began)),
            text("", reason(alert)),
            receivers(&alert.receivers),
        ];
        row(alert.group.as_ref().unwrap_or(&alert.rule), cells)
    });
    table("cards wrapping", label, &columns, rows)
}

fn link_at_time(alert: &Alert, at: Millis) -> String {
    let params = cluster_params(&alert.cluster).append("at", at);
    match &alert.group {
        Some(group) => Navigator::get().link(paths::GROUP, params.append("name", group)),
        None => Navigator::get().link(paths::OVERVIEW, params),
    }
}

fn subject(alert: &Alert, show_subject: bool) -> AnyView {
    let navigator = Navigator::get();
    let main_content = match (&alert.group, alert.state) {
        (Some(group), _) if show_subject => row_link(navigator.group_link(&alert.cluster, group), name(group)),
        (None, _) => row_link(
            navigator.link(paths::CLUSTER, cluster_params(&alert.cluster)),
            name(&format!("cluster {}", alert.cluster)),
        ),
        (_, AlertPhase::Pending) => text("", "pending"),
        (_, AlertPhase::Firing) => text("strong", "firing"),
        (_, AlertPhase::Resolved) => text("muted", "resolved"),
    };
    let tags =
        [alert.topic.as_deref(), alert.team.as_deref().filter(|_| show_subject), alert.silenced.then_some("silenced")];
    block("named", [main_content].into_iter().chain(tags.into_iter().flatten().map(|tag| text("tag", tag))))
}

fn reason(alert: &Alert) -> String {
    match (alert.trigger.as_ref(), alert.resolution) {
        (Some(trigger), Some(Resolution::Recovered)) => trigger.reason.clone(),
        (Some(trigger), Some(resolution)) => format!("{}; {}", trigger.reason, resolution.label()),
        _ => alert.latest.reason.clone(),
    }
}

pub fn rules(rules: &[RuleSummary]) -> AnyView {
    if rules.is_empty() {
        return empty("No rule applies", "No notifications are sent for this group.");
    }
    let columns = [
        column("Rule", "row-title"),
        column("Team", ""),
        column("Severity", ""),
        column("When", "description"),
        column("Receivers", ""),
    ];
    let rows = rules.iter().map(|rule| {
        let cells = [
            text("", &*rule.name),
            rule.team.as_deref().map_or_else(figures::none, |team| text("", team)),
            text("", rule.severity.key()),
            text("", rule.condition.clone()),
            rule.receivers.as_deref().map_or_else(|| text("muted", "the group's team"), receivers),
        ];
        row(&rule.name, cells)
    });
    table("cards wrapping", "Rules", &columns, rows)
}
