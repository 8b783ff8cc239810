//! Keyboard shortcuts, and the dialog that lists them.

use leptos::ev::{self, KeyboardEvent};
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::HtmlElement;

use super::dialog::find_dialog;
use super::palette;

const HELP_DIALOG_ID: &str = "keys";
const SHORTCUTS: [(&str, &str); 7] = [
    ("/", "Filter this page"),
    ("Ctrl K", "Jump to a group, topic or team"),
    ("j  k", "Next and previous row"),
    ("Enter", "Open the row"),
    ("←  →", "Move a chart's crosshair"),
    ("Esc", "Leave the field or chart, or go up a level"),
    ("?", "Show this list"),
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

/// Returns `None` if the browser should handle the key.
fn handle(event: &KeyboardEvent) -> Option<()> {
    let has_modifier = event.ctrl_key() || event.meta_key();
    // A dialog that has just closed may still have the focus.
    let focused_control = find_element(":is(input, select, textarea, .plot):focus:not(dialog *)");
    match event.key().as_str() {
        "k" if has_modifier => palette::open(),
        _ if has_modifier || event.alt_key() || find_element("dialog[open]").is_some() => return None,
        "Escape" => match focused_control {
            Some(control) => control.blur().ok()?,
            None => find_element("a.up")?.click(),
        },
        _ if focused_control.is_some_and(|control| control.tag_name() != "DIV") => return None,
        "/" => find_element("input[type=search]")?.focus().ok()?,
        "j" => move_row_focus(1)?,
        "k" => move_row_focus(-1)?,
        "?" => find_dialog(HELP_DIALOG_ID)?.show_modal().ok()?,
        _ => return None,
    }
    Some(())
}

fn find_element(selector: &str) -> Option<HtmlElement> {
    document().query_selector(selector).ok()?.map(JsCast::unchecked_into)
}

fn move_row_focus(step: i32) -> Option<()> {
    let rows = document().query_selector_all("a.row-link").ok()?;
    let focused = document().active_element();
    let current =
        (0..rows.length()).find(|index| rows.item(*index).is_some_and(|row| row.is_same_node(focused.as_deref())));
    rows.item(current.map_or(0, |index| index.saturating_add_signed(step)))?
        .unchecked_into::<HtmlElement>()
        .focus()
        .ok()
}

pub fn help() -> AnyView {
    let keys = SHORTCUTS.map(|(key, meaning)| view! { <dt><kbd>{key}</kbd></dt> <dd>{meaning}</dd> });
    view! {
        <dialog id=HELP_DIALOG_ID class="keys" aria-label="Keyboard">
            <h2>"Keyboard"</h2>
            <dl>{keys}</dl>
            <form method="dialog"><button>"Close"</button></form>
        </dialog>
    }
    .into_any()
}
