//! Measures Tidemark alone. No poll may overrun, no lag be wrong, nor memory climb.

use std::path::Path;

use anyhow::{Context, Result};

use super::fleet::{Fleet, ROUND, Scene};
use super::monitor::{Kind, Monitor};
use super::report::{Report, median};
use super::trial::{CYCLE, CYCLES, Trial};

pub struct Runner<'a> {
    pub tidemark: &'a Path,
    pub report: &'a mut Report,
}

pub struct Outcome {
    pub trial: Trial,
    pub poll_seconds: f64,
}

impl Outcome {
    /// Polls that overrun are fewer than the cycles, which would flatter the CPU a cycle.
    pub fn cpu_for_poll(&self) -> f64 {
        self.trial.cpu * (self.poll_seconds / CYCLE.as_secs_f64()).max(1.0)
    }
}

impl Runner<'_> {
    pub fn start(&self, brokers: &str, flags: &[&str]) -> Result<Monitor> {
        Monitor::start(Kind::Tidemark, self.tidemark, brokers, flags)
    }

    /// Also returns the commits a second.
    pub fn busy(&mut self, fleet: &mut Fleet, name: &str) -> Result<(Outcome, f64)> {
        let monitor = self.start(&fleet.cluster.address(), &[])?;
        let (outcome, commit_rate) = fleet.while_busy(ROUND, |scene| self.measure(name, &monitor, scene));
        println!("commits a second: {commit_rate:.0}");
        Ok((outcome?, commit_rate))
    }

    pub fn measure(&mut self, name: &str, monitor: &Monitor, scene: &Scene<'_>) -> Result<Outcome> {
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
