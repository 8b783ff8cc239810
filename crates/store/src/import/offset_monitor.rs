//! Reads a KafkaOffsetMonitor history file, and never writes to it.

use std::collections::HashSet;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use futures::TryStreamExt;
use sqlx::sqlite::{SqliteConnectOptions, SqliteRow};
use sqlx::{ConnectOptions, Row, SqliteConnection};
use tidemark_core::import::{Reading, Window};
use tidemark_types::{Millis, Name};

const MAX_PARTITIONS: i64 = 100_000;
const ROWS: &str = r#"SELECT "id", "timestamp", "group", "topic", "partition", "offset", "log_size", "owner"
    FROM "OFFSETS" WHERE "timestamp" > ? ORDER BY "timestamp""#;

#[derive(Debug, thiserror::Error)]
#[error("cannot import {path}: {cause}")]
pub struct FileError {
    path: PathBuf,
    cause: String,
}

pub struct HistoryFile {
    path: PathBuf,
    database: SqliteConnection,
    read_until: Millis,
    pub samples: u64,
}

impl HistoryFile {
    pub async fn open(path: &Path) -> Result<Self, FileError> {
        let failed = |cause: String| FileError { path: path.into(), cause };
        check_header(path).map_err(failed)?;
        let options = SqliteConnectOptions::new().filename(path).read_only(true).busy_timeout(Duration::from_secs(30));
        let mut database = options.connect().await.map_err(|error| failed(damage(&error)))?;
        check_columns(&mut database).await.map_err(failed)?;
        let count = sqlx::query_scalar::<_, i64>(r#"SELECT COUNT(*) FROM "OFFSETS""#).fetch_one(&mut database).await;
        let samples = count.map_err(|error| failed(damage(&error)))? as u64;
        Ok(Self { path: path.into(), database, read_until: Millis::MIN, samples })
    }

    /// Empty at the end. Each is a query of its own, so a KafkaOffsetMonitor that still runs can write in between.
    pub async fn next_window(&mut self, latest: Millis) -> Result<Window, FileError> {
        let failed = |cause: String| FileError { path: self.path.clone(), cause };
        let (mut window, mut names) = (Window::default(), Names::default());
        let mut rows = sqlx::query(ROWS).bind(self.read_until).fetch(&mut self.database);
        while let Some(row) = rows.try_next().await.map_err(|error| failed(damage(&error)))? {
            let in_row = |cause| failed(format!("the row with id {} {cause}", row.try_get(0).unwrap_or(0_i64)));
            let (group, at, reading) = sample(&row, &mut names, latest).map_err(in_row)?;
            if !window.has_room_at(at) {
                break;
            }
            window.add(group, at, reading);
            self.read_until = at;
        }
        Ok(window)
    }
}

#[derive(Default)]
struct Names(HashSet<Name>);

impl Names {
    fn shared(&mut self, text: &str) -> Name {
        self.0.get(text).cloned().unwrap_or_else(|| {
            let name = Name::from(text);
            self.0.insert(name.clone());
            name
        })
    }
}

fn sample(row: &SqliteRow, names: &mut Names, latest: Millis) -> Result<(Name, Millis, Reading), String> {
    let number = |index: usize, name: &str| {
        row.try_get::<Option<i64>, _>(index).ok().flatten().ok_or_else(|| format!("has no whole number for `{name}`"))
    };
    let text = |index: usize, name: &str| {
        row.try_get::<Option<&str>, _>(index).map_err(|_| format!("has no UTF-8 text for `{name}`"))
    };
    let name = |index: usize, name: &str| text(index, name)?.ok_or_else(|| format!("has no `{name}`"));
    let (at, partition) = (number(1, "timestamp")?, number(4, "partition")?);
    if !(0..=latest).contains(&at) {
        return Err(format!("has the timestamp {at}, which is no time in the past"));
    } else if !(0..MAX_PARTITIONS).contains(&partition) {
        return Err(format!("has the partition {partition}, which is not from 0 to {}", MAX_PARTITIONS - 1));
    }
    let reading = Reading {
        topic: names.shared(name(3, "topic")?),
        partition: partition as i32,
        committed: number(5, "offset")?,
        end: number(6, "log_size")?,
        owner: text(7, "owner")?.map(|owner| names.shared(owner)),
    };
    Ok((names.shared(name(2, "group")?), at, reading))
}

/// A file that is cut short would otherwise fail only part of the way in.
fn check_header(path: &Path) -> Result<(), String> {
    let mut header = Vec::new();
    let read = File::open(path).and_then(|file| {
        (&file).take(100).read_to_end(&mut header)?;
        Ok(file.metadata()?.len())
    });
    let length = read.map_err(|error| error.to_string())?;
    let number =
        |at: usize, bytes: usize| header.iter().skip(at).take(bytes).fold(0, |sum, byte| sum << 8 | u64::from(*byte));
    // A page size of 1 stands for 65,536, and the count of pages holds only if two counters agree.
    let page_size = if number(16, 2) == 1 { 1 << 16 } else { number(16, 2) };
    let whole = if number(24, 4) == number(92, 4) { page_size * number(28, 4) } else { 0 }.max(page_size).max(100);
    match header.starts_with(b"SQLite format 3\0") {
        false => Err("it is not a SQLite file, so it is not KafkaOffsetMonitor's history".to_owned()),
        true if length < whole => Err(format!("it is cut short: it has {length} of its {whole} bytes; copy it again")),
        true => Ok(()),
    }
}

/// By the list of columns, since SQLite takes a quoted name that it does not know for text.
async fn check_columns(database: &mut SqliteConnection) -> Result<(), String> {
    let select = sqlx::query_scalar::<_, String>("SELECT name FROM pragma_table_info('OFFSETS')");
    let columns = select.fetch_all(database).await.map_err(|error| damage(&error))?;
    let needed = ["id", "group", "topic", "partition", "offset", "log_size", "owner", "timestamp"];
    let lack = match needed.iter().find(|needed| !columns.iter().any(|name| name.eq_ignore_ascii_case(needed))) {
        None => return Ok(()),
        Some(_) if columns.is_empty() => "it has no table OFFSETS".to_owned(),
        Some(column) => format!("its table OFFSETS has no column `{column}`"),
    };
    Err(format!("{lack}, so it is not KafkaOffsetMonitor's history"))
}

fn damage(error: &sqlx::Error) -> String {
    format!(
        "SQLite cannot read it: {}",
        error.as_database_error().map_or(error.to_string(), |cause| cause.message().to_owned())
    )
}
