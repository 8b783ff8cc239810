//! Forms. The browser holds the text of their fields, so that a refresh never disturbs typing.

use leptos::ev::{MouseEvent, SubmitEvent};
use leptos::prelude::*;
use wasm_bindgen::JsCast;
use web_sys::{FormData, HtmlElement, HtmlFormElement, HtmlInputElement};

use super::fragment;

pub struct Fields {
    form: HtmlFormElement,
    data: FormData,
}

impl Fields {
    pub fn read(form: &HtmlFormElement) -> Option<Self> {
        FormData::new_with_form(form).ok().map(|data| Self { form: form.clone(), data })
    }

    /// The text without the white space around it. `None` for a field that is empty.
    pub fn get(&self, name: &str) -> Option<String> {
        self.get_untrimmed(name).map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
    }

    pub fn get_untrimmed(&self, name: &str) -> Option<String> {
        self.data.get(name).as_string()
    }

    /// Empties a field in the browser. If the field is required, a second Enter then submits nothing.
    pub fn clear(&self, name: &str) {
        if let Ok(Some(input)) = self.form.query_selector(&format!("input[name={name}]")) {
            input.unchecked_into::<HtmlInputElement>().set_value("");
        }
    }
}

/// The form uses POST, so that a submit before the wasm has loaded does not put the fields into the URL.
pub fn form(
    class: &'static str,
    content: impl IntoIterator<Item = AnyView>,
    submit: impl Fn(Fields) + 'static,
) -> AnyView {
    boxed_form(class, fragment(content), Box::new(submit))
}

fn boxed_form(class: &'static str, content: AnyView, submit: Box<dyn Fn(Fields)>) -> AnyView {
    let submit = move |event: SubmitEvent| {
        event.prevent_default();
        let form = event.target().map(JsCast::unchecked_into::<HtmlFormElement>);
        if let Some(fields) = form.as_ref().and_then(Fields::read) {
            submit(fields);
        }
    };
    view! { <form class=class method="post" on:submit=submit>{content}</form> }.into_any()
}

pub fn labelled(label: &'static str, control: AnyView) -> AnyView {
    view! { <label class="field"><span>{label}</span> {control}</label> }.into_any()
}

/// A text field. A field without a placeholder is required.
pub fn input(
    label: &'static str,
    name: &'static str,
    value: Option<String>,
    placeholder: Option<&'static str>,
) -> AnyView {
    let input = view! { <input type="text" name=name value=value placeholder=placeholder required=placeholder.is_none() autocomplete="off" /> };
    labelled(label, input.into_any())
}

/// A drop-down list. Each option is a value and its label.
pub fn select(label: &'static str, name: &'static str, options: Vec<(String, String)>, chosen: &str) -> AnyView {
    let options = options
        .into_iter()
        .map(|(value, label)| view! { <option selected=value == chosen value=value.clone()>{label}</option> });
    labelled(label, view! { <select name=name>{options.collect_view()}</select> }.into_any())
}

/// Whether this is the second click of a double click. The page may have changed under the pointer since the first.
fn is_repeated(click: &MouseEvent) -> bool {
    click.detail() > 1
}

pub fn submit(label: &'static str) -> AnyView {
    let ignore_repeated = |click: MouseEvent| {
        if is_repeated(&click) {
            click.prevent_default();
        }
    };
    view! { <button class="primary" on:click=ignore_repeated>{label}</button> }.into_any()
}

pub fn button(label: &'static str, press: impl Fn() + 'static) -> AnyView {
    boxed_button(label, Box::new(move |_| press()))
}

/// A button that removes its own row. It gives up the focus, because the same element then belongs to the next row.
pub fn remove_button(label: &'static str, press: impl Fn() + 'static) -> AnyView {
    let press = move |click: &MouseEvent| {
        event_target::<HtmlElement>(click).blur().ok();
        press();
    };
    boxed_button(label, Box::new(press))
}

fn boxed_button(label: &'static str, press: Box<dyn Fn(&MouseEvent)>) -> AnyView {
    let press_once = move |click: MouseEvent| {
        if !is_repeated(&click) {
            press(&click);
        }
    };
    view! { <button type="button" on:click=press_once>{label}</button> }.into_any()
}
