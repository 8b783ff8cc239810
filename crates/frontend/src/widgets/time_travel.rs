//! Picks a moment, and makes plain that a page shows the past.

use leptos::prelude::*;
use tidemark_types::{HOUR, MINUTE, Millis};
use web_sys::HtmlInputElement;

use super::controls::choice;
use super::several;
use crate::address::Address;
use crate::time::Zone;

const STEPS: [(&str, Millis); 4] = [("−1h", -HOUR), ("−1m", -MINUTE), ("+1m", MINUTE), ("+1h", HOUR)];

pub fn picker() -> AnyView {
    let (address, zone) = (Address::get(), crate::preferences::Preferences::get().zone);
    let input = NodeRef::<leptos::html::Input>::new();
    let go = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        let picked =
            input.get_untracked().as_ref().map(HtmlInputElement::value_as_number).filter(|number| number.is_finite());
        if let Some(picked) = picked {
            // The end of that second, so that a time copied from an event finds the poll that saw it.
            address.change(false, |params| {
                params.with("at", zone.get_untracked().moment_of_input(picked as Millis) + 999)
            });
        }
    };
    let value = move || address.params().time("at").map(|at| zone.get().input_value(at)).unwrap_or_default();
    view! {
        <form class="moment" on:submit=go>
            <input type="datetime-local" step="1" required aria-label="Moment to show" node_ref=input prop:value=value />
            <button>"Time travel"</button>
        </form>
    }
    .into_any()
}

pub fn banner() -> AnyView {
    let address = Address::get();
    let banner = move || {
        let (params, at) = (address.params(), address.params().time("at")?);
        let steps = STEPS.map(|(label, step)| choice(label, params.clone().with("at", at + step), false));
        Some(view! {
            <div class="past" role="note">
                <span>"This is the past: " <strong>{Zone::get().moment(at)}</strong></span>
                <div class="choices">{several(steps)}</div>
                {choice("Back to now", params.without(&["at"]), false)}
            </div>
        })
    };
    banner.into_any()
}
