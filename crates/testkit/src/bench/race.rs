//! Tidemark against its peers, one at a time.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::fleet::{Fleet, ROUND, Scene};
use super::monitor::{Kind, Monitor};
use super::report::Report;
use super::trial::{CYCLE, Trial};

struct Entry {
    trial: Trial,
    /// In a cycle, above what the broker uses with no monitor.
    added_to_broker: f64,
}

type Figure = fn(&Entry) -> f64;

const PEAK: Figure = |entry| entry.trial.peak_mb;
const TARGETS: [(&str, Figure, f64); 5] = [
    ("CPU a cycle, s", |entry| entry.trial.cpu, 0.5),
    ("peak memory, MB", PEAK, 0.5),
    ("scrape, s", |entry| entry.trial.scrape, 0.1),
    ("first complete answer, s", |entry| entry.trial.first_answer, 0.5),
    ("CPU added to the broker, s", |entry| entry.added_to_broker, 1.0),
];

/// Returns the least peak memory of a peer.
pub fn run(fleet: &mut Fleet, tidemark: &Path, peers: &[(Kind, PathBuf)], report: &mut Report) -> Result<Option<f64>> {
    let (entries, _) = fleet.while_busy(ROUND, |scene| -> Result<_> {
        warm_up(scene, tidemark)?;
        println!("| | {} | wrong lags |\n|{}", TARGETS.map(|(name, ..)| name).join(" | "), "---|".repeat(7));
        let ours = enter(scene, Kind::Tidemark, tidemark)?;
        Ok((ours, peers.iter().map(|(kind, binary)| enter(scene, *kind, binary)).collect::<Result<Vec<_>>>()?))
    });
    let (ours, theirs) = entries?;
    let best = |figure: Figure| theirs.iter().map(figure).min_by(f64::total_cmp);
    report.at_most("share of wrong lags", ours.trial.wrong_share, 0.0);
    for (name, figure, target) in TARGETS {
        if let Some(best) = best(figure) {
            report.at_most(&format!("{name}, against the best peer"), figure(&ours) / best, target);
        }
    }
    Ok(best(PEAK))
}

/// Whoever came first would be charged for the broker's compiling its code.
fn warm_up(scene: &Scene<'_>, tidemark: &Path) -> Result<()> {
    let _monitor = Monitor::start(Kind::Tidemark, tidemark, &scene.cluster.address(), &["--refresh", "1s"])?;
    std::thread::sleep(6 * CYCLE);
    Ok(())
}

/// In CPU-seconds a second.
fn unwatched_load(scene: &Scene<'_>) -> f64 {
    let (broker, span) = (scene.cluster.process(1), 4 * CYCLE);
    std::thread::sleep(ROUND);
    let before = broker.cpu_seconds();
    std::thread::sleep(span);
    (broker.cpu_seconds() - before) / span.as_secs_f64()
}

fn enter(scene: &Scene<'_>, kind: Kind, binary: &Path) -> Result<Entry> {
    let unwatched = unwatched_load(scene);
    let trial = Trial::of(&Monitor::start(kind, binary, &scene.cluster.address(), &[])?, scene, || Ok(()))?;
    let (used, seconds) = trial.broker_cpu;
    let entry = Entry { added_to_broker: (used - unwatched * seconds) / trial.cycles as f64, trial };
    let figures = TARGETS.map(|(_, figure, _)| format!("{:.3}", figure(&entry))).join(" | ");
    println!("| {kind:?} | {figures} | {:.2}% |", 100.0 * entry.trial.wrong_share);
    Ok(entry)
}
