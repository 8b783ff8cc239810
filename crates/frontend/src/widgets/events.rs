//! A timeline of events, each a way back to its moment.

use leptos::prelude::*;
use tidemark_types::Event;

use super::controls::going_back;
use super::notice::empty;
use super::table::{column, row, table};
use super::{link, name, nothing, several, status, text};
use crate::address::{Address, in_cluster, paths};
use crate::time::Zone;

pub const SHOWN: u32 = 50;

/// `group` is the one that the page is about, whose name need not be repeated.
pub fn timeline(events: &[Event], cluster: Option<&str>, group: Option<&str>) -> AnyView {
    if events.is_empty() {
        return empty(
            "No events",
            "Status changes, rebalances, rewinds and changes to topics and brokers appear here.",
        );
    }
    let (address, zone) = (Address::get(), Zone::get());
    let rows = events.iter().map(|event| {
        let moment = cluster.map(in_cluster).unwrap_or_default().and("at", event.at);
        let then = match event.group.as_deref().or(group) {
            Some(name) => address.link(paths::GROUP, moment.and("name", name)),
            None => address.link(paths::OVERVIEW, moment),
        };
        let subject = event.group.as_deref().filter(|_| group.is_none()).map_or_else(nothing, name);
        let message =
            event.status.and_then(|_| event.message.split_once(": ")).map_or(&*event.message, |(_, reason)| reason);
        let what = several([subject, event.status.map_or_else(nothing, status), text("", message)]);
        row(event.at, [link(then, text("", zone.moment(event.at))), what])
    });
    several([
        table("events", "Events", &[column("When", "when"), column("What", "what")], rows),
        going_back(&events.iter().map(|event| event.at).collect::<Vec<_>>(), SHOWN),
    ])
}
