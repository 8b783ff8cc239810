//! What a silence would match.

use tidemark_core::alerts::preview_silence;
use tidemark_types::{AlertsQuery, ApiError, Caller, SilencePreview, SilencePreviewQuery, SilenceScope, bad_request};

use super::teams;
use crate::engine::Engine;
use crate::errors::not_found;

/// A name that creating the silence would refuse gives a warning here, because the user may still be typing it.
pub async fn preview(engine: &Engine, _: &Caller, query: SilencePreviewQuery) -> Result<SilencePreview, ApiError> {
    let scope = query.scope();
    engine.alerts.refresh_from_store().await;
    let mut preview = preview_scope(engine, &scope)?;
    if let Err(error) = check_names_exist(engine, &scope) {
        preview.warning = Some(format!("The silence would be refused: {error}."));
    }
    Ok(preview)
}

pub(crate) fn preview_scope(engine: &Engine, scope: &SilenceScope) -> Result<SilencePreview, ApiError> {
    let clusters = engine.clusters.named_or_all(scope.cluster.as_deref()).unwrap_or_default();
    let snapshots = Vec::from_iter(clusters.iter().map(|cluster| (cluster.name.clone(), cluster.published().snapshot)));
    let SilenceScope { cluster, group, team, .. } = scope.clone();
    let alerts = engine.alerts.list(&AlertsQuery { cluster, group, team, ..AlertsQuery::default() }, usize::MAX);
    let open_alerts = alerts.firing.into_iter().chain(alerts.pending).collect();
    preview_silence(scope, &engine.policy(), &snapshots, open_alerts).map_err(bad_request)
}

/// A misspelt name would silence nothing, and the user would learn that only from the notification.
/// The group is not checked, because it may be created later.
pub(crate) fn check_names_exist(engine: &Engine, scope: &SilenceScope) -> Result<(), ApiError> {
    engine.clusters.named_or_all(scope.cluster.as_deref())?;
    scope.team.iter().try_for_each(|team| teams::check_exists(engine, team))?;
    let rules = engine.policy().rule_names();
    match scope.rule.as_deref().filter(|rule| !rules.contains(*rule)) {
        Some(rule) => {
            Err(not_found(format!("there is no rule `{rule}`; the rules are {}", Vec::from_iter(rules).join(", "))))
        }
        None => Ok(()),
    }
}
