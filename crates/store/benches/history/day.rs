//! The size of a day's history, and the time to read a chart from it, compared with KafkaOffsetMonitor's table.

use std::path::Path;

use tidemark_store::{ChartScope, Location};
use tidemark_testkit::bench::Report;
use tidemark_types::{DAY, MINUTE, Millis};

use crate::fleet::{Fleet, STEP, TOPICS};
use crate::offset_monitor::Table;
use crate::recorder::Recorder;
use crate::{GROUP, Outcome, median};

/// Half past an hour, so that the day ends with half an hour unsealed, as it would on average.
const STARTED_AT: Millis = 20_000 * DAY + 30 * MINUTE;
const TOPIC: &str = "team-2.events-9";

pub async fn run(report: &mut Report) -> Outcome<()> {
    let folder = tempfile::tempdir()?;
    let ours = folder.path().join("tidemark.db");
    let theirs = folder.path().join("offsetapp.db");
    let location = Location::File(ours.clone());
    let mut table = Table::create(&theirs).await?;
    let samples = record(&location, &mut table).await?;
    let bytes_per_sample = |path: &Path| std::fs::metadata(path).map(|file| file.len() as f64 / samples as f64);
    println!("{samples} samples; KafkaOffsetMonitor's table takes {:.0} bytes for each", bytes_per_sample(&theirs)?);
    report.check_at_most("bytes a sample", bytes_per_sample(&ours)?, 1.2);
    compare_charts(&location, &mut table, report).await
}

/// Returns the number of samples.
async fn record(location: &Location, table: &mut Table) -> Outcome<usize> {
    let mut recorder = Recorder::open(location).await?;
    let mut fleet = Fleet::new(STARTED_AT, TOPICS);
    let mut samples = 0;
    for elapsed in (0..DAY).step_by(STEP as usize) {
        let observation = fleet.poll(elapsed);
        samples += observation.groups.values().map(|group| group.partitions().count()).sum::<usize>();
        table.insert(&observation).await?;
        recorder.append(observation)?;
        recorder.save_and_seal().await?;
    }
    recorder.store.close().await;
    table.finish().await?;
    Ok(samples)
}

async fn compare_charts(location: &Location, table: &mut Table, report: &mut Report) -> Outcome<()> {
    let history = Recorder::open(location).await?.history;
    let scope = ChartScope::Group(GROUP.into());
    let now = STARTED_AT + DAY - STEP / 2;
    // A user's range does not start on the boundary of a segment or a rollup.
    let from = now - DAY + MINUTE;
    let (our_time, chart) = median(async || history.read_chart(&scope, from, now, 1_000, now).await).await?;
    let (all_samples_time, all_samples) =
        median(async || history.read_chart(&scope, from, now, 10_000, now).await).await?;
    let (their_time, rows) = median(async || table.chart(GROUP, TOPIC).await).await?;
    let chart = chart.ok_or("no history")?.points;
    let all_samples = all_samples.ok_or("no history")?.points;
    let theirs = rows.iter().filter(|(at, _)| *at >= from).map(|(at, lag)| (*at, Some(*lag)));
    assert!(all_samples.iter().map(|point| (point.at, point.lag)).eq(theirs));
    assert_eq!(chart.iter().filter_map(|point| point.lag_max).max(), rows.iter().map(|(_, lag)| *lag).max());
    println!(
        "a day's chart: {our_time:.2?} ({} points); every sample: {all_samples_time:.2?}; theirs: {their_time:.0?}",
        chart.len()
    );
    report.check_at_most("a day's chart against theirs", our_time.div_duration_f64(their_time), 0.01);
    Ok(())
}
