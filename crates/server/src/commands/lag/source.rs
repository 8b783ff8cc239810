//! Where the figures come from.

use anyhow::{Result, anyhow};
use serde::Serialize;
use tidemark_core::{Filter, Pattern, qualified_name};
use tidemark_engine::Glance;
use tidemark_types::{
    ApiError, Clusters, ErrorCode, GroupDetail, GroupSummary, GroupType, Groups, Millis, Name, Partition, bad_request,
};

use super::flags::Subject;
use crate::cli::ServeFlags;
use crate::commands::Failure;
use crate::commands::remote::Remote;
use crate::settings;

pub enum Source {
    Cluster { glance: Box<Glance>, name: Name, wanted: Wanted },
    Server { remote: Remote, cluster: Option<String>, wanted: Wanted },
}

pub struct Wanted {
    /// None means all.
    groups: Vec<String>,
    with_partitions: bool,
}

#[derive(Serialize)]
pub struct Look {
    /// When the figures were read; of several clusters, the oldest.
    pub as_of: Option<Millis>,
    /// Worst first.
    pub groups: Vec<Seen>,
    /// Why groups may be missing.
    pub unseen: Vec<String>,
    pub notices: Vec<String>,
    #[serde(skip)]
    pub is_by_name: bool,
}

#[derive(Serialize)]
pub struct Seen {
    pub cluster: Name,
    #[serde(flatten)]
    pub summary: GroupSummary,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partitions: Option<Vec<Partition>>,
}

/// Whether asking again would be of no use.
pub fn is_lasting(error: &anyhow::Error) -> bool {
    let is_final = |code| [ErrorCode::Unauthorized, ErrorCode::Forbidden, ErrorCode::BadRequest].contains(code);
    error.downcast_ref::<ApiError>().is_some_and(|refusal| is_final(&refusal.code))
}

impl Source {
    pub fn open(subject: &Subject, with_partitions: bool) -> Result<Self, Failure> {
        let (reach, wanted) = (&subject.reach, Wanted { groups: subject.group.clone(), with_partitions });
        if subject.remote.url.is_some() && reach.brokers.is_none() && reach.zk.is_none() {
            return Ok(Self::Server { remote: subject.remote.connect()?, cluster: subject.cluster.clone(), wanted });
        } else if subject.remote.url.is_some() {
            return Err(Failure::Usage(anyhow!(
                "give either --url or a cluster's brokers; one may come from a TIDEMARK_ variable"
            )));
        }
        let place = ServeFlags { reach: reach.clone(), ..ServeFlags::default() };
        let mut cluster = settings::one_cluster(&place, subject.cluster.as_deref()).map_err(Failure::Usage)?;
        if !wanted.groups.is_empty() {
            let include = wanted.groups.iter().map(|name| Pattern::exactly(name)).collect::<Result<_, _>>();
            cluster.collector.groups =
                Filter { include: include.map_err(|cause| Failure::Usage(anyhow!(cause)))?, exclude: Vec::new() };
        }
        Ok(Self::Cluster { name: cluster.name.clone(), glance: Box::new(Glance::new(cluster)), wanted })
    }

    pub fn look(&mut self) -> Result<Look> {
        let (mut look, wanted) = match self {
            Self::Cluster { glance, name, wanted } => (at_cluster(glance, name, wanted)?, wanted),
            Self::Server { remote, cluster, wanted } => (at_server(remote, cluster.as_deref(), wanted)?, wanted),
        };
        let is_seen = |name: &&String| {
            let mut summaries = look.groups.iter().map(|group| &group.summary);
            summaries.any(|group| *group.name == ***name || *group.name == qualified_name(name, group.kind))
        };
        if let Some(missing) = wanted.groups.iter().find(|name| !is_seen(name)) {
            return Err(anyhow!(look.unseen.pop().unwrap_or_else(|| format!("there is no group `{missing}`"))));
        }
        look.groups.sort_by_key(|Seen { summary, .. }| {
            (summary.dormant, summary.status, std::cmp::Reverse(summary.totals.lag))
        });
        Ok(look)
    }
}

fn at_cluster(glance: &mut Glance, cluster: &Name, wanted: &Wanted) -> Result<Look> {
    let snapshot = glance.look().map_err(anyhow::Error::msg)?;
    let groups = snapshot.groups.values().map(|group| Seen {
        cluster: cluster.clone(),
        summary: group.summary.clone(),
        partitions: wanted.with_partitions.then(|| glance.with_commit_times(group).partitions),
    });
    let facts = &snapshot.observation.cluster;
    Ok(Look {
        as_of: Some(snapshot.observation.at),
        groups: groups.collect(),
        unseen: facts
            .notices
            .iter()
            .filter(|notice| tidemark_core::hides_groups(notice))
            .map(ToString::to_string)
            .collect(),
        notices: facts.notices.iter().map(ToString::to_string).collect(),
        is_by_name: !wanted.groups.is_empty(),
    })
}

fn at_server(remote: &Remote, cluster: Option<&str>, wanted: &Wanted) -> Result<Look> {
    // The clusters first, so that the figures are no older than `as_of` says.
    let Clusters { mut clusters } = remote.ask("clusters", &[])?;
    if let Some(unknown) = cluster.filter(|name| clusters.iter().all(|known| *known.name != **name)) {
        return Err(bad_request(format!("the server has no cluster `{unknown}`")).into());
    }
    let names = wanted.groups.iter().flat_map(|name| {
        [name.clone(), qualified_name(name, GroupType::Zookeeper), qualified_name(name, GroupType::Storm)]
    });
    let names = Vec::from_iter(names);
    let query = cluster.map(|name| ("cluster", name)).into_iter().chain(names.iter().map(|name| ("group", &**name)));
    let listed: Groups = remote.ask("groups", &Vec::from_iter(query))?;
    let is_by_name = !wanted.groups.is_empty();
    let has_one = |name: &Name| listed.groups.is_empty() || listed.groups.iter().any(|group| group.cluster == *name);
    clusters.retain(|known| cluster.is_none_or(|name| *known.name == *name) && (!is_by_name || has_one(&known.name)));
    let groups = listed.groups.into_iter().map(|listed| {
        if !wanted.with_partitions {
            return Ok(Seen { cluster: listed.cluster, summary: listed.summary, partitions: None });
        }
        let GroupDetail { cluster, group, .. } =
            remote.ask("group", &[("cluster", &listed.cluster), ("name", &listed.summary.name)])?;
        Ok(Seen { cluster, summary: group.summary, partitions: Some(group.partitions) })
    });
    let stale = clusters.iter().filter(|cluster| cluster.stale).map(|cluster| {
        let cause =
            cluster.last_poll.as_ref().and_then(|poll| poll.error.as_deref()).unwrap_or("no poll has ended lately");
        format!("cluster `{}` has no current figures: {cause}", cluster.name)
    });
    let notices = Vec::from_iter(clusters.iter().flat_map(|cluster| &cluster.notices).map(ToString::to_string));
    Ok(Look {
        as_of: clusters.iter().map(|cluster| cluster.as_of).min().flatten(),
        groups: groups.collect::<Result<_>>()?,
        unseen: stale
            .clone()
            .chain(notices.iter().filter(|notice| tidemark_core::hides_groups(notice)).cloned())
            .collect(),
        notices: stale.chain(notices).collect(),
        is_by_name,
    })
}
