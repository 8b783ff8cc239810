//! Measures Tidemark alone with more groups, or with more commits.

use anyhow::Result;

use super::runner::Runner;
use super::workload::Workload;

pub fn run_ten_times_the_groups(workload: &mut Workload, runner: &mut Runner<'_>) -> Result<()> {
    let (baseline, _) = runner.measure_under_traffic(workload, "baseline")?;
    workload.grow(10);
    let (large, _) = runner.measure_under_traffic(workload, "ten times the size")?;
    runner.report.check_at_most("CPU, ratio to the baseline", large.cpu_per_poll() / baseline.cpu_per_poll(), 11.0);
    runner.report.check_at_most(
        "memory, ratio to the baseline",
        large.measurement.peak_mb / baseline.measurement.peak_mb,
        11.0,
    );
    runner.report.check_at_most("poll time, ratio to the baseline", large.poll_seconds / baseline.poll_seconds, 11.0);
    Ok(())
}

pub fn run_many_commits(workload: &mut Workload, runner: &mut Runner<'_>) -> Result<()> {
    // Each repeat adds 4,000 commits per second.
    workload.commits_per_round = 13;
    let (_, rate) = runner.measure_under_traffic(workload, "50,000 commits per second")?;
    runner.report.check_at_most("intended commits, ratio to those that the broker accepted", 50_000.0 / rate, 1.0);
    Ok(())
}
