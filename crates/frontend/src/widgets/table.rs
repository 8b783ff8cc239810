//! The table that every list uses. On a phone the style sheet turns its rows into cards.

use leptos::prelude::*;

use super::{fragment, text};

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
    pub fn sortable(self, href: String, order: Option<&'static str>) -> Self {
        Self { sort: Some((href, order)), ..self }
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
