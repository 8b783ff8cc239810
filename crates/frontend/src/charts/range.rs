//! The period that a page's charts show, as the URL gives it.

use leptos::prelude::*;
use tidemark_types::{DAY, Event, HOUR, MINUTE, Millis};

use super::Crosshair;
pub use super::axes::Window;
use crate::address::{Address, Params};
use crate::time::Zone;
use crate::widgets::controls::choice;
use crate::widgets::{block, several, text};

const PRESETS: [(&str, Millis); 6] =
    [("15m", 15 * MINUTE), ("1h", HOUR), ("6h", 6 * HOUR), ("24h", DAY), ("7d", 7 * DAY), ("30d", 30 * DAY)];
/// One for every pixel or two.
pub const POINTS: Option<u32> = Some(720);

#[derive(Clone, Copy, PartialEq)]
pub struct Range {
    /// `None` follows the present.
    pub to: Option<Millis>,
    pub span: Millis,
    /// Nothing was chosen, so the window may shrink to the history that there is.
    automatic: bool,
}

impl Range {
    pub fn of(params: &Params) -> Self {
        if let Some((from, to)) = params.time("from").zip(params.time("to")).filter(|(from, to)| from < to) {
            return Self { to: Some(to), span: to - from, automatic: false };
        }
        let preset = PRESETS.iter().find(|(name, _)| params.text("range").as_deref() == Some(name));
        let span = preset.map_or(HOUR, |(_, span)| *span);
        // Around a past moment, what came next matters too.
        Self { to: params.time("at").map(|at| at + span / 4), span, automatic: preset.is_none() }
    }

    /// `first` is the time of the first sample.
    pub fn window(self, now: Millis, first: Option<Millis>) -> Window {
        let asked_to = self.to.unwrap_or(now);
        let to = asked_to.min(now).max(asked_to - self.span + 1);
        let trimmed = first.filter(|_| self.automatic).map(|first| first.min(to - MINUTE));
        Window { from: trimmed.unwrap_or(asked_to - self.span), to }
    }
}

pub fn reset(params: Params) -> Params {
    params.without(&["from", "to"])
}

pub fn zoom(params: Params, from: Millis, to: Millis) -> Params {
    params.with("from", from).with("to", to)
}

pub fn presets() -> AnyView {
    let address = Address::get();
    let presets = move || {
        let params = address.params();
        let zoomed = params.time("from").and(params.time("to")).is_some();
        let chosen = params.text("range").unwrap_or_else(|| "1h".to_owned());
        let undo = zoomed.then(|| choice("Reset zoom", reset(params.clone()), false));
        several(undo.into_iter().chain(
            PRESETS.map(|(name, _)| choice(name, reset(params.clone()).with("range", name), !zoomed && name == chosen)),
        ))
    };
    view! { <div class="choices">{presets}</div> }.into_any()
}

/// The moment under the crosshair and what happened then; on the page `of_group`, a pinned one can be opened.
pub fn reading(crosshair: Crosshair, window: Window, events: Vec<Event>, of_group: bool) -> AnyView {
    let address = Address::get();
    let key = if of_group { "; red is an alert firing" } else { "" };
    let reading = move || {
        let zone = Zone::get();
        let Some(at) = crosshair.at() else {
            return block(
                "reading",
                [text(
                    "quiet",
                    format!("Times in {}{key}. Point to read, tap to pin, drag to zoom.", zone.name(window.to)),
                )],
            );
        };
        let travel = (of_group && crosshair.pinned.get() == Some(at))
            .then(|| choice("Show as it was", address.params().with("at", at), false));
        let near = events
            .iter()
            .filter(|event| (event.at - at).abs() <= window.span() / 150)
            .map(|event| event.message.as_str());
        block(
            "reading",
            [text("strong", zone.moment(at))]
                .into_iter()
                .chain(travel)
                .chain([text("happened", near.collect::<Vec<_>>().join(" · "))]),
        )
    };
    reading.into_any()
}
