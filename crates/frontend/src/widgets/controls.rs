//! Filters, choices and pages. All of them only change the URL.

use leptos::prelude::*;
use tidemark_types::words::exact;

use super::{block, nothing, several, text};
use crate::address::{Address, Params};

const PAGE_SIZE: u32 = 50;

/// The offset and limit of the page that the URL asks for.
pub fn paging(params: &Params) -> (u32, Option<u32>) {
    let size = params.number("rows").unwrap_or(PAGE_SIZE).clamp(1, 200);
    (params.number::<u32>("page").unwrap_or(1).saturating_sub(1).saturating_mul(size), Some(size))
}

pub fn pager(total: u32) -> AnyView {
    let address = Address::get();
    let (offset, size) = paging(&address.params());
    let size = size.unwrap_or(PAGE_SIZE);
    if total <= size && offset == 0 {
        return nothing();
    }
    let (page, last) = (offset / size + 1, total.div_ceil(size).max(1));
    let step = |label: &'static str, to: u32| {
        if to == page { text("button off", label) } else { choice(label, address.params().with("page", to), false) }
    };
    let place = format!(
        "{}–{} of {}",
        exact(total.min(offset.saturating_add(1)).into()),
        exact(total.min(offset.saturating_add(size)).into()),
        exact(total.into())
    );
    block(
        "pager",
        [
            text("quiet", place),
            step("Previous", (page - 1).clamp(1, last)),
            step("Next", if page < last { page + 1 } else { page }),
        ],
    )
}

/// A link to this page with another query, that looks like a button.
pub fn choice(label: impl IntoView + 'static, params: Params, chosen: bool) -> AnyView {
    let label = label.into_any();
    view! { <a class="button" href=Address::get().here(params) data-noscroll="" aria-current=chosen.then_some("true")>{label}</a> }.into_any()
}

pub fn link_button(label: &'static str, href: String) -> AnyView {
    view! { <a class="button" href=href>{label}</a> }.into_any()
}

/// Pages through a list that is newest first, by the times of its rows.
pub fn going_back(times: &[i64], full_page: u32) -> AnyView {
    let params = Address::get().params();
    let newest = params.flag("before").then(|| choice("Newest", params.clone().without(&["before"]), false));
    // Rows of one moment may be cut apart, so the next page repeats them, unless they filled this one.
    let cut_at = times.first().zip(times.last()).map(|(first, last)| last - i64::from(first == last));
    let older = cut_at
        .filter(|_| times.len() >= full_page as usize)
        .map(|at| choice("Older", params.with("before", at), false));
    block("pager", newest.into_iter().chain(older))
}

/// A row of choices for one parameter; the empty value removes it.
pub fn choices(key: &'static str, options: &'static [(&'static str, &'static str)]) -> AnyView {
    let address = Address::get();
    let options = move || {
        let (params, chosen) = (address.params().without(&["page"]), address.params().text(key).unwrap_or_default());
        several(options.iter().map(|(value, label)| {
            choice(*label, params.clone().with_optional(key, Some(value).filter(|v| !v.is_empty())), *value == chosen)
        }))
    };
    view! { <div class="choices">{options}</div> }.into_any()
}

/// Filters as one types. It is a form, so that it also works before the script has arrived.
pub fn filter(label: &'static str) -> AnyView {
    let address = Address::get();
    let current = move || address.params().text("q").unwrap_or_default();
    let apply = move |event| {
        let text = Some(event_target_value(&event)).filter(|text| !text.is_empty());
        address.change(true, |params| params.without(&["page"]).with_optional("q", text));
    };
    let kept = move || {
        let params = address.params().without(&["q", "page"]);
        params
            .pairs()
            .iter()
            .cloned()
            .map(|(name, value)| view! { <input type="hidden" name=name value=value /> })
            .collect_view()
    };
    view! {
        <form class="filter" role="search" on:submit=|event| event.prevent_default()>
            {kept}
            <input type="search" name="q" aria-label=label placeholder=label autocomplete="off" value=untrack(current) prop:value=current on:input=apply />
        </form>
    }
    .into_any()
}
