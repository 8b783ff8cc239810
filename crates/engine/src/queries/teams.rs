//! The teams, with how many of their groups have each status.

use tidemark_core::views;
use tidemark_types::{ApiError, Caller, NoQuery, TeamSummary, Teams};

use crate::clock::now;
use crate::cluster::LatestSnapshot;
use crate::engine::Engine;

pub async fn list(engine: &Engine, _: &Caller, _: NoQuery) -> Result<Teams, ApiError> {
    let snapshots: Vec<_> = engine.clusters.latest_snapshots(now()).map(|(_, latest)| latest).collect();
    let groups: Vec<_> = snapshots.iter().flat_map(LatestSnapshot::summaries).collect();
    let count_statuses = |team: Option<&str>| {
        views::count_statuses(groups.iter().map(|group| &**group).filter(|group| group.team.as_deref() == team))
    };
    let teams = engine.teams().into_iter().map(|team| TeamSummary { counts: count_statuses(Some(&team.name)), team });
    Ok(Teams { teams: teams.collect(), no_team: count_statuses(None) })
}
