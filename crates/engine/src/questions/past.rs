//! Groups as they were at a moment.

use std::sync::Arc;

use tidemark_core::{Observation, Staleness};
use tidemark_store::Moment;
use tidemark_types::{ApiError, Group, Millis, Name};

use super::{bad_request, not_found, read_store};
use crate::now;
use crate::watched::Watched;

pub async fn summaries(cluster: &Arc<Watched>, at: Millis) -> Result<Vec<Group>, ApiError> {
    refuse_future(cluster, at)?;
    as_shown(cluster, at, read_store(cluster, async move |archive| archive.summaries_at(at, now()).await).await?)
}

pub async fn group(cluster: &Arc<Watched>, name: &str, at: Millis) -> Result<Group, ApiError> {
    refuse_future(cluster, at)?;
    let wanted = Name::from(name);
    let moment = read_store(cluster, async move |archive| archive.group_at(&wanted, at, now()).await).await?;
    as_shown(cluster, at, moment.into_iter().collect())?
        .pop()
        .ok_or_else(|| not_found(cluster, format_args!("had no group `{name}` at that moment")))
}

/// A refresh period of slack allows for a viewer's clock that runs ahead.
fn refuse_future(cluster: &Watched, at: Millis) -> Result<(), ApiError> {
    if at > now() + cluster.refresh { Err(bad_request("`at` is in the future")) } else { Ok(()) }
}

fn as_shown(cluster: &Watched, at: Millis, moments: Vec<Moment>) -> Result<Vec<Group>, ApiError> {
    if moments.is_empty() {
        return Err(not_found(cluster, format_args!("has no history as old as that moment")));
    }
    let (mut groups, rules) =
        (Vec::from_iter(moments.into_iter().flat_map(|moment| dated(moment, at))), cluster.rules());
    groups.sort_by(|one, other| one.summary.name.cmp(&other.summary.name));
    groups.iter_mut().for_each(|group| group.summary.team = rules.team_of(&group.summary.name));
    Ok(groups)
}

/// Of a moment that was read for one group.
pub fn group_in_the_past(moment: Moment, at: Millis) -> Option<(Group, Observation)> {
    let observation = moment.observation.clone();
    Some((dated(moment, at).pop()?, observation))
}

/// A moment that falls in a gap gets the poll before it, as stale as it was then.
fn dated(Moment { observation, mut groups }: Moment, at: Millis) -> Vec<Group> {
    let polled_at = observation.at;
    let gap = (at - polled_at > observation.watch_limit()).then(|| Staleness {
        as_of: Some(polled_at),
        cause: "Tidemark could not see the cluster at that moment".into(),
    });
    for group in &mut groups {
        if !group.summary.stale {
            group.summary.as_of = Some(polled_at);
        }
        if let Some(gap) = &gap {
            gap.mark(group);
        }
    }
    groups
}
