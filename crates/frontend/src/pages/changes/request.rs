//! The form that says what to change, and the links that fill it in.

use leptos::prelude::*;
use leptos::task::spawn_local;
use tidemark_types::{Action, ChangeRequest, MINUTE};

use crate::address::Params;
use crate::preferences::Preferences;
use crate::widgets::form::{Fields, form, input, labelled, submit};
use crate::widgets::{nothing, several};

const ACTIONS: [(&str, &str, Action); 11] = [
    ("to_time", "Move to a date and time", Action::ToTime),
    ("by_duration", "Move back by a duration", Action::ByDuration),
    ("to_earliest", "Move to the earliest offset", Action::ToEarliest),
    ("to_latest", "Move to the latest offset", Action::ToLatest),
    ("to_offset", "Move to an offset", Action::ToOffset),
    ("shift_by", "Shift by a number of offsets", Action::ShiftBy),
    ("from_file", "Move to the offsets of a file", Action::FromFile),
    ("skip_record", "Skip the record that it is stuck on", Action::SkipRecord),
    ("restore", "Restore to where it stood", Action::Restore),
    ("delete_offsets", "Delete its offsets on a topic", Action::DeleteOffsets),
    ("delete_group", "Delete the group", Action::DeleteGroup),
];

fn action_named(key: &str) -> Option<Action> {
    ACTIONS.iter().find(|(known, ..)| *known == key).map(|(.., action)| *action)
}

fn about(params: &Params, action: Action) -> ChangeRequest {
    ChangeRequest { cluster: params.text("cluster"), groups: params.all("name"), action, ..ChangeRequest::default() }
}

pub fn of_link(params: &Params) -> Option<ChangeRequest> {
    if params.flag("undo") {
        return Some(ChangeRequest { change: params.text("undo"), ..about(params, Action::Undo) });
    }
    Some(ChangeRequest {
        topics: params.all("topic"),
        at: params.time("at"),
        ..about(params, action_named(&params.text("action")?)?)
    })
}

pub fn chooser(params: Params, preview: impl Fn(ChangeRequest) + 'static, edited: impl Fn() + 'static) -> AnyView {
    if params.flag("undo") {
        return nothing();
    }
    let zone = Preferences::get().zone;
    let first =
        params.text("action").filter(|key| action_named(key).is_some()).unwrap_or_else(|| ACTIONS[0].0.to_owned());
    let action = RwSignal::new(action_named(&first).unwrap_or_default());
    let options = ACTIONS.map(|(key, label, _)| view! { <option value=key selected=key == first>{label}</option> });
    let choose = move |event| action.set(action_named(&event_target_value(&event)).unwrap_or_default());
    let (topics, at) = (params.all("topic").join(" "), params.time("at"));
    let scope = move || match action.get() {
        Action::DeleteGroup | Action::FromFile => nothing(),
        Action::SkipRecord => input("Partition, as in orders:7", "topics", Some(topics.clone()), None),
        Action::DeleteOffsets => input("Topic", "topics", Some(topics.clone()), None),
        _ => input(
            "Topics, as in orders or orders:0,3",
            "topics",
            Some(topics.clone()),
            Some("all that it has commits for"),
        ),
    };
    let fields = [
        labelled("What to do", view! { <select name="action" on:change=choose>{options}</select> }.into_any()),
        (move || value_field(action.get(), at)).into_any(),
        scope.into_any(),
        submit("Preview"),
    ];
    let form = form("fields card", fields, move |fields| {
        preview(of_form(&fields, about(&params, action.get_untracked()), zone.get_untracked()))
    });
    view! { <div on:input=move |_| edited()>{form}</div> }.into_any()
}

fn value_field(action: Action, at: Option<i64>) -> AnyView {
    let number =
        |label, least| labelled(label, view! { <input type="number" name="number" min=least required /> }.into_any());
    match action {
        Action::ToOffset => number("Offset", Some(0)),
        Action::ShiftBy => number("Offsets; below zero is back", None),
        Action::ByDuration => number("Minutes", Some(0)),
        Action::ToTime | Action::Restore => {
            let (zone, local) = (Preferences::get().zone, RwSignal::new(String::new()));
            let name = move || {
                let moment = zone.get().parse(&local.get()).or(at);
                format!("Moment, in {}", moment.map_or_else(|| zone.get().label().to_owned(), |at| zone.get().name(at)))
            };
            let value = move || at.map(|at| zone.get().input_value(at)).unwrap_or_default();
            view! {
                <label class="field">
                    <span>{name}</span>
                    <input type="datetime-local" step="1" name="moment" required prop:value=value on:input=move |event| local.set(event_target_value(&event)) />
                </label>
            }
            .into_any()
        }
        Action::FromFile => file_field(),
        _ => nothing(),
    }
}

/// The file is put into the text area, where it can be read and mended.
fn file_field() -> AnyView {
    let rows = NodeRef::<leptos::html::Textarea>::new();
    let load = move |event| {
        let Some(file) = event_target::<web_sys::HtmlInputElement>(&event).files().and_then(|files| files.get(0))
        else {
            return;
        };
        spawn_local(async move {
            let text = wasm_bindgen_futures::JsFuture::from(file.text()).await.ok().and_then(|text| text.as_string());
            rows.get_untracked().inspect(|rows| rows.set_value(&text.unwrap_or_default()));
        });
    };
    several([
        labelled("CSV file", view! { <input type="file" on:change=load /> }.into_any()),
        labelled(
            "Rows of topic,partition,offset",
            view! { <textarea name="csv" rows="6" required spellcheck="false" node_ref=rows></textarea> }.into_any(),
        ),
    ])
}

fn of_form(fields: &Fields, request: ChangeRequest, zone: crate::time::Zone) -> ChangeRequest {
    let number = fields.get("number").and_then(|number| number.parse::<i64>().ok());
    // The end of that second, so that a time copied from an event finds the poll that saw it.
    let within_second = if request.action == Action::Restore { 999 } else { 0 };
    ChangeRequest {
        topics: topics(&fields.get("topics").unwrap_or_default()),
        offset: number,
        duration_ms: number.map(|minutes| minutes.saturating_mul(MINUTE)),
        at: fields.get("moment").and_then(|moment| Some(zone.parse(&moment)? + within_second)),
        csv: fields.get("csv"),
        ..request
    }
}

/// Commas and spaces both part topics, and a number after `orders:0` is a further partition.
fn topics(typed: &str) -> Vec<String> {
    let mut topics: Vec<String> = Vec::new();
    for word in typed.split([',', ' ']).filter(|word| !word.is_empty()) {
        match topics.last_mut().filter(|last| last.contains(':') && word.parse::<u32>().is_ok()) {
            Some(last) => last.extend([if last.ends_with(':') { "" } else { "," }, word]),
            None => topics.push(word.to_owned()),
        }
    }
    topics
}

#[cfg(test)]
mod tests {
    #[test]
    fn topics_as_they_are_typed() {
        assert_eq!(super::topics(" orders: 0, 1,2 refunds,audit:3, "), ["orders:0,1,2", "refunds", "audit:3"]);
    }
}
