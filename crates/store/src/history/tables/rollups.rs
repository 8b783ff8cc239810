//! Coarse copies of a group's curves, so that a long chart reads little.

use tidemark_core::history::Curve;
use tidemark_types::{HOUR, MINUTE, Millis};

use crate::error::Result;
use crate::format::rollup;
use crate::sql::{Session, sql};

/// The width of a point in each tier, coarsest first.
pub const STEPS: [Millis; 2] = [HOUR, 5 * MINUTE];
const POINTS_IN_ROW: i64 = 288;
pub const LONGEST_ROW: Millis = STEPS[0] * POINTS_IN_ROW;

fn row_end(step: Millis, at: Millis) -> Millis {
    let span = step * POINTS_IN_ROW;
    (at.div_euclid(span) + 1) * span
}

/// Merges samples into every tier. Doing so twice changes nothing.
pub async fn merge(database: &mut Session, series_id: i64, samples: &Curve) -> Result<()> {
    for step in STEPS {
        for points in samples.points.chunk_by(|one, other| row_end(step, one.at) == row_end(step, other.at)) {
            let ends_at = row_end(step, points[0].at);
            let (from, to) = (ends_at - step * POINTS_IN_ROW, ends_at - 1);
            let mut curve = read(database, series_id, step, from, to).await?;
            curve.merge(Curve { points: points.to_vec(), runs: samples.runs.clone() });
            curve.clip(from, to);
            curve.coarsen(step, 0);
            replace(database, series_id, step, ends_at, &rollup::encode(&curve)?).await?;
        }
    }
    Ok(())
}

async fn replace(database: &mut Session, series_id: i64, step: Millis, ends_at: Millis, body: &[u8]) -> Result<()> {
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

/// The whole of each row that touches `from..=to`. A damaged row is left out, and logged.
pub async fn read(database: &mut Session, series_id: i64, step: Millis, from: Millis, to: Millis) -> Result<Curve> {
    let select =
        "SELECT body FROM rollups WHERE series_id = ? AND step = ? AND ends_at BETWEEN ? AND ? ORDER BY ends_at";

    let mut curve = Curve::default();
    for body in
        database.column::<Vec<u8>>(sql!(select, series_id, step, row_end(step, from), row_end(step, to))).await?
    {
        match rollup::decode(&body) {
            Ok(row) => curve.merge(row),
            Err(error) => crate::damage::report(format_args!("a rollup of series {series_id}"), &error),
        }
    }
    Ok(curve)
}
