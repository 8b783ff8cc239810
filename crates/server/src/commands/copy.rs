//! `tidemark copy`: copies a SQLite database into PostgreSQL or MySQL.

use std::path::PathBuf;

use anyhow::anyhow;
use clap::Args;
use tidemark_engine::Location;
use tidemark_engine::database::copy_to_server;
use tidemark_types::formatting::format_count;

use super::{CommandError, block_on};
use crate::flags::ServeFlags;
use crate::settings;
use crate::terminal::{print, progress_bar};

#[derive(Args)]
pub struct CopyFlags {
    /// The postgres:// or mysql:// URL of an empty database
    #[arg(long, env = "TIDEMARK_COPY_TO", value_name = "URL", hide_env_values = true)]
    to: String,
    /// SQLite file to copy; first stop the Tidemark that uses it [default: tidemark.db]
    #[arg(long, env = "TIDEMARK_DB", value_name = "FILE", hide_env_values = true)]
    db: Option<String>,
    /// TOML settings file, which gives the database
    #[arg(long, env = "TIDEMARK_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
}

pub fn run(CopyFlags { to, db, config }: CopyFlags) -> Result<(), CommandError> {
    let file = settings::resolve_sqlite_file(&ServeFlags::from_config_and_db(config, db), "name the file with --db")
        .map_err(CommandError::usage)?;
    let target = parse_target(&to).map_err(CommandError::usage)?;
    let bar = progress_bar("rows")?;
    let copied = block_on(copy_to_server(&file, &target, |copied, total| {
        bar.set_length(total);
        bar.set_position(copied);
    }));
    bar.finish_and_clear();
    let rows = copied?.map_err(|cause| anyhow!("nothing was copied: {cause}"))?;
    Ok(print(format_args!(
        "Copied {} to {target}. Start Tidemark with that database's URL as --db.",
        format_count(rows, "row")
    ))?)
}

fn parse_target(url: &str) -> anyhow::Result<Location> {
    anyhow::ensure!(
        url.contains("://"),
        "--to must be a postgres:// or mysql:// URL; `tidemark backup` copies to a file"
    );
    url.parse::<Location>().map_err(|error| anyhow!(error.message_for_flag("--to")))
}
