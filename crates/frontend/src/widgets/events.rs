//! A table of events. Each event links to the page as it was at that time.

use leptos::prelude::*;
use tidemark_types::Event;

use super::controls::time_pager;
use super::notice::empty;
use super::table::{column, row, table};
use super::{fragment, link, name, nothing, status, text};
use crate::navigator::{Navigator, cluster_params, paths};
use crate::time::Zone;

pub const PAGE_SIZE: u32 = 50;

/// `group` is the group that the page is about. Its name is left out of the rows.
pub fn timeline(events: &[Event], cluster: Option<&str>, group: Option<&str>) -> AnyView {
    if events.is_empty() {
        return empty(
            "No events",
            "Status changes, rebalances, rewinds and changes to topics and brokers appear here.",
        );
    }
    let navigator = Navigator::get();
    let zone = Zone::get();
    let rows = events.iter().map(|event| {
        let params = cluster.map(cluster_params).unwrap_or_default().append("at", event.at);
        let href = match event.group.as_deref().or(group) {
            Some(name) => navigator.link(paths::GROUP, params.append("name", name)),
            None => navigator.link(paths::OVERVIEW, params),
        };
        let subject = event.group.as_deref().filter(|_| group.is_none()).map_or_else(nothing, name);
        let message =
            event.status.and_then(|_| event.message.split_once(": ")).map_or(&*event.message, |(_, reason)| reason);
        let description = fragment([subject, event.status.map_or_else(nothing, status), text("", message)]);
        row(event.at, [link(href, text("", zone.format_timestamp(event.at))), description])
    });
    fragment([
        table("events", "Events", &[column("When", "when"), column("What", "description")], rows),
        time_pager(&events.iter().map(|event| event.at).collect::<Vec<_>>(), PAGE_SIZE),
    ])
}
