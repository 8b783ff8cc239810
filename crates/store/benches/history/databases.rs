//! What an hour of 100,000 group-partitions costs SQLite, PostgreSQL and MariaDB.

use std::time::{Duration, Instant};

use tidemark_store::{Location, Scope};
use tidemark_testkit::bench;
use tidemark_testkit::{Database, DatabaseServer, Make};
use tidemark_types::{DAY, HOUR, Millis};

use crate::fleet::{Fleet, STEP};
use crate::recorder::Recorder;
use crate::{GROUP, Outcome, median};

const BEGAN: Millis = 20_000 * DAY;
const TOPICS: usize = 5_000;
const SAMPLES: f64 = 100_000.0 * (HOUR / STEP) as f64;

pub async fn run() -> Outcome<()> {
    let folder = tempfile::tempdir()?;
    let servers = Make::ALL.into_iter().map(DatabaseServer::start).collect::<Result<Vec<_>, _>>()?;
    println!(
        "\n| | a poll's write | a frame | sealing an hour | bytes a sample | a group's chart | its topic's |\n|{}",
        "---|".repeat(7)
    );
    measure(
        "SQLite",
        Database::in_file(folder.path().join("db")),
        "SELECT SUM(pgsize) FROM dbstat WHERE name NOT LIKE '%frames%' AND name != 'checkpoints'",
    )
    .await?;
    measure("PostgreSQL", servers[0].new_database(), POSTGRES_BYTES).await?;
    measure("MariaDB", servers[1].new_database(), MARIADB_BYTES).await
}

const POSTGRES_BYTES: &str = "SELECT CAST(SUM(pg_total_relation_size(relid)) AS BIGINT) FROM pg_stat_user_tables \
    WHERE relname NOT IN ('frames', 'checkpoints')";
const MARIADB_BYTES: &str = "SELECT CAST(SUM(data_length + index_length) AS SIGNED) FROM information_schema.tables \
    WHERE table_schema = DATABASE() AND table_name NOT IN ('frames', 'checkpoints')";

async fn timed(work: impl Future<Output = Result<(), tidemark_store::Error>>) -> Outcome<Duration> {
    let began = Instant::now();
    work.await?;
    Ok(began.elapsed())
}

async fn measure(name: &str, database: Database, sealed_bytes: &str) -> Outcome<()> {
    let mut recorder = Recorder::open(&database.address.parse::<Location>()?).await?;
    let (mut fleet, mut writes) = (Fleet::new(BEGAN, TOPICS), Vec::new());
    for elapsed in (0..=HOUR).step_by(STEP as usize) {
        recorder.append(fleet.poll(elapsed))?;
        writes.push(1_000.0 * timed(recorder.archive.save()).await?.as_secs_f64());
    }
    let frame = database.numbers("SELECT seq * 0 + LENGTH(body) FROM frames WHERE seq = 100")[0] / 1_000;
    let (archive, now) = (&recorder.archive, BEGAN + HOUR);
    let sealing = timed(archive.maintain(now)).await?;
    let chart = async |scope| {
        median(async || archive.history(&scope, BEGAN, now, 1_000, now).await).await.map(|(time, _)| time)
    };
    let (group, topic) =
        (chart(Scope::Group(GROUP.into())).await?, chart(Scope::Topic(GROUP.into(), "team-2.events-9".into())).await?);
    // Only MariaDB needs it, or takes it in this form.
    database.try_run("ANALYZE TABLE chunks, rollups, series, events").ok();
    let bytes = database.numbers(sealed_bytes)[0] as f64 / SAMPLES;
    println!(
        "| {name} | {:.1} ms | {frame} KB | {sealing:.1?} | {bytes:.2} | {group:.2?} | {topic:.2?} |",
        bench::median(writes)
    );
    recorder.store.close().await;
    Ok(())
}
