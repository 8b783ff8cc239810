//! The table that every list uses. On a phone the style sheet turns its rows into cards.

use leptos::prelude::*;

use super::{fragment, text};
use crate::navigator::Navigator;

#[derive(Clone, Copy, PartialEq)]
pub enum SortOrder {
    Ascending,
    Descending,
}

pub struct Column {
    label: &'static str,
    class: &'static str,
    /// The link that sorts by this column, and the direction if the table is sorted by it.
    sort: Option<(String, Option<&'static str>)>,
}

pub fn column(label: &'static str, class: &'static str) -> Column {
    Column { label, class, sort: None }
}

impl Column {
    /// Makes the header a link that sets the URL's `sort` to `key`. The first click gives `order`, and the next sets
    /// `reverse`. The column whose key is `None` gives the default order.
    pub fn sortable(self, key: Option<&str>, order: SortOrder) -> Self {
        let navigator = Navigator::get();
        let params = navigator.params();
        let is_current = params.text("sort").as_deref() == key;
        let is_reversed = params.flag("reverse");
        let reverse = (is_current && !is_reversed).then_some(1);
        let next = params.without(&["page"]).with_optional("sort", key).with_optional("reverse", reverse);
        let direction = if (order == SortOrder::Ascending) != is_reversed { "ascending" } else { "descending" };
        Self { sort: Some((navigator.link_with_query(next), is_current.then_some(direction))), ..self }
    }

    fn header(&self) -> AnyView {
        let content = match &self.sort {
            Some((href, _)) => view! { <a href=href.clone() data-noscroll="">{self.label}</a> }.into_any(),
            None => text("", self.label),
        };
        view! { <th scope="col" class=self.class aria-sort=self.sort.as_ref().and_then(|(_, order)| *order)>{content}</th> }.into_any()
    }
}

pub struct Row {
    /// Identifies the row for scripts and tests, as its `data-key` attribute.
    pub key: String,
    pub class: &'static str,
    pub cells: Vec<AnyView>,
}

pub fn row(key: impl ToString, cells: impl IntoIterator<Item = AnyView>) -> Row {
    Row { key: key.to_string(), class: "", cells: cells.into_iter().collect() }
}

pub fn table(
    class: &'static str,
    label: impl Into<String>,
    columns: &[Column],
    rows: impl IntoIterator<Item = Row>,
) -> AnyView {
    let row = |row: Row| {
        let cells = row
            .cells
            .into_iter()
            .zip(columns)
            .map(|(cell, column)| view! { <td class=column.class data-label=column.label>{cell}</td> });
        view! { <tr class=row.class data-key=row.key>{cells.collect_view()}</tr> }
    };
    view! {
        <table class=class aria-label=label.into()>
            <thead><tr>{fragment(columns.iter().map(Column::header))}</tr></thead>
            <tbody>{rows.into_iter().map(row).collect_view()}</tbody>
        </table>
    }
    .into_any()
}
