//! Tables of alerts and of rules.

use leptos::prelude::*;
use tidemark_types::{Alert, AlertState, Millis, Name, Resolution, RuleBrief, Severity, Symbol, Tone, words};

use crate::address::{Address, in_cluster, paths};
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
    if names.is_empty() { text("absent", "nobody") } else { text("", names.join(", ")) }
}

/// Without `subjects`, the page is about their group.
pub fn alerts(label: &'static str, alerts: &[Alert], now: Millis, subjects: bool) -> AnyView {
    let columns = [
        column("Severity", "verdict"),
        column(if subjects { "Subject" } else { "State" }, "lead"),
        column("Rule", ""),
        column("Began", ""),
        column("Lasted", "number"),
        column("Reason", "what"),
        column("Goes to", ""),
    ];
    let rows = alerts.iter().map(|alert| {
        let began = alert.fired_at.unwrap_or(alert.pending_since);
        let cells = [
            severity(alert.severity, alert.state == AlertState::Firing),
            subject(alert, subjects),
            text("", &*alert.rule),
            link(moment_link(alert, began), text("", Zone::get().moment(began))),
            text("", words::duration(alert.resolved_at.unwrap_or(now) - began)),
            text("", reason(alert)),
            receivers(&alert.receivers),
        ];
        row(alert.group.as_ref().unwrap_or(&alert.rule), cells)
    });
    table("cards prose", label, &columns, rows)
}

fn moment_link(alert: &Alert, at: Millis) -> String {
    let moment = in_cluster(&alert.cluster).and("at", at);
    match &alert.group {
        Some(group) => Address::get().link(paths::GROUP, moment.and("name", group)),
        None => Address::get().link(paths::OVERVIEW, moment),
    }
}

fn subject(alert: &Alert, named: bool) -> AnyView {
    let address = Address::get();
    let lead = match (&alert.group, alert.state) {
        (Some(group), _) if named => row_link(address.group(&alert.cluster, group), name(group)),
        (None, _) => row_link(
            address.link(paths::CLUSTER, in_cluster(&alert.cluster)),
            name(&format!("cluster {}", alert.cluster)),
        ),
        (_, AlertState::Pending) => text("", "pending"),
        (_, AlertState::Firing) => text("strong", "firing"),
        (_, AlertState::Resolved) => text("quiet", "resolved"),
    };
    let tags = [alert.topic.as_deref(), alert.team.as_deref().filter(|_| named), alert.silenced.then_some("silenced")];
    block("named", [lead].into_iter().chain(tags.into_iter().flatten().map(|tag| text("tag", tag))))
}

fn reason(alert: &Alert) -> String {
    match (alert.trigger.as_ref(), alert.resolution) {
        (Some(trigger), Some(Resolution::Recovered)) => trigger.reason.clone(),
        (Some(trigger), Some(ending)) => format!("{}; {}", trigger.reason, ending.label()),
        _ => alert.latest.reason.clone(),
    }
}

pub fn rules(rules: &[RuleBrief]) -> AnyView {
    if rules.is_empty() {
        return empty("No rule applies", "Nobody is paged for this group.");
    }
    let columns = [
        column("Rule", "lead"),
        column("Team", ""),
        column("Severity", ""),
        column("When", "what"),
        column("Goes to", ""),
    ];
    let rows = rules.iter().map(|rule| {
        let cells = [
            text("", &*rule.name),
            rule.team.as_deref().map_or_else(figures::none, |team| text("", team)),
            text("", rule.severity.key()),
            text("", rule.condition.clone()),
            rule.receivers.as_deref().map_or_else(|| text("quiet", "the group's team"), receivers),
        ];
        row(&rule.name, cells)
    });
    table("cards prose", "Rules", &columns, rows)
}
