//! `tidemark import`: a KafkaOffsetMonitor history file into the database.

use std::path::{Path, PathBuf};

use clap::Args;
use tidemark_engine::{ImportProgress, Location, import_history, now};
use tidemark_types::words::{count, duration, exact};
use tidemark_types::{DAY, Millis};

use super::{Failure, block_on, print, progress_bar, remark};
use crate::cli::ServeFlags;
use crate::settings::{self, DEFAULT_CLUSTER};

#[derive(Args)]
pub struct ImportFlags {
    /// KafkaOffsetMonitor's file, such as offsetapp.db; it is only read
    file: PathBuf,
    /// The database to import into; it may be in use [default: tidemark.db]
    #[arg(long, env = "TIDEMARK_DB", value_name = "FILE|URL", hide_env_values = true)]
    db: Option<String>,
    /// The cluster whose history it is
    #[arg(long, value_name = "NAME", default_value = DEFAULT_CLUSTER)]
    cluster: String,
    /// TOML file of settings, for the database and for what counts as stalled
    #[arg(long, env = "TIDEMARK_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
}

pub fn run(flags: ImportFlags) -> Result<(), Failure> {
    let place = ServeFlags::of_files(flags.config, flags.db);
    let (database, rules) = settings::import_target(&place, &flags.cluster).map_err(Failure::Usage)?;
    let bar = progress_bar("samples")?;
    let show = |progress: &ImportProgress| {
        bar.set_length(progress.total);
        bar.set_position(progress.read);
    };
    let imported = block_on(import_history(&flags.file, &database, (&flags.cluster, rules), show));
    bar.finish_and_clear();
    let ImportProgress { read, added, period, .. } = imported??;
    let known =
        if added < read { format!("; {} were there already", exact((read - added) as i64)) } else { String::new() };
    print(format_args!("Imported {} into cluster {}{known}.", count(added, "sample"), flags.cluster))?;
    if flags.cluster != DEFAULT_CLUSTER {
        remark(format_args!("It is shown once the settings have a [[cluster]] named {}.", flags.cluster));
    }
    period.into_iter().for_each(|period| remark(on_retention(now() - period.start())));
    Ok(())
}

fn on_retention(age: Millis) -> String {
    let days = age / DAY + 1;
    format!(
        "The oldest is {} old. Tidemark deletes what is older than --retain, so {days}d or more keeps it.",
        duration(age)
    )
}

/// For a start with KafkaOffsetMonitor's flags, beside its file.
pub fn advice(file: &Path, database: &Location) -> String {
    let words =
        ["tidemark".into(), "import".into(), file.to_string_lossy(), "--db".into(), database.to_string().into()];
    let command = shlex::try_join(words.iter().map(|word| &**word)).unwrap_or_default();
    format!(
        "KafkaOffsetMonitor's history is in {}. To bring it along, also while Tidemark runs: {command}",
        file.display()
    )
}
