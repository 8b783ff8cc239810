//! The size of a day's history, and the time to read a chart from it, beside KafkaOffsetMonitor's table.

mod fleet;
mod predecessor;

use std::path::Path;
use std::time::{Duration, Instant};

use tidemark_core::{Rules, events_between};
use tidemark_store::{Restored, Scope, Store};
use tidemark_types::{DAY, MINUTE, Millis};

use self::fleet::{Fleet, STEP};
use self::predecessor::Table;

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

/// Half past an hour, so that the day ends with half an hour unsealed, as it would on average.
const BEGAN: Millis = 20_000 * DAY + 30 * MINUTE;
const RETAIN: Millis = 30 * DAY;
const GROUP: &str = "team-2.service-9-main";
const TOPIC: &str = "team-2.events-9";
const MAX_BYTES_A_SAMPLE: f64 = 1.2;
const MIN_SPEED_UP: f64 = 100.0;

#[tokio::main]
async fn main() -> Outcome<()> {
    let folder = tempfile::tempdir()?;
    let (ours, theirs) = (folder.path().join("tidemark.db"), folder.path().join("offsetapp.db"));
    let mut table = Table::create(&theirs).await?;
    let samples = record_a_day(&ours, &mut table).await?;
    let bytes_a_sample = |path: &Path| std::fs::metadata(path).map(|file| file.len() as f64 / samples as f64);
    let (our_size, their_size) = (bytes_a_sample(&ours)?, bytes_a_sample(&theirs)?);

    let archive = Store::open(&ours, RETAIN).await?.restore("bench", &Rules::default()).await?.archive;
    let (scope, now) = (Scope::Group(GROUP.into()), BEGAN + DAY - STEP / 2);
    // Off every boundary, as a viewer's range is.
    let from = now - DAY + MINUTE;
    let (our_time, chart) = median(async || archive.history(&scope, from, now, 1_000, now).await).await?;
    let (whole_time, whole) = median(async || archive.history(&scope, from, now, 10_000, now).await).await?;
    let (their_time, rows) = median(async || table.chart(GROUP, TOPIC).await).await?;
    let (chart, whole) = (chart.ok_or("no history")?.points, whole.ok_or("no history")?.points);
    assert!(
        whole
            .iter()
            .map(|point| (point.at, point.lag))
            .eq(rows.iter().filter(|(at, _)| *at >= from).map(|(at, lag)| (*at, Some(*lag))))
    );
    assert_eq!(chart.iter().filter_map(|point| point.lag_max).max(), rows.iter().map(|(_, lag)| *lag).max());

    let speed_up = their_time.div_duration_f64(our_time);
    println!("{samples} samples\n");
    println!("| | Tidemark | KafkaOffsetMonitor's table |\n|---|---|---|");
    println!("| bytes a sample | {our_size:.3} | {their_size:.0} |");
    println!("| a day's chart ({} points) | {our_time:.2?} | {their_time:.0?} ({speed_up:.0} times) |", chart.len());
    println!("| every sample of that day ({} points) | {whole_time:.2?} | {their_time:.0?} |", whole.len());
    if our_size > MAX_BYTES_A_SAMPLE || speed_up < MIN_SPEED_UP {
        return Err(format!("the targets are {MAX_BYTES_A_SAMPLE} bytes a sample and {MIN_SPEED_UP} times").into());
    }
    Ok(())
}

/// Takes every poll the way the collector does. Returns the number of samples.
async fn record_a_day(path: &Path, table: &mut Table) -> Outcome<usize> {
    let (store, rules) = (Store::open(path, RETAIN).await?, Rules::default());
    let Restored { archive, mut judge, snapshot: mut last } = store.restore("bench", &rules).await?;
    let (mut fleet, mut samples) = (Fleet::new(BEGAN), 0);
    for elapsed in (0..DAY).step_by(STEP as usize) {
        let observation = fleet.poll(elapsed);
        samples += observation.groups.values().map(|group| group.cursors().count()).sum::<usize>();
        table.insert(&observation).await?;
        let checkpoint = archive.checkpoint_if_due(&judge, observation.at)?;
        let snapshot = judge.step(observation, &rules, last.as_ref());
        archive.append(&snapshot, last.map_or(Vec::new(), |last| events_between(&last, &snapshot)), checkpoint)?;
        archive.save().await?;
        archive.maintain(snapshot.observation.at).await?;
        last = Some(snapshot);
    }
    store.close().await;
    table.finish().await?;
    Ok(samples)
}

async fn median<T, E>(mut read: impl AsyncFnMut() -> Result<T, E>) -> Result<(Duration, T), E> {
    let answer = read().await?;
    let mut times = Vec::new();
    for _ in 0..21 {
        let began = Instant::now();
        read().await?;
        times.push(began.elapsed());
    }
    times.sort();
    Ok((times[times.len() / 2], answer))
}
