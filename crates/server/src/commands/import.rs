//! `tidemark import`: imports a KafkaOffsetMonitor history file into the database.

use std::path::{Path, PathBuf};

use clap::Args;
use tidemark_engine::database::{ImportProgress, import_history};
use tidemark_engine::{Location, now};
use tidemark_types::formatting::{format_count, format_duration, format_exact};
use tidemark_types::{DAY, Millis};

use super::{CommandError, block_on};
use crate::flags::{DEFAULT_CLUSTER, ServeFlags};
use crate::settings;
use crate::terminal::{print, print_notice, progress_bar};

#[derive(Args)]
pub struct ImportFlags {
    /// KafkaOffsetMonitor's history file, such as offsetapp.db; the file is not changed
    file: PathBuf,
    /// Database to import into; a running Tidemark may be using it [default: tidemark.db]
    #[arg(long, env = "TIDEMARK_DB", value_name = "FILE|URL", hide_env_values = true)]
    db: Option<String>,
    /// Cluster that the history belongs to
    #[arg(long, value_name = "NAME", default_value = DEFAULT_CLUSTER)]
    cluster: String,
    /// TOML settings file, which gives the database and the thresholds for a stalled group
    #[arg(long, env = "TIDEMARK_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
}

pub fn run(flags: ImportFlags) -> Result<(), CommandError> {
    let serve_flags = ServeFlags::from_config_and_db(flags.config, flags.db);
    let (database, rules) =
        settings::resolve_import_target(&serve_flags, &flags.cluster).map_err(CommandError::usage)?;
    let bar = progress_bar("samples")?;
    let show_progress = |progress: &ImportProgress| {
        bar.set_length(progress.total);
        bar.set_position(progress.read);
    };
    let imported = block_on(import_history(&flags.file, &database, &flags.cluster, rules, show_progress));
    bar.finish_and_clear();
    let ImportProgress { read, added, period, .. } = imported??;
    let duplicates = if added < read {
        format!("; {} were there already", format_exact((read - added) as i64))
    } else {
        String::new()
    };
    print(format_args!("Imported {} into cluster {}{duplicates}.", format_count(added, "sample"), flags.cluster))?;
    if flags.cluster != DEFAULT_CLUSTER {
        print_notice(format_args!(
            "Tidemark shows this history once the settings have a [[cluster]] named {}.",
            flags.cluster
        ));
    }
    period.into_iter().for_each(|period| print_notice(retention_hint(now() - period.start())));
    Ok(())
}

fn retention_hint(age: Millis) -> String {
    let days = age / DAY + 1;
    format!(
        "The oldest sample is {} old. Tidemark deletes history older than --retain, so set {days}d or more to keep it.",
        format_duration(age)
    )
}

/// The notice that `tidemark serve` prints when it finds a KafkaOffsetMonitor file that is not imported yet.
pub fn import_hint(file: &Path, database: &Location) -> String {
    let words =
        ["tidemark".into(), "import".into(), file.to_string_lossy(), "--db".into(), database.to_string().into()];
    let command = shlex::try_join(words.iter().map(|word| &**word)).unwrap_or_default();
    format!("KafkaOffsetMonitor's history is in {}. To import it, even while Tidemark runs: {command}", file.display())
}
