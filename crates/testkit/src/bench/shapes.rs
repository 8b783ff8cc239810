//! Measures Tidemark alone on clusters of other shapes.

use std::io::{BufRead, BufReader};
use std::time::Duration;

use anyhow::{Result, ensure};

use super::measurement::CYCLES;
use super::monitor::Monitor;
use super::runner::{Outcome, Runner};
use super::workload::{PROXIED_LISTENER, ROUND, Scenario, Workload};
use crate::proxy::NetworkCondition;
use crate::receivers::WebhookServer;

const VIEWERS: usize = 200;
const HALF_ROUND_TRIP: Duration = Duration::from_millis(25);

pub fn run(workload: &mut Workload, runner: &mut Runner<'_>) -> Result<()> {
    let (baseline, _) = runner.measure_under_traffic(workload, "baseline")?;
    workload
        .while_busy(ROUND, |scenario| {
            runner.measure_with_viewers(scenario, &baseline).and_then(|()| runner.measure_with_latency(scenario))
        })
        .0?;
    workload.set_wide_group(true);
    runner.measure_under_traffic(workload, "also one group on 10,000 partitions")?;
    workload.set_wide_group(false);
    workload.add_members();
    runner.measure_under_traffic(workload, "live members")?;
    workload.while_stalled(|scenario| runner.measure_all_stalled(scenario))
}

impl Runner<'_> {
    fn measure_with_latency(&mut self, scenario: &Scenario<'_>) -> Result<()> {
        let proxy = scenario.cluster.listener(1, PROXIED_LISTENER);
        proxy.set_condition(NetworkCondition::Slow(HALF_ROUND_TRIP));
        self.measure("50 ms to the broker", &self.start(&proxy.address(), &[])?, scenario).map(drop)
    }

    fn measure_all_stalled(&mut self, scenario: &Scenario<'_>) -> Result<()> {
        let webhook = WebhookServer::start();
        let monitor = self.start(&scenario.cluster.address(), &["--stall-after", "10s", "--webhook", &webhook.url])?;
        self.measure("every group stalled", &monitor, scenario)?;
        let stalled = monitor.api("groups?status=stalled")?["groups"].as_array().map_or(0, Vec::len);
        ensure!(
            stalled == 5_000 && !webhook.accepted().is_empty(),
            "{stalled} groups stalled, or no notification was sent"
        );
        Ok(())
    }

    fn measure_with_viewers(&mut self, scenario: &Scenario<'_>, baseline: &Outcome) -> Result<()> {
        let monitor = self.start(&scenario.cluster.address(), &[])?;
        let (outcome, refreshes) = std::thread::scope(|scope| {
            let viewers = Vec::from_iter((0..VIEWERS).map(|_| scope.spawn(|| simulate_dashboard(&monitor))));
            let outcome = self.measure("200 open dashboards", &monitor, scenario);
            monitor.process.signal("KILL");
            (outcome, viewers.into_iter().map(|viewer| viewer.join().unwrap_or(0)).min())
        });
        ensure!(refreshes >= Some(CYCLES), "a dashboard was refreshed only {refreshes:?} times");
        self.report.check_at_most(
            "poll time, ratio to the baseline",
            outcome?.poll_seconds / baseline.poll_seconds,
            1.25,
        );
        Ok(())
    }
}

/// Requests the overview's data after each poll, until the server exits. Returns how many refreshes succeeded.
fn simulate_dashboard(monitor: &Monitor) -> usize {
    let stream = crate::wait::eventually_ok(|| monitor.open("/api/v1/stream"), |_| true);
    let changes = BufReader::new(stream.into_reader())
        .lines()
        .map_while(Result::ok)
        .filter(|line| line.contains("\"changed\":true"));
    let overview = || monitor.get("/api/v1/clusters").and_then(|_| monitor.get("/api/v1/groups?limit=50&trend=true"));
    changes.filter(|_| overview().is_ok()).count()
}
