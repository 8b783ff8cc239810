//! The CSV file of `kafka-consumer-groups`, also as a spreadsheet saves it or a person types it.

use std::borrow::Cow;
use std::collections::BTreeMap;

use tidemark_types::Plan;
use tidemark_types::words::count;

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
pub enum FileError {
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
    #[error("it has {}, where {expected} are expected: {columns}", count(*.found, "value"))]
    WrongWidth { found: usize, expected: usize, columns: String },
    #[error("it has no topic")]
    NoTopic,
    #[error("it lacks {what}")]
    NoNumber { what: &'static str },
    #[error("`{cell}` is not {what}; write every digit, with no separator or exponent")]
    BadNumber { cell: String, what: &'static str },
    #[error("line {other_line} gives the same partition another offset")]
    ConflictingOffset { other_line: usize },
}

/// A spreadsheet runs a cell that begins like a formula, even a quoted one, unless an apostrophe comes first.
pub fn as_text(name: &str) -> Cow<'_, str> {
    if name.trim_start().starts_with(['=', '+', '-', '@']) { format!("'{name}").into() } else { name.into() }
}

/// With no header, and a column of groups only for several: Kafka's tool reads nothing else.
pub fn write_offsets(plans: &[Plan]) -> String {
    let mut table = csv::Writer::from_writer(Vec::new());
    for (plan, step) in plans.iter().flat_map(|plan| plan.moves.iter().map(move |step| (plan, step))) {
        let Some(offset) = step.to else { continue };
        let cells = [&as_text(&plan.group), &*step.topic, &step.partition.to_string(), &offset.to_string()];
        // Rows of one width cannot fail to be written to memory.
        table.write_record(&cells[usize::from(plans.len() == 1)..]).ok();
    }
    String::from_utf8_lossy(&table.into_inner().unwrap_or_default()).into_owned()
}

pub fn read_offsets(text: &str) -> Result<Vec<Row>, FileError> {
    let mut records = records(text)?.into_iter().peekable();
    let header = records.next_if(|(_, cells)| cells.iter().any(|cell| column_named(cell) == Some(2)));
    let layout = match (&header, records.peek()) {
        (_, None) => return Err(FileError::NoRows),
        (Some((line, cells)), _) => Layout::of_header(cells).map_err(|cause| FileError::Line { line: *line, cause })?,
        (None, Some((_, cells))) => Layout::by_position(cells.len()),
    };
    let rows = records.map(|(line, cells)| layout.row(line, &cells).map_err(|cause| FileError::Line { line, cause }));
    without_repeats(rows.collect::<Result<_, _>>()?)
}

/// The rows that are not blank, each with its line, and without the empty cells at its end.
fn records(text: &str) -> Result<Vec<(usize, Vec<String>)>, FileError> {
    if text.contains('\0') {
        return Err(FileError::Line { line: 1, cause: LineError::NotUtf8 });
    }
    let text = text.trim_start_matches('\u{feff}');
    let text = if text.contains('\n') { Cow::from(text) } else { text.replace('\r', "\n").into() };
    let first = text.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
    let delimiter =
        [b'\t', b';', b','].into_iter().max_by_key(|mark| first.bytes().filter(|byte| byte == mark).count());
    let mut reader = csv::ReaderBuilder::new();
    reader.has_headers(false).flexible(true).trim(csv::Trim::All).delimiter(delimiter.unwrap_or(b','));
    let (mut records, mut counted, mut line) = (Vec::new(), 0, 1);
    for record in reader.from_reader(text.as_bytes()).into_records() {
        let record = record.map_err(|error| FileError::Line { line, cause: LineError::Csv(error) })?;
        // The reader places a row at the end of the one before, ahead of any blank lines.
        let from = record.position().map_or(counted, |position| position.byte() as usize);
        let start = from + text.as_bytes()[from..].iter().take_while(|byte| b"\r\n".contains(byte)).count();
        line += text.as_bytes()[std::mem::replace(&mut counted, start)..start]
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

fn column_named(cell: &str) -> Option<usize> {
    let name = cell.to_lowercase().replace([' ', '_'], "-");
    COLUMNS.iter().position(|column| *column == name.trim_start_matches("new-"))
}

/// Where each of `COLUMNS` is.
struct Layout {
    columns: [Option<usize>; 4],
    width: usize,
}

impl Layout {
    fn by_position(cells: usize) -> Self {
        let width = cells.clamp(3, 4);
        Self { columns: [0, 1, 2, 3].map(|column: usize| (column + width).checked_sub(4)), width }
    }

    fn of_header(cells: &[String]) -> Result<Self, LineError> {
        let named = |column| (0..cells.len()).filter(move |index| column_named(&cells[*index]) == Some(column));
        match (0..4).find(|column| named(*column).count() > 1 || (*column > 0 && named(*column).count() == 0)) {
            Some(column) => Err(LineError::BadHeader { column: COLUMNS[column] }),
            None => Ok(Self { columns: [0, 1, 2, 3].map(|column| named(column).next()), width: cells.len() }),
        }
    }

    fn row(&self, line: usize, cells: &[String]) -> Result<Row, LineError> {
        if cells.len() > self.width || self.columns.iter().flatten().any(|index| *index >= cells.len()) {
            let columns = COLUMNS[usize::from(self.columns[0].is_none())..].join(",");
            return Err(LineError::WrongWidth { found: cells.len(), expected: self.width, columns });
        }
        let [group, topic, partition, offset] = self.columns.map(|index| Some(cells[index?].as_str()));
        let (partition, offset) = (partition.unwrap_or_default(), offset.unwrap_or_default());

        Ok(Row {
            line,
            group: group
                .map(|name| name.strip_prefix('\'').filter(|bare| as_text(bare) == name).unwrap_or(name).to_owned()),
            topic: topic.filter(|topic| !topic.is_empty()).ok_or(LineError::NoTopic)?.to_owned(),
            partition: number::<u32>(partition, "a partition")?.try_into().unwrap_or(i32::MAX),
            offset: number(offset, "an offset")?,
        })
    }
}

/// Data frames write `12.0`. More zeros could be thousands, and an exponent has lost digits.
fn number<T: std::str::FromStr>(cell: &str, what: &'static str) -> Result<T, LineError> {
    cell.strip_suffix(".0").unwrap_or(cell).parse().map_err(|_| match cell {
        "" => LineError::NoNumber { what },
        _ => LineError::BadNumber { cell: cell.to_owned(), what },
    })
}

fn without_repeats(rows: Vec<Row>) -> Result<Vec<Row>, FileError> {
    let mut distinct = BTreeMap::<_, Row>::new();
    for row in rows {
        let (line, offset) = (row.line, row.offset);
        let first = distinct.entry((row.group.clone(), row.topic.clone(), row.partition)).or_insert(row);
        if first.offset != offset {
            return Err(FileError::Line { line, cause: LineError::ConflictingOffset { other_line: first.line } });
        }
    }
    Ok(distinct.into_values().collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn however_it_was_saved_it_gives_the_same_rows() {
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
    fn what_cannot_be_read_surely_is_refused_with_its_line() {
        for (text, cause) in [
            ("orders,0,5\r\n\r\n\r\norders,1,1.23457E+11", "line 4: `1.23457E+11` is not an offset"),
            ("orders,0,5\norders,1,1,234", "line 2: it has 4 values"),
            ("orders;0;1.234", "line 1: `1.234` is not an offset"),
            ("orders,0,5\norders,1,", "line 2: it has 2 values"),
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
