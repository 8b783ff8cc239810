//! `tidemark check`: finds what is wrong before a start or a reload would, and says what to change.

use anyhow::anyhow;
use tidemark_core::Observation;
use tidemark_engine::{ClusterSettings, Finding, Profile, Step, checkup, look_once};
use tidemark_notify::one_line;
use tidemark_types::GroupType;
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
    let (settings, mut unreadable) = (settings.engine, 0);
    let profiles = settings
        .clusters
        .iter()
        .map(settings::check_connection)
        .collect::<Result<Vec<_>, _>>()
        .map_err(Failure::Usage)?;
    let alerting = &settings.alerting;
    let (teams, rules) = (count(alerting.policy.teams.len(), "team"), count(alerting.policy.rules.len(), "rule"));
    print(format_args!(
        "The settings are valid: {teams}, {rules} and {}.",
        count(alerting.receivers.len(), "receiver")
    ))?;
    for (cluster, profile) in settings.clusters.into_iter().zip(&profiles).filter(|_| !flags.offline) {
        unreadable += usize::from(!check_cluster(cluster, profile)?);
    }
    if unreadable == 0 {
        Ok(())
    } else {
        Err(anyhow!("{} cannot be read in full", count(unreadable, "cluster")).into())
    }
}

fn line(verdict: &str, step: &str, text: &str) -> std::io::Result<()> {
    print(format_args!("  {verdict:<8}{step:<11}{}", one_line(text)))
}

fn label(step: Step) -> &'static str {
    match step {
        Step::Settings => "settings",
        Step::Address => "address",
        Step::Tls => "TLS",
        Step::Login => "login",
        Step::Versions => "versions",
        Step::Listeners => "listeners",
        Step::Rights => "rights",
    }
}

/// Returns whether every lag can be had.
fn check_cluster(ClusterSettings { name, collector, .. }: ClusterSettings, profile: &Profile) -> std::io::Result<bool> {
    print(format_args!("\nCluster {}", one_line(&name)))?;
    line("ok", label(Step::Settings), &profile.protocol)?;
    let found = checkup(&collector.connection, &collector.topics);
    found.passed.iter().try_for_each(|Finding { step, text }| line("ok", label(*step), text))?;
    if let Some(Finding { step, text }) = found.failed {
        return line("FAILED", label(step), &text).map(|()| false);
    }
    found.lacking.iter().try_for_each(|right| line("lacks", label(Step::Rights), right))?;
    let is_whole = match look_once(collector) {
        Ok(seen) => report_poll(&seen)?,
        Err(cause) => line("FAILED", "poll", &cause).map(|()| false)?,
    };
    print(least_rights(profile.user())).map(|()| is_whole)
}

fn report_poll(seen: &Observation) -> std::io::Result<bool> {
    let (topics, groups) = (count(seen.topics.len(), "topic"), count(seen.groups.len(), "group"));
    line("ok", "poll", &format!("it answers: {}, {topics} and {groups}", count(seen.cluster.brokers.len(), "broker")))?;
    seen.cluster.notices.iter().try_for_each(|notice| line("note", "poll", notice))?;
    // One poll does not wait for the topic in which a share group's progress is.
    let groups = seen.groups.iter().filter(|(_, reading)| reading.roster.kind != GroupType::Share);
    let unread = Vec::from_iter(groups.filter_map(|(name, reading)| Some((name, reading.roster.fault.as_ref()?))));
    if let Some((name, fault)) = unread.first() {
        line(
            "FAILED",
            "groups",
            &format!("{} cannot be read, such as `{name}`: {fault}", count(unread.len(), "group")),
        )?;
    }
    Ok(unread.is_empty())
}

fn least_rights(user: Option<&str>) -> String {
    let principal = format!("User:{}", one_line(user.unwrap_or("NAME")));
    let add = format!(
        "kafka-acls --bootstrap-server … --add --allow-principal {}",
        shlex::try_quote(&principal).unwrap_or_default()
    );
    format!(
        "\nThe least ACLs, which give every lag:\n  {add} --operation Describe --cluster --group '*' --topic '*'\n\
        For exact backlogs, the age of old records, commit times, and Streams and share groups:\n  \
        {add} --operation Read --topic '*'\n\
        To change offsets, with that:\n  {add} --operation Read --operation Delete --group '*'"
    )
}
