//! The teams, with how many of their groups have each status.

use tidemark_core::views;
use tidemark_types::{ApiError, Caller, NoQuery, TeamSummary, Teams};

use crate::clock::now;
use crate::cluster::LatestSnapshot;
use crate::engine::Engine;
use crate::errors::not_found;

pub async fn list(engine: &Engine, _: &Caller, _: NoQuery) -> Result<Teams, ApiError> {
    let snapshots: Vec<_> = engine.clusters.latest_snapshots(now()).map(|(_, latest)| latest).collect();
    let groups: Vec<_> = snapshots.iter().flat_map(LatestSnapshot::summaries).collect();
    let count_statuses = |team: Option<&str>| {
        views::count_statuses(groups.iter().map(|group| &**group).filter(|group| group.team.as_deref() == team))
    };
    let teams = engine.teams().into_iter().map(|team| TeamSummary { counts: count_statuses(Some(&team.name)), team });
    Ok(Teams { teams: teams.collect(), no_team: count_statuses(None) })
}

/// The error names the teams that exist.
pub(crate) fn check_exists(engine: &Engine, name: &str) -> Result<(), ApiError> {
    let policy = engine.policy();
    let names = Vec::from_iter(policy.teams.iter().map(|team| &*team.team.name));
    if names.contains(&name) {
        Ok(())
    } else if names.is_empty() {
        Err(not_found(format!("there is no team `{name}`; the settings have no teams")))
    } else {
        Err(not_found(format!("there is no team `{name}`; the teams are {}", names.join(", "))))
    }
}
