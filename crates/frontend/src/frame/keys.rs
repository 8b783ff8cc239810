//! The keyboard.

use leptos::ev::{self, KeyboardEvent};
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{HtmlDialogElement, HtmlElement};

use super::palette;

const HELP: &str = "keys";
const KEYS: [(&str, &str); 7] = [
    ("/", "Filter this page"),
    ("Ctrl K", "Jump to a group, topic or team"),
    ("j  k", "Next and previous row"),
    ("Enter", "Open the row"),
    ("←  →", "Move a chart's crosshair"),
    ("Esc", "Leave the field or chart, or go up a level"),
    ("?", "This list"),
];

pub fn listen() {
    Effect::new(|| {
        window_event_listener(ev::keydown, |event| {
            if handle(&event).is_some() {
                event.prevent_default();
            }
        });
    });
}

/// `None` leaves the key to the browser.
fn handle(event: &KeyboardEvent) -> Option<()> {
    let is_chord = event.ctrl_key() || event.meta_key();
    // A dialog that has just closed may still have the focus.
    let in_control = find(":is(input, select, textarea, .plot):focus:not(dialog *)");
    match event.key().as_str() {
        "k" if is_chord => palette::open(),
        _ if is_chord || event.alt_key() || find("dialog[open]").is_some() => return None,
        "Escape" => match in_control {
            Some(control) => control.blur().ok()?,
            None => find("a.up")?.click(),
        },
        _ if in_control.is_some_and(|control| control.tag_name() != "DIV") => return None,
        "/" => find("input[type=search]")?.focus().ok()?,
        "j" => walk_rows(1)?,
        "k" => walk_rows(-1)?,
        "?" => dialog(HELP)?.show_modal().ok()?,
        _ => return None,
    }
    Some(())
}

fn find(selector: &str) -> Option<HtmlElement> {
    document().query_selector(selector).ok()?.map(JsCast::unchecked_into)
}

pub fn dialog(id: &str) -> Option<HtmlDialogElement> {
    document().get_element_by_id(id).map(JsCast::unchecked_into)
}

fn walk_rows(step: i32) -> Option<()> {
    let (rows, focused) = (document().query_selector_all("a.row-link").ok()?, document().active_element());
    let current =
        (0..rows.length()).find(|index| rows.item(*index).is_some_and(|row| row.is_same_node(focused.as_deref())));
    rows.item(current.map_or(0, |index| index.saturating_add_signed(step)))?
        .unchecked_into::<HtmlElement>()
        .focus()
        .ok()
}

pub fn help() -> AnyView {
    let keys = KEYS.map(|(key, meaning)| view! { <dt><kbd>{key}</kbd></dt> <dd>{meaning}</dd> });
    view! {
        <dialog id=HELP class="keys" aria-label="Keyboard">
            <h2>"Keyboard"</h2>
            <dl>{keys}</dl>
            <form method="dialog"><button>"Close"</button></form>
        </dialog>
    }
    .into_any()
}
