//! The time range of a page's charts, which is read from the URL.

use leptos::prelude::*;
use tidemark_types::{DAY, HOUR, MINUTE, Millis};

pub use super::axes::Window;
use crate::navigator::{Navigator, Params};
use crate::widgets::controls::choice;
use crate::widgets::fragment;

const PRESETS: [(&str, Millis); 6] =
    [("15m", 15 * MINUTE), ("1h", HOUR), ("6h", 6 * HOUR), ("24h", DAY), ("7d", 7 * DAY), ("30d", 30 * DAY)];
/// How many points to request: one for every one or two pixels.
pub const POINTS: Option<u32> = Some(720);

#[derive(Clone, Copy, PartialEq)]
pub struct Range {
    /// `None` means that the range ends now.
    pub to: Option<Millis>,
    pub span: Millis,
    /// The viewer chose no range, so the window may shrink to the available history.
    automatic: bool,
}

impl Range {
    pub fn from_params(params: &Params) -> Self {
        if let Some((from, to)) = params.time("from").zip(params.time("to")).filter(|(from, to)| from < to) {
            return Self { to: Some(to), span: to - from, automatic: false };
        }
        let preset = PRESETS.iter().find(|(name, _)| params.text("range").as_deref() == Some(name));
        let span = preset.map_or(HOUR, |(_, span)| *span);
        // When the page shows the past, the range also includes some time after it.
        Self { to: params.time("at").map(|at| at + span / 4), span, automatic: preset.is_none() }
    }

    /// `first` is the time of the first sample.
    pub fn window(self, now: Millis, first: Option<Millis>) -> Window {
        let requested_to = self.to.unwrap_or(now);
        let to = requested_to.min(now).max(requested_to - self.span + 1);
        let trimmed = first.filter(|_| self.automatic).map(|first| first.min(to - MINUTE));
        Window { from: trimmed.unwrap_or(requested_to - self.span), to }
    }
}

pub fn reset(params: Params) -> Params {
    params.without(&["from", "to"])
}

pub fn zoom(params: Params, from: Millis, to: Millis) -> Params {
    params.with("from", from).with("to", to)
}

pub fn presets() -> AnyView {
    let navigator = Navigator::get();
    let presets = move || {
        let params = navigator.params();
        let zoomed = params.time("from").and(params.time("to")).is_some();
        let chosen = params.text("range").unwrap_or_else(|| "1h".to_owned());
        let reset_link = zoomed.then(|| choice("Reset zoom", reset(params.clone()), false));
        fragment(reset_link.into_iter().chain(
            PRESETS.map(|(name, _)| choice(name, reset(params.clone()).with("range", name), !zoomed && name == chosen)),
        ))
    };
    view! { <div class="choices">{presets}</div> }.into_any()
}
