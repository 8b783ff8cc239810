//! Reads and writes the CSV file of `kafka-consumer-groups`. Also reads it as spreadsheets save it or people type it.

use std::borrow::Cow;
use std::collections::BTreeMap;

use tidemark_types::Plan;
use tidemark_types::formatting::format_count;

const COLUMNS: [&str; 4] = ["group", "topic", "partition", "offset"];

#[derive(Debug, PartialEq)]
pub struct Row {
    pub line: usize,
    pub group: Option<String>,
    pub topic: String,
    pub partition: i32,
    pub offset: i64,
}

#[derive(Debug, thiserror::Error)]
pub enum OffsetsFileError {
    #[error("the file has no rows of offsets")]
    NoRows,
    #[error("line {line}: {cause}")]
    Line { line: usize, cause: LineError },
}

#[derive(Debug, thiserror::Error)]
pub enum LineError {
    #[error("the file is not UTF-8; save it as CSV UTF-8")]
    NotUtf8,
    #[error(transparent)]
    Csv(csv::Error),
    #[error("the header must have one column `{column}`")]
    BadHeader { column: &'static str },
    #[error("the row has {}, where {expected} are expected: {columns}", format_value_count(.found))]
    WrongWidth { found: usize, expected: usize, columns: String },
    #[error("the row has no topic")]
    NoTopic,
    #[error("the row lacks {what}")]
    NoNumber { what: &'static str },
    #[error("`{cell}` is not {what}; write every digit, with no separator or exponent")]
    BadNumber { cell: String, what: &'static str },
    #[error("line {other_line} gives the same partition another offset")]
    ConflictingOffset { other_line: usize },
}

fn format_value_count(values: &usize) -> String {
    format_count(*values, "value")
}

/// Escapes a name for a CSV cell. A spreadsheet runs a cell that starts like a formula, even a quoted cell, unless an
/// apostrophe comes first.
pub fn escape_formula(name: &str) -> Cow<'_, str> {
    if name.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{name}").into() } else { name.into() }
}

/// Writes no header, and writes the group column only for several groups. Kafka's tool reads no other layout.
pub fn write_offsets(plans: &[Plan]) -> String {
    let mut table = csv::Writer::from_writer(Vec::new());
    for (plan, planned) in plans.iter().flat_map(|plan| plan.moves.iter().map(move |planned| (plan, planned))) {
        let Some(offset) = planned.to else { continue };
        let cells =
            [&escape_formula(&plan.group), &*planned.topic, &planned.partition.to_string(), &offset.to_string()];
        // This cannot fail: the writer is in memory, and all rows have the same width.
        table.write_record(&cells[usize::from(plans.len() == 1)..]).ok();
    }
    String::from_utf8_lossy(&table.into_inner().unwrap_or_default()).into_owned()
}

pub fn read_offsets(text: &str) -> Result<Vec<Row>, OffsetsFileError> {
    let mut records = parse_records(text)?.into_iter().peekable();
    let header = records.next_if(|(_, cells)| cells.iter().any(|cell| column_index(cell) == Some(2)));
    let layout = match (&header, records.peek()) {
        (_, None) => return Err(OffsetsFileError::NoRows),
        (Some((line, cells)), _) => {
            Layout::from_header(cells).map_err(|cause| OffsetsFileError::Line { line: *line, cause })?
        }
        (None, Some((_, cells))) => Layout::by_position(cells.len()),
    };
    let rows =
        records.map(|(line, cells)| layout.row(line, &cells).map_err(|cause| OffsetsFileError::Line { line, cause }));
    deduplicate(rows.collect::<Result<_, _>>()?)
}

/// The rows that are not blank, each with its line number and without its trailing empty cells.
fn parse_records(text: &str) -> Result<Vec<(usize, Vec<String>)>, OffsetsFileError> {
    if text.contains('\0') {
        return Err(OffsetsFileError::Line { line: 1, cause: LineError::NotUtf8 });
    }
    let text = text.trim_start_matches('\u{feff}');
    let text = if text.contains('\n') { Cow::from(text) } else { text.replace('\r', "\n").into() };
    let first = text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    let delimiter =
        [b'\t', b';', b','].into_iter().max_by_key(|delimiter| first.bytes().filter(|byte| byte == delimiter).count());
    let mut reader = csv::ReaderBuilder::new();
    reader.has_headers(false).flexible(true).trim(csv::Trim::All).delimiter(delimiter.unwrap_or(b','));
    let mut records = Vec::new();
    let mut counted_bytes = 0;
    let mut line = 1;
    for record in reader.from_reader(text.as_bytes()).into_records() {
        let record = record.map_err(|error| OffsetsFileError::Line { line, cause: LineError::Csv(error) })?;
        // The position of a record is the end of the previous record, so skip blank lines to find its real start.
        let from = record.position().map_or(counted_bytes, |position| position.byte() as usize);
        let start = from + text.as_bytes()[from..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
        line += text.as_bytes()[std::mem::replace(&mut counted_bytes, start)..start]
            .iter()
            .filter(|byte| **byte == b'\n')
            .count();
        let mut cells: Vec<_> = record.iter().map(str::to_owned).collect();
        while cells.pop_if(|cell| cell.is_empty()).is_some() {}
        let is_excel_hint = records.is_empty() && matches!(&cells[..], [only] if only.starts_with("sep="));
        records.extend((!cells.is_empty() && !is_excel_hint).then_some((line, cells)));
    }
    Ok(records)
}

fn column_index(cell: &str) -> Option<usize> {
    let name = cell.to_lowercase().replace([' ', '_'], "-");
    COLUMNS.iter().position(|column| *column == name.trim_start_matches("new-"))
}

/// The index of each of `COLUMNS` in a row.
struct Layout {
    columns: [Option<usize>; 4],
    width: usize,
}

impl Layout {
    fn by_position(cells: usize) -> Self {
        let width = cells.clamp(3, 4);
        Self { columns: [0, 1, 2, 3].map(|column: usize| (column + width).checked_sub(4)), width }
    }

    fn from_header(cells: &[String]) -> Result<Self, LineError> {
        let indexes_of = |column| (0..cells.len()).filter(move |index| column_index(&cells[*index]) == Some(column));
        match (0..4).find(|column| indexes_of(*column).count() > 1 || (*column > 0 && indexes_of(*column).count() == 0))
        {
            Some(column) => Err(LineError::BadHeader { column: COLUMNS[column] }),
            None => Ok(Self { columns: [0, 1, 2, 3].map(|column| indexes_of(column).next()), width: cells.len() }),
        }
    }

    fn row(&self, line: usize, cells: &[String]) -> Result<Row, LineError> {
        if cells.len() > self.width || self.columns.iter().flatten().any(|index| *index >= cells.len()) {
            let columns = COLUMNS[usize::from(self.columns[0].is_none())..].join(",");
            return Err(LineError::WrongWidth { found: cells.len(), expected: self.width, columns });
        }
        let [group, topic, partition, offset] = self.columns.map(|index| Some(cells[index?].as_str()));
        let partition = partition.unwrap_or_default();
        let offset = offset.unwrap_or_default();

        Ok(Row {
            line,
            group: group.map(|name| {
                name.strip_prefix('\'').filter(|unescaped| escape_formula(unescaped) == name).unwrap_or(name).to_owned()
            }),
            topic: topic.filter(|topic| !topic.is_empty()).ok_or(LineError::NoTopic)?.to_owned(),
            partition: parse_number::<u32>(partition, "a partition")?.try_into().unwrap_or(i32::MAX),
            offset: parse_number(offset, "an offset")?,
        })
    }
}

/// Accepts `12.0`, which data frame libraries write. Rejects `12.000`, which could mean twelve thousand, and an
/// exponent, which has lost digits.
fn parse_number<T: std::str::FromStr>(cell: &str, what: &'static str) -> Result<T, LineError> {
    cell.strip_suffix(".0").unwrap_or(cell).parse().map_err(|_| match cell {
        "" => LineError::NoNumber { what },
        _ => LineError::BadNumber { cell: cell.to_owned(), what },
    })
}

/// Drops rows that repeat another row. Two different offsets for one partition are an error.
fn deduplicate(rows: Vec<Row>) -> Result<Vec<Row>, OffsetsFileError> {
    let mut distinct = BTreeMap::<_, Row>::new();
    for row in rows {
        let Row { line, offset, .. } = row;
        let first = distinct.entry((row.group.clone(), row.topic.clone(), row.partition)).or_insert(row);
        if first.offset != offset {
            return Err(OffsetsFileError::Line {
                line,
                cause: LineError::ConflictingOffset { other_line: first.line },
            });
        }
    }
    Ok(distinct.into_values().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_supported_layout_gives_the_same_rows() {
        for text in [
            "orders,0,5\norders,1,12345678901\n",
            "\u{feff}Topic;Partition;Offset\r\norders;0;5\r\n;;\r\n\r\norders;1;12345678901\r\n;;\r\n",
            "sep=;\n\"orders\";\"0\";\"5\"\norders;1;12345678901",
            "\n orders , 1 , 12345678901 ,\n\norders,0,5\norders,0,5",
            "NEW-OFFSET\tnote\tpartition\ttopic\r5\t\t0\torders\r12345678901\tlate\t1\torders\r",
            "orders,0.0,5.0\norders,1.0,12345678901.0",
            "billing,orders,0,5\nbilling,orders,1,12345678901",
        ] {
            let rows = Vec::from_iter(
                read_offsets(text).unwrap().into_iter().map(|row| (row.topic, row.partition, row.offset)),
            );
            assert_eq!(rows, [("orders".to_owned(), 0, 5), ("orders".to_owned(), 1, 12_345_678_901)], "{text:?}");
        }
    }

    #[test]
    fn an_invalid_or_ambiguous_row_is_rejected_with_its_line_number() {
        for (text, cause) in [
            ("orders,0,5\r\n\r\n\r\norders,1,1.23457E+11", "line 4: `1.23457E+11` is not an offset"),
            ("orders,0,5\norders,1,1,234", "line 2: the row has 4 values"),
            ("orders;0;1.234", "line 1: `1.234` is not an offset"),
            ("orders,0,5\norders,1,", "line 2: the row has 2 values"),
            ("orders,-1,5", "line 1: `-1` is not a partition"),
            ("orders,0,5\n\norders,0,6", "line 3: line 1 gives the same partition another offset"),
            ("topic,partition,lag\norders,0,5", "line 1: the header must have one column `offset`"),
            ("o\0r\0", "line 1: the file is not UTF-8"),
            ("topic,partition,offset\n", "the file has no rows"),
        ] {
            let message = read_offsets(text).unwrap_err().to_string();
            assert!(message.starts_with(cause), "{text:?}: {message}");
        }
    }
}
