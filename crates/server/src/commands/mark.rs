//! `tidemark mark`: adds a note to the charts of groups on a running Tidemark.

use clap::Args;
use tidemark_types::{Event, MarkRequest};

use super::CommandError;
use super::remote::RemoteFlags;

#[derive(Args)]
pub struct MarkFlags {
    /// Text of the note, such as "deploy 4.2"
    text: String,
    /// Group whose charts get the mark; may be repeated
    #[arg(long, value_name = "NAME", required = true, allow_hyphen_values = true)]
    group: Vec<String>,
    /// Cluster of the group; needed if the server has several clusters
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    #[command(flatten)]
    remote: RemoteFlags,
}

pub fn run(MarkFlags { text, group: groups, cluster, remote }: MarkFlags) -> Result<(), CommandError> {
    let client = remote.client().map_err(CommandError::usage)?;
    for group in groups {
        client.post::<Event>("marks", &MarkRequest { cluster: cluster.clone(), group, text: text.clone() })?;
    }
    Ok(())
}
