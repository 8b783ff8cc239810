//! `tidemark check`: finds what is wrong before a start or a reload would.

use anyhow::anyhow;
use tidemark_engine::{ClusterSettings, look_once};
use tidemark_types::words::count;

use super::{Failure, block_on, print};
use crate::cli::CheckFlags;
use crate::settings;

pub fn run(flags: CheckFlags) -> Result<(), Failure> {
    let needs_cluster = !flags.offline || flags.serve.reach.config.is_none();
    let settings = settings::resolve(&flags.serve, needs_cluster).map_err(Failure::Usage)?;
    if let Some(files) = &settings.tls {
        block_on(files.load())?.map_err(Failure::Usage)?;
    }
    let settings = settings.engine;
    let alerting = &settings.alerting;
    let (teams, rules) = (count(alerting.policy.teams.len(), "team"), count(alerting.policy.rules.len(), "rule"));
    print(format_args!(
        "The settings are valid: {teams}, {rules} and {}.",
        count(alerting.receivers.len(), "receiver")
    ))?;
    let mut unreadable = 0;
    for cluster in settings.clusters.into_iter().filter(|_| !flags.offline) {
        unreadable += usize::from(!check_cluster(cluster)?);
    }
    if unreadable == 0 { Ok(()) } else { Err(anyhow!("{} cannot be read", count(unreadable, "cluster")).into()) }
}

/// Returns whether it answers.
fn check_cluster(ClusterSettings { name, collector, .. }: ClusterSettings) -> std::io::Result<bool> {
    let looked = look_once(collector);
    match &looked {
        Err(cause) => print(format_args!("Cluster {name}: {cause}."))?,
        Ok(seen) => {
            let (brokers, groups) = (count(seen.cluster.brokers.len(), "broker"), count(seen.groups.len(), "group"));
            print(format_args!(
                "Cluster {name} answers: {brokers}, {} and {groups}.",
                count(seen.topics.len(), "topic")
            ))?;
            seen.cluster.notices.iter().try_for_each(print)?;
        }
    }
    Ok(looked.is_ok())
}
