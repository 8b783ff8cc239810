//! The line under a page's charts that describes the time under the crosshair.

use leptos::prelude::*;
use tidemark_types::Event;

use super::axes::Window;
use super::crosshair::Crosshair;
use crate::navigator::Navigator;
use crate::time::Zone;
use crate::widgets::controls::choice;
use crate::widgets::{block, text};

/// Shows the time under the crosshair and the events at that time.
/// On a group's page, a pinned time also gets a link to the group at that time.
pub fn readout(crosshair: Crosshair, window: Window, events: Vec<Event>, is_group_page: bool) -> AnyView {
    let navigator = Navigator::get();
    let shading_hint = if is_group_page { ". Red shading marks a firing alert" } else { "" };
    let readout = move || {
        let zone = Zone::get();
        let Some(at) = crosshair.at() else {
            return block(
                "readout",
                [text(
                    "muted",
                    format!(
                        "Times in {}{shading_hint}. Hover to read values, click to pin, drag to zoom.",
                        zone.name(window.to)
                    ),
                )],
            );
        };
        let time_travel_link = (is_group_page && crosshair.pinned.get() == Some(at))
            .then(|| choice("Show the group at this time", navigator.params().at_time(Some(at)), false));
        let nearby_events = events
            .iter()
            .filter(|event| (event.at - at).abs() <= window.span() / 150)
            .map(|event| event.message.as_str());
        block(
            "readout",
            [text("strong", zone.format_timestamp(at))]
                .into_iter()
                .chain(time_travel_link)
                .chain([text("nearby-events", nearby_events.collect::<Vec<_>>().join(" · "))]),
        )
    };
    readout.into_any()
}
