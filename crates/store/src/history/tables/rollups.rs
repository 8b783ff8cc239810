//! The `rollups` table: downsampled points, so that a long chart reads few rows.

use tidemark_core::history::ChartData;
use tidemark_types::{HOUR, MINUTE, Millis};

use crate::damage;
use crate::error::Result;
use crate::history::format::rollup;
use crate::sql::{Session, sql};

/// The time that one point covers in each tier, coarsest first.
pub const STEPS: [Millis; 2] = [HOUR, 5 * MINUTE];
const POINTS_PER_ROW: i64 = 288;
pub const MAX_ROW_DURATION: Millis = STEPS[0] * POINTS_PER_ROW;

fn row_end(step: Millis, at: Millis) -> Millis {
    let row_duration = step * POINTS_PER_ROW;
    (at.div_euclid(row_duration) + 1) * row_duration
}

/// Merges samples into every tier. Doing so twice changes nothing.
pub async fn merge(database: &mut Session, series_id: i64, samples: &ChartData) -> Result<()> {
    for step in STEPS {
        for points in samples.points.chunk_by(|left, right| row_end(step, left.at) == row_end(step, right.at)) {
            let ends_at = row_end(step, points[0].at);
            let from = ends_at - step * POINTS_PER_ROW;
            let to = ends_at - 1;
            let mut chart = read(database, series_id, step, from, to).await?;
            chart.merge(ChartData { points: points.to_vec(), runs: samples.runs.clone() });
            chart.clip(from, to);
            chart.downsample(step, 0);
            upsert_row(database, series_id, step, ends_at, &rollup::encode(&chart)?).await?;
        }
    }
    Ok(())
}

async fn upsert_row(database: &mut Session, series_id: i64, step: Millis, ends_at: Millis, body: &[u8]) -> Result<()> {
    for statement in [
        "UPDATE rollups SET body = ? WHERE series_id = ? AND step = ? AND ends_at = ?",
        "INSERT INTO rollups (body, series_id, step, ends_at) VALUES (?, ?, ?, ?)",
    ] {
        if database.run(sql!(statement, body, series_id, step, ends_at)).await? > 0 {
            break;
        }
    }
    Ok(())
}

/// All points of each row that overlaps `from..=to`. A damaged row is logged and left out.
pub async fn read(database: &mut Session, series_id: i64, step: Millis, from: Millis, to: Millis) -> Result<ChartData> {
    let select =
        "SELECT body FROM rollups WHERE series_id = ? AND step = ? AND ends_at BETWEEN ? AND ? ORDER BY ends_at";

    let mut chart = ChartData::default();
    for body in
        database.fetch_column::<Vec<u8>>(sql!(select, series_id, step, row_end(step, from), row_end(step, to))).await?
    {
        match rollup::decode(&body) {
            Ok(row) => chart.merge(row),
            Err(error) => damage::report(format_args!("a rollup of series {series_id}"), &error),
        }
    }
    Ok(chart)
}
