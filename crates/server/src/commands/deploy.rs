//! `tidemark silence` and `tidemark mark`: what a deploy tells a running Tidemark.

use clap::Args;
use tidemark_types::words::duration;
use tidemark_types::{Event, ExpiryOrder, MarkOrder, Silence, SilenceOrder};

use super::remote::RemoteFlags;
use super::{Failure, print, remark};
use crate::settings::values::Span;

#[derive(Args)]
#[command(group = clap::ArgGroup::new("what").required(true).multiple(true).args(["group", "team", "rule", "cluster", "end"]))]
pub struct SilenceFlags {
    /// Only this group's alerts
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    group: Option<String>,
    /// Only this team's
    #[arg(long, value_name = "NAME")]
    team: Option<String>,
    /// Only this rule's
    #[arg(long, value_name = "NAME")]
    rule: Option<String>,
    /// Only this cluster's
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    /// How long it lasts
    #[arg(long = "for", value_name = "DURATION", default_value = "30m")]
    lasts: Span,
    /// Why
    #[arg(long, value_name = "TEXT", required_unless_present = "end")]
    comment: Option<String>,
    /// End the silence of this id instead
    #[arg(long, value_name = "ID", conflicts_with_all = ["group", "team", "rule", "cluster", "lasts", "comment"])]
    end: Option<String>,
    #[command(flatten)]
    remote: RemoteFlags,
}

#[derive(Args)]
pub struct MarkFlags {
    /// What happened, such as "deploy 4.2"
    text: String,
    /// The group whose charts get the mark; may be repeated
    #[arg(long, value_name = "NAME", required = true, allow_hyphen_values = true)]
    group: Vec<String>,
    /// Needed where there are several
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    #[command(flatten)]
    remote: RemoteFlags,
}

/// Prints the silence's id alone, for a script to keep.
pub fn silence(flags: SilenceFlags) -> Result<(), Failure> {
    let remote = flags.remote.connect().map_err(Failure::Usage)?;
    if let Some(id) = flags.end {
        let ended: Silence = remote.order("silences/expire", &ExpiryOrder { id })?;
        remark(format_args!("The silence of {} has ended.", tidemark_notify::one_line(&ended.scope.to_string())));
        return Ok(());
    }
    let SilenceFlags { group, team, rule, cluster, lasts, comment, .. } = flags;
    let order = SilenceOrder { cluster, group, team, rule, comment: comment.unwrap_or_default(), duration_ms: lasts.0 };
    let silence: Silence = remote.order("silences", &order)?;
    remark(format_args!("Silenced for {}; `tidemark silence --end ID` ends it sooner.", duration(lasts.0)));
    Ok(print(silence.id)?)
}

pub fn mark(MarkFlags { text, group: groups, cluster, remote }: MarkFlags) -> Result<(), Failure> {
    let remote = remote.connect().map_err(Failure::Usage)?;
    for group in groups {
        remote.order::<Event>("marks", &MarkOrder { cluster: cluster.clone(), group, text: text.clone() })?;
    }
    Ok(())
}
