//! Formats tables for a terminal. Control characters are escaped, so that a name cannot control the terminal.

use std::ops::Range;

use anstyle::Style;
use comfy_table::CellAlignment;
use tidemark_notify::one_line;

pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    styled_table(header, 0..0, rows.into_iter().map(|row| (Style::new(), row)))
}

/// The columns in `right_aligned` are aligned to the right. A row's style applies only to its first cell.
pub fn styled_table<const N: usize>(
    header: [&str; N],
    right_aligned: Range<usize>,
    rows: impl Iterator<Item = (Style, [String; N])>,
) -> String {
    // The style and the length of each line's first cell. Styles are added after the layout, because escape codes
    // would count towards a column's width.
    let mut first_cells = vec![(Style::new(), 0)];
    let mut table = comfy_table::Table::new();
    table.load_style(comfy_table::presets::NOTHING).set_header(header);
    let use_color = anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never;
    for (style, row) in rows {
        let row = row.map(|cell| one_line(&cell));
        first_cells.push((if use_color { style } else { Style::new() }, row.first().map_or(0, String::len)));
        table.add_row(row);
    }
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        column.set_cell_alignment(if right_aligned.contains(&index) {
            CellAlignment::Right
        } else {
            CellAlignment::Left
        });
    }
    let lines = table.lines().zip(first_cells).map(|(line, (style, length))| {
        let (first_cell, rest) = line.split_at_checked(length).unwrap_or(("", &line));
        format!("{style}{first_cell}{style:#}{rest}").trim_end().to_owned()
    });
    lines.collect::<Vec<_>>().join("\n")
}
