//! Tidemark and its peers on a large cluster. `docs/benchmarks.md` gives the method. It needs Linux's /proc.

mod fleet;
mod monitor;
mod race;
mod report;
mod runner;
mod sealing;
mod shapes;
mod size;
mod trial;
mod usage;

use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;

use self::fleet::Fleet;
use self::monitor::Kind;
pub use self::report::{Report, median};
use self::runner::Runner;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Part {
    /// Against the peers
    Race,
    /// A full hour of polls, and its sealing
    Sealing,
    /// Other shapes of cluster
    Shapes,
    /// 50,000 commits a second
    Commits,
    /// Ten times the groups
    Size,
}

#[derive(clap::Args)]
pub struct Options {
    /// Tidemark's binary
    tidemark: PathBuf,
    #[arg(long, value_name = "BINARY")]
    kminion: Option<PathBuf>,
    #[arg(long, value_name = "BINARY")]
    burrow: Option<PathBuf>,
    #[arg(long, value_name = "BINARY")]
    kafka_exporter: Option<PathBuf>,
    #[arg(long, value_delimiter = ',', default_value = "race,sealing,shapes,commits,size")]
    only: Vec<Part>,
}

pub fn run(options: Options) -> Result<()> {
    let tidemark = options.tidemark.canonicalize()?;
    let peers = [
        (Kind::Kminion, options.kminion),
        (Kind::Burrow, options.burrow),
        (Kind::KafkaExporter, options.kafka_exporter),
    ];
    let peers =
        peers.into_iter().filter_map(|(kind, binary)| Some(binary?.canonicalize().map(|binary| (kind, binary))));
    let peers: Vec<_> = peers.collect::<Result<_, _>>()?;
    let (mut report, mut leanest_peer) = (Report::default(), None);
    // In their own order, since the sealing is compared with the race.
    for part in Part::value_variants().iter().filter(|part| options.only.contains(part)) {
        // A broker for each, so that none reads through the commits of those before it.
        let (fleet, mut runner) = (&mut Fleet::load()?, Runner { tidemark: &tidemark, report: &mut report });
        match part {
            Part::Race => leanest_peer = race::run(fleet, &tidemark, &peers, runner.report)?,
            Part::Sealing => sealing::run(fleet, &tidemark, leanest_peer, runner.report)?,
            Part::Shapes => shapes::run(fleet, &mut runner)?,
            Part::Commits => size::many_commits(fleet, &mut runner)?,
            Part::Size => size::ten_times(fleet, &mut runner)?,
        }
    }
    report.verdict()
}

/// For profiling: keeps the benchmark's cluster busy for as long as `work` takes, which is given its address.
pub fn with_fleet(work: impl FnOnce(&str)) -> Result<()> {
    let mut fleet = Fleet::load()?;
    let address = fleet.cluster.address();
    fleet.while_busy(fleet::ROUND, |_| work(&address));
    Ok(())
}
