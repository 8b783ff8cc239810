//! Tidemark and its peers on a large cluster. `docs/benchmarks.md` gives the method. It needs Linux's /proc.

mod fleet;
mod monitor;
mod race;
mod report;
mod sealing;
mod shapes;
mod trial;
mod usage;

use std::path::PathBuf;

use anyhow::Result;

use self::fleet::Fleet;
use self::monitor::Kind;
pub use self::report::{Report, median};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Part {
    /// Against the peers
    Race,
    /// A full hour of polls, and its sealing
    Sealing,
    /// Other shapes of cluster, and ten times the size
    Shapes,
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
    #[arg(long, value_delimiter = ',', default_value = "race,sealing,shapes")]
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
    let (mut fleet, mut report) = (Fleet::load()?, Report::default());
    let is_chosen = |part| options.only.contains(&part);
    let leanest_peer =
        if is_chosen(Part::Race) { race::run(&mut fleet, &tidemark, &peers, &mut report)? } else { None };
    if is_chosen(Part::Sealing) {
        sealing::run(&mut fleet, &tidemark, leanest_peer, &mut report)?;
    }
    if is_chosen(Part::Shapes) {
        shapes::run(&mut fleet, &tidemark, &mut report)?;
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
