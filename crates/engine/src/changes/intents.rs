//! Turns a request into intents, with the history or the audit entry that it rests on.

use std::sync::Arc;

use tidemark_core::changes::{Intent, check_groups};
use tidemark_store::{Archive, Location};
use tidemark_types::{Action, ApiError, Caller, ChangeRequest, ErrorCode, GroupType, Name, SECOND};

use crate::questions::{bad_request, group_in_the_past, not_found};
use crate::watched::Watched;
use crate::{Engine, now, stored};

impl Engine {
    pub(super) async fn intents(
        &self,
        caller: &Caller,
        request: &ChangeRequest,
    ) -> Result<(&Arc<Watched>, Vec<Intent>), ApiError> {
        if request.action == Action::Undo {
            return self.undoing(caller, request).await;
        }
        check_groups(&request.groups)?;
        let cluster = self.cluster(request.cluster.as_deref())?;
        self.permit_change(caller, cluster, request.groups.iter().map(String::as_str)).await?;
        request.groups.iter().try_for_each(|group| check_changeable(cluster, group))?;
        let intents = match request.action {
            Action::Restore => restoring(&cluster.archive, request).await?,
            _ => Intent::of_request(request, now())?,
        };
        Ok((cluster, intents))
    }

    async fn undoing(
        &self,
        caller: &Caller,
        request: &ChangeRequest,
    ) -> Result<(&Arc<Watched>, Vec<Intent>), ApiError> {
        let id = request.change.as_deref().ok_or_else(|| bad_request("this action needs `change`"))?;
        if !request.topics.is_empty() {
            return Err(bad_request("a change is undone whole; name no topic"));
        }
        let change = self.audit.find(id).await?;
        let (intent, cluster) = (Intent::to_undo(&change)?, self.cluster(change.cluster.as_deref())?);
        self.permit_change(caller, cluster, [&*intent.group].into_iter()).await?;
        Ok((cluster, vec![intent]))
    }
}

fn check_changeable(cluster: &Watched, group: &str) -> Result<(), ApiError> {
    let kind = cluster.state().snapshot.and_then(|snapshot| Some(snapshot.groups.get(group)?.summary.kind));
    match kind {
        _ if !cluster.included.allows(group) => {
            Err(not_found(cluster, format_args!("has no such group as `{group}` that is watched")))
        }
        Some(kind) if kind.is_kept_in_zookeeper() => {
            Err(bad_request("this group keeps its offsets in ZooKeeper, which Tidemark only reads"))
        }
        Some(GroupType::Share) => Err(bad_request("a share group has no commits; change it with kafka-share-groups")),
        _ => Ok(()),
    }
}

async fn restoring(archive: &Archive, request: &ChangeRequest) -> Result<Vec<Intent>, ApiError> {
    let at = request.at.ok_or_else(|| bad_request("this action needs `at`"))?;
    if at > now() + SECOND {
        return Err(bad_request("a group can only be restored to a moment of the past"));
    }
    let failed = |error| ApiError::new(ErrorCode::Internal, format!("history cannot be read: {error}"));
    let mut intents = Vec::new();
    for name in &request.groups {
        let moment = archive.group_at(&Name::from(name.as_str()), at, now()).await.map_err(failed)?;
        let then = moment.and_then(|moment| group_in_the_past(moment, at));
        let (then, observed) = then.ok_or_else(|| {
            ApiError::new(ErrorCode::NotFound, format!("history has no group `{name}` at that moment"))
        })?;
        intents.push(Intent::to_restore(&then, &observed, request)?);
    }
    Ok(intents)
}

/// For the command line, beside the collector that may be writing the database.
pub async fn restoring_from_database(database: &Location, request: &ChangeRequest) -> Result<Vec<Intent>, ApiError> {
    check_groups(&request.groups)?;
    let archives = stored::archives(database, Some(request.cluster.as_deref().unwrap_or_default())).await?;
    restoring(&archives[0].1, request).await
}
