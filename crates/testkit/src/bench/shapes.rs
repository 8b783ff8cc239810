//! Tidemark alone on clusters of other shapes.

use std::io::{BufRead, BufReader};
use std::time::Duration;

use anyhow::{Result, ensure};

use super::fleet::{DISTANT, Fleet, ROUND, Scene};
use super::monitor::Monitor;
use super::runner::{Outcome, Runner};
use super::trial::CYCLES;
use crate::{Hook, Weather};

const VIEWERS: usize = 200;
const HALF_ROUND_TRIP: Duration = Duration::from_millis(25);

pub fn run(fleet: &mut Fleet, runner: &mut Runner<'_>) -> Result<()> {
    let (usual, _) = runner.busy(fleet, "the usual fleet")?;
    fleet.while_busy(ROUND, |scene| runner.with_viewers(scene, &usual).and_then(|()| runner.at_a_distance(scene))).0?;
    fleet.set_wide_group(true);
    runner.busy(fleet, "also one group on 10,000 partitions")?;
    fleet.set_wide_group(false);
    fleet.add_members();
    runner.busy(fleet, "live members")?;
    fleet.while_stalled(|scene| runner.all_stalled(scene))
}

impl Runner<'_> {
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
