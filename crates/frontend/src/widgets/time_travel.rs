//! Time travel: the form that picks a past time, and the banner on a page that shows the past.

use leptos::prelude::*;
use tidemark_types::{HOUR, MINUTE, Millis};
use web_sys::HtmlInputElement;

use super::controls::choice;
use super::fragment;
use crate::navigator::Navigator;
use crate::time::Zone;

const STEPS: [(&str, Millis); 4] = [("−1h", -HOUR), ("−1m", -MINUTE), ("+1m", MINUTE), ("+1h", HOUR)];

pub fn picker() -> AnyView {
    let navigator = Navigator::get();
    let zone = crate::preferences::Preferences::get().zone;
    let input = NodeRef::<leptos::html::Input>::new();
    let submit = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        let picked =
            input.get_untracked().as_ref().map(HtmlInputElement::value_as_number).filter(|number| number.is_finite());
        if let Some(picked) = picked {
            // Use the end of the second, so that a time copied from an event includes the poll that recorded the event.
            navigator.update_query(false, |params| {
                params.at_time(Some(zone.get_untracked().timestamp_from_input(picked as Millis) + 999))
            });
        }
    };
    let value = move || navigator.params().time("at").map(|at| zone.get().input_value(at)).unwrap_or_default();
    view! {
        <form class="time-picker" on:submit=submit>
            <input type="datetime-local" step="1" required aria-label="Date and time to show" node_ref=input prop:value=value />
            <button>"Time travel"</button>
        </form>
    }
    .into_any()
}

pub fn banner() -> AnyView {
    let navigator = Navigator::get();
    let banner = move || {
        let params = navigator.params();
        let at = navigator.params().time("at")?;
        let steps = STEPS.map(|(label, step)| choice(label, params.clone().at_time(Some(at + step)), false));
        Some(view! {
            <div class="past" role="note">
                <span>"Showing the past: " <strong>{Zone::get().format_timestamp(at)}</strong></span>
                <div class="choices">{fragment(steps)}</div>
                {choice("Back to now", params.at_time(None), false)}
            </div>
        })
    };
    banner.into_any()
}
