//! Finds a dialog in the document.

use leptos::prelude::document;
use wasm_bindgen::JsCast;
use web_sys::HtmlDialogElement;

pub fn find_dialog(id: &str) -> Option<HtmlDialogElement> {
    document().get_element_by_id(id).map(JsCast::unchecked_into)
}
