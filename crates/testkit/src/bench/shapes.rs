//! Tidemark alone on clusters of other shapes. None may make a poll overrun or memory climb.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::fleet::{DISTANT, Fleet, ROUND, Scene};
use super::monitor::{Kind, Monitor};
use super::report::{Report, median};
use super::trial::{CYCLES, Trial};
use crate::{Hook, Weather};

const VIEWERS: usize = 200;
/// The busy groups then commit 50,000 partitions a second.
const HURRIED_ROUND: Duration = Duration::from_millis(400);
const HALF_ROUND_TRIP: Duration = Duration::from_millis(25);

struct Runner<'a> {
    tidemark: &'a Path,
    report: &'a mut Report,
}

struct Outcome {
    trial: Trial,
    poll_seconds: f64,
}

pub fn run(fleet: &mut Fleet, tidemark: &Path, report: &mut Report) -> Result<()> {
    let mut runner = Runner { tidemark, report };
    let usual = runner.busy(fleet, "the usual fleet", ROUND)?;
    fleet.while_busy(ROUND, |scene| runner.with_viewers(scene, &usual).and_then(|()| runner.at_a_distance(scene))).0?;
    runner.busy(fleet, "50,000 commits a second", HURRIED_ROUND)?;
    fleet.set_wide_group(true);
    runner.busy(fleet, "also one group on 10,000 partitions", ROUND)?;
    fleet.set_wide_group(false);
    fleet.add_members();
    runner.busy(fleet, "live members", ROUND)?;
    fleet.while_stalled(|scene| runner.all_stalled(scene))?;
    fleet.grow(10);
    let large = runner.busy(fleet, "ten times the size", ROUND)?;
    report.at_most("its CPU against the usual", large.trial.cpu / usual.trial.cpu, 11.0);
    report.at_most("its memory", large.trial.peak_mb / usual.trial.peak_mb, 11.0);
    report.at_most("its poll time", large.poll_seconds / usual.poll_seconds, 11.0);
    Ok(())
}

impl Runner<'_> {
    fn start(&self, brokers: &str, flags: &[&str]) -> Result<Monitor> {
        Monitor::start(Kind::Tidemark, self.tidemark, brokers, flags)
    }

    fn busy(&mut self, fleet: &mut Fleet, name: &str, round: Duration) -> Result<Outcome> {
        let monitor = self.start(&fleet.cluster.address(), &[])?;
        let (outcome, commit_rate) = fleet.while_busy(round, |scene| {
            // Rounds that come fast can fall between a poll's two readings in any number.
            let scene = Scene { slack: scene.slack * ROUND.div_duration_f64(round) as i64, ..*scene };
            self.measure(name, &monitor, &scene)
        });
        println!("commits a second: {commit_rate:.0}");
        outcome
    }

    fn at_a_distance(&mut self, scene: &Scene<'_>) -> Result<()> {
        let proxy = scene.cluster.listener(1, DISTANT);
        proxy.set(Weather::Slow(HALF_ROUND_TRIP));
        self.measure("50 ms to the broker", &self.start(&proxy.address(), &[])?, scene).map(drop)
    }

    fn all_stalled(&mut self, scene: &Scene<'_>) -> Result<()> {
        let hook = Hook::start();
        let monitor = self.start(&scene.cluster.address(), &["--stall-after", "10s", "--webhook", &hook.url])?;
        self.measure("every group stalled", &monitor, scene)?;
        let stalled = monitor.api("groups?status=stalled")?["groups"].as_array().map_or(0, Vec::len);
        ensure!(stalled == 5_000 && !hook.taken().is_empty(), "{stalled} groups stalled, or nobody was paged");
        Ok(())
    }

    fn with_viewers(&mut self, scene: &Scene<'_>, usual: &Outcome) -> Result<()> {
        let monitor = self.start(&scene.cluster.address(), &[])?;
        let (outcome, views) = std::thread::scope(|scope| {
            let viewers = Vec::from_iter((0..VIEWERS).map(|_| scope.spawn(|| view(&monitor))));
            let outcome = self.measure("200 open dashboards", &monitor, scene);
            monitor.process.signal("KILL");
            (outcome, viewers.into_iter().map(|viewer| viewer.join().unwrap_or(0)).min())
        });
        ensure!(views >= Some(CYCLES), "a dashboard was refreshed only {views:?} times");
        self.report.at_most("its poll time against the usual", outcome?.poll_seconds / usual.poll_seconds, 1.25);
        Ok(())
    }

    fn measure(&mut self, name: &str, monitor: &Monitor, scene: &Scene<'_>) -> Result<Outcome> {
        let (mut polls, health) = (Vec::new(), || monitor.api("clusters").map(|mut all| all["clusters"][0].take()));
        let trial = Trial::of(monitor, scene, || {
            polls.push(health()?["last_poll"]["duration_ms"].as_f64().context("no poll has ended")? / 1_000.0);
            Ok(())
        })?;
        let (poll_seconds, Trial { cpu, peak_mb, first_answer, resident_mb, .. }) = (median(polls), &trial);
        println!(
            "\n{name}: CPU {cpu:.2} s, poll {poll_seconds:.2} s, peak {peak_mb:.0} MB, first answer {first_answer:.1} s"
        );
        let (earlier, later) = resident_mb.split_at(CYCLES / 2);
        self.report.at_most("overruns", health()?["counts"]["overruns"].as_f64().context("there is no count")?, 0.0);
        self.report.at_most("memory, later against earlier", median(later.to_vec()) / median(earlier.to_vec()), 1.1);
        self.report.at_most("share of wrong lags", trial.wrong_share, 0.0);
        Ok(Outcome { trial, poll_seconds })
    }
}

/// Asks for what the overview shows after each poll, until the server ends. Returns how often it got that.
fn view(monitor: &Monitor) -> usize {
    let stream = crate::wait::insist(|| monitor.open("/api/v1/stream"), |_| true);
    let changes = BufReader::new(stream.into_reader())
        .lines()
        .map_while(Result::ok)
        .filter(|line| line.contains("\"changed\":true"));
    let overview = || monitor.get("/api/v1/clusters").and_then(|_| monitor.get("/api/v1/groups?limit=50&trend=true"));
    changes.filter(|_| overview().is_ok()).count()
}
