//! `tidemark copy`: a SQLite installation into PostgreSQL or MySQL.

use std::path::PathBuf;

use anyhow::anyhow;
use clap::Args;
use tidemark_engine::{Location, copy_to_server};
use tidemark_types::words::count;

use super::{Failure, block_on, print, progress_bar};
use crate::cli::ServeFlags;
use crate::settings;

#[derive(Args)]
pub struct CopyFlags {
    /// The postgres:// or mysql:// URL of an empty database
    #[arg(long, env = "TIDEMARK_COPY_TO", value_name = "URL", hide_env_values = true)]
    to: String,
    /// The SQLite file to copy; stop its Tidemark first [default: tidemark.db]
    #[arg(long, env = "TIDEMARK_DB", value_name = "FILE", hide_env_values = true)]
    db: Option<String>,
    /// TOML file of settings, for the database
    #[arg(long, env = "TIDEMARK_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
}

pub fn run(CopyFlags { to, db, config }: CopyFlags) -> Result<(), Failure> {
    let file = settings::sqlite_file_of(&ServeFlags::of_files(config, db), "name the file with --db")
        .map_err(Failure::Usage)?;
    let target = server(&to).map_err(Failure::Usage)?;
    let bar = progress_bar("rows")?;
    let copied = block_on(copy_to_server(&file, &target, |copied, total| {
        bar.set_length(total);
        bar.set_position(copied);
    }));
    bar.finish_and_clear();
    let rows = copied?.map_err(|cause| anyhow!("nothing was copied: {cause}"))?;
    Ok(print(format_args!("Copied {} to {target}. Start Tidemark with its URL as --db.", count(rows, "row")))?)
}

fn server(url: &str) -> anyhow::Result<Location> {
    anyhow::ensure!(
        url.contains("://"),
        "--to must be a postgres:// or mysql:// URL; `tidemark backup` copies to a file"
    );
    url.parse().map_err(|cause: String| anyhow!(cause.replace("--db", "--to")))
}
