//! Memory over at least an hour's worth of polls and their sealing, and then time travel into them.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::fleet::Fleet;
use super::monitor::{Kind, Monitor};
use super::report::{Report, median};
use crate::Database;

/// Polls, traffic and verdicts all come twenty times as fast as usual.
const FLAGS: [&str; 4] = ["--refresh", "500ms", "--stall-after", "15s"];
const ROUND: Duration = Duration::from_millis(500);
const SEALED: &str = "SELECT first_at FROM segments WHERE times IS NOT NULL AND polls >= 360";
const PATIENCE: Duration = Duration::from_secs(1_500);

pub fn run(fleet: &mut Fleet, tidemark: &Path, leanest_peer: Option<f64>, report: &mut Report) -> Result<()> {
    let monitor = Monitor::start(Kind::Tidemark, tidemark, &fleet.cluster.address(), &FLAGS)?;
    let sealed_from = fleet.while_busy(ROUND, |_| await_sealing(&monitor)).0?;
    let peak = monitor.process.peak_mb();
    println!("\npeak memory, sealing included: {peak:.0} MB");
    if let Some(peer) = leanest_peer {
        report.at_most("that against the best peer", peak / peer, 0.5);
    }
    let pages = (1..=15)
        .map(|step| Ok((monitor.get("/")?.1, monitor.get(&format!("/?at={}", sealed_from + step * 10_000))?.1)));
    let (live, past): (Vec<_>, Vec<_>) = pages.collect::<Result<_>>()?;
    let (live, past) = (median(live), median(past));
    println!("the overview: {:.1} ms live, {:.1} ms in a sealed segment", 1_000.0 * live, 1_000.0 * past);
    report.at_most("time travel against the live page", past / live, 10.0);
    Ok(())
}

/// Returns when the segment began.
fn await_sealing(monitor: &Monitor) -> Result<i64> {
    let database = Database::in_file(monitor.folder.path().join("tidemark.db"));
    loop {
        std::thread::sleep(Duration::from_secs(2));
        monitor.get("/metrics")?;
        if let Some(first_at) = database.numbers(SEALED).pop() {
            return Ok(first_at);
        }
        ensure!(monitor.began.elapsed() < PATIENCE, "no full segment was sealed");
    }
}
