//! Aligned columns for a terminal. Control characters in a name are spelt out, so that none can steer it.

use std::ops::Range;

use anstyle::Style;
use comfy_table::CellAlignment;
use tidemark_notify::one_line;

pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    styled_table(header, 0..0, rows.into_iter().map(|row| (Style::new(), row)))
}

/// The columns of `figures` are set to the right, and a row's style is that of its first cell.
pub fn styled_table<const N: usize>(
    header: [&str; N],
    figures: Range<usize>,
    rows: impl Iterator<Item = (Style, [String; N])>,
) -> String {
    let (mut table, mut leads) = (comfy_table::Table::new(), vec![(Style::new(), 0)]);
    table.load_style(comfy_table::presets::NOTHING).set_header(header);
    let has_colours = anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never;
    for (style, row) in rows {
        let row = row.map(|cell| one_line(&cell));
        leads.push((if has_colours { style } else { Style::new() }, row.first().map_or(0, String::len)));
        table.add_row(row);
    }
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        column.set_cell_alignment(if figures.contains(&index) { CellAlignment::Right } else { CellAlignment::Left });
    }
    let lines = table.lines().zip(leads).map(|(line, (style, length))| {
        let (lead, rest) = line.split_at_checked(length).unwrap_or(("", &line));
        format!("{style}{lead}{style:#}{rest}").trim_end().to_owned()
    });
    lines.collect::<Vec<_>>().join("\n")
}
