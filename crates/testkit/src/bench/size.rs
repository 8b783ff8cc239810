//! Tidemark alone on more groups, or more commits.

use anyhow::Result;

use super::fleet::Fleet;
use super::runner::Runner;

pub fn ten_times(fleet: &mut Fleet, runner: &mut Runner<'_>) -> Result<()> {
    let (usual, _) = runner.busy(fleet, "the usual fleet")?;
    fleet.grow(10);
    let (large, _) = runner.busy(fleet, "ten times the size")?;
    runner.report.at_most("its CPU against the usual", large.cpu_for_poll() / usual.cpu_for_poll(), 11.0);
    runner.report.at_most("its memory", large.trial.peak_mb / usual.trial.peak_mb, 11.0);
    runner.report.at_most("its poll time", large.poll_seconds / usual.poll_seconds, 11.0);
    Ok(())
}

pub fn many_commits(fleet: &mut Fleet, runner: &mut Runner<'_>) -> Result<()> {
    // Each is 4,000 a second.
    fleet.commits_in_round = 13;
    let (_, rate) = runner.busy(fleet, "50,000 commits a second")?;
    runner.report.at_most("the commits meant against those that the broker took", 50_000.0 / rate, 1.0);
    Ok(())
}
