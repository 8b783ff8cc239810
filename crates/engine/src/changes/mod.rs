//! Changes through the server: previews that are kept, and applied for whoever may, into the audit log.

mod desk;
mod intents;
mod previews;

use std::sync::Arc;

use tidemark_core::access::{Need, Target};
use tidemark_core::changes::Intent;
use tidemark_types::{
    ApiError, ApplyOrder, Audit, AuditEntry, AuditKind, Caller, ChangeRequest, ErrorCode, Event, EventKind, Name,
    Outcome, Plan, Preview, Rights, RightsQuery,
};

pub use self::desk::{Desk, begun};
pub use self::intents::restoring_from_database;
use crate::audit::{entry, who};
use crate::questions::bad_request;
use crate::random::random_id;
use crate::watched::Watched;
use crate::{Engine, now};

const MAX_COMMENT: usize = 1_000;

impl Engine {
    pub fn rights(&self, caller: &Caller, query: &RightsQuery) -> Result<Rights, ApiError> {
        let cluster = self.cluster(query.cluster.as_deref())?;
        let team = cluster.rules().team_of(&query.group);
        Ok(Rights {
            caller: caller.clone(),
            may_silence: self
                .authorize(caller, Need::Operate(Target { cluster: Some(&cluster.name), team: team.as_deref() }))
                .is_ok(),
            change_refusal: self.may_change(caller, cluster, &query.group).err().map(|error| error.message),
        })
    }

    fn may_change(&self, caller: &Caller, cluster: &Watched, group: &str) -> Result<(), ApiError> {
        let team = cluster.rules().team_of(group);
        self.authorize(
            caller,
            Need::Change(Target { cluster: Some(&cluster.name), team: team.as_deref() }, cluster.openness),
        )
    }

    /// As `may_change`, for each group, and a refusal goes into the audit log.
    async fn permit_change<'a>(
        &self,
        caller: &Caller,
        cluster: &Watched,
        mut groups: impl Iterator<Item = &'a str>,
    ) -> Result<(), ApiError> {
        let Some((group, error)) =
            groups.find_map(|group| Some((group, self.may_change(caller, cluster, group).err()?)))
        else {
            return Ok(());
        };
        Err(self.refuse(caller, about(caller, cluster, group, "change offsets"), error).await)
    }

    pub async fn preview_change(&self, caller: &Caller, request: ChangeRequest) -> Result<Preview, ApiError> {
        let (cluster, intents) = self.intents(caller, &request).await?;
        let _turn = cluster.changing.lock().await;
        let watched = cluster.clone();
        let plans = off_the_runtime(move || preview(&watched, &intents)).await?;
        let preview = Preview { id: random_id(), cluster: cluster.name.clone(), plans };
        previews::keep(&self.store, who(caller), &preview).await?;
        Ok(preview)
    }

    /// It runs to its end on a task of its own, even if the caller hangs up.
    pub async fn apply_change(self: &Arc<Self>, caller: &Caller, order: ApplyOrder) -> Result<Audit, ApiError> {
        if order.comment.as_ref().is_some_and(|comment| comment.chars().count() > MAX_COMMENT) {
            return Err(bad_request("a comment may have at most 1,000 characters"));
        }
        let (engine, caller) = (self.clone(), caller.clone());
        let applying = tokio::spawn(async move {
            let preview = engine.take_preview(&caller, &order.preview).await?;
            engine.apply(&caller, preview, order.comment).await
        });
        Ok(Audit { entries: applying.await.map_err(internal)?? })
    }

    async fn take_preview(&self, caller: &Caller, id: &str) -> Result<Preview, ApiError> {
        let taken = previews::take(&self.store, &who(caller), id).await?;
        match (taken, self.may_change_anything(caller)) {
            (Some(preview), _) => Ok(preview),
            (None, Err(error)) => {
                Err(self.refuse(caller, entry(&who(caller), AuditKind::Offsets, "change offsets"), error).await)
            }
            (None, Ok(())) => Err(ApiError::new(
                ErrorCode::NotFound,
                "that preview is used, too old or someone else's; preview again",
            )),
        }
    }

    /// The verdict on each cluster for each of the caller's teams, and for all teams.
    fn verdicts<'a>(
        &'a self,
        caller: &'a Caller,
    ) -> impl Iterator<Item = (&'a Name, Option<&'a str>, Result<(), ApiError>)> {
        let teams = caller.grants.iter().flat_map(|grant| &grant.teams).map(|team| Some(team.as_str())).chain([None]);
        teams.flat_map(move |team| {
            self.clusters.iter().map(move |cluster| {
                (
                    &cluster.name,
                    team,
                    self.authorize(
                        caller,
                        Need::Change(Target { cluster: Some(&cluster.name), team }, cluster.openness),
                    ),
                )
            })
        })
    }

    fn may_change_anything(&self, caller: &Caller) -> Result<(), ApiError> {
        self.verdicts(caller).map(|(.., verdict)| verdict).reduce(Result::or).unwrap_or(Ok(()))
    }

    /// Where the caller may change offsets: a cluster, with a team or for all.
    pub fn changeable(&self, caller: &Caller) -> Vec<(Name, Option<Name>)> {
        let allowed = self.verdicts(caller).filter(|(.., verdict)| verdict.is_ok());
        allowed.map(|(cluster, team, _)| (cluster.clone(), team.map(Name::from))).collect()
    }

    async fn apply(
        &self,
        caller: &Caller,
        preview: Preview,
        comment: Option<String>,
    ) -> Result<Vec<AuditEntry>, ApiError> {
        let (cluster, plans) = (self.cluster(Some(&preview.cluster))?, preview.plans);
        self.permit_change(caller, cluster, plans.iter().map(|plan| &*plan.group)).await?;
        let _turn = cluster.changing.lock().await;
        let (connection, id, checked) = (cluster.connection.clone(), cluster.id(), plans.clone());
        let verifying = off_the_runtime(move || {
            let mut desk =
                Desk::open(connection, id, &checked.iter().map(|plan| plan.group.clone()).collect::<Vec<_>>())?;
            Ok((desk.verify(&checked)?, desk))
        });
        let (verified, mut desk) = match verifying.await {
            Ok(ready) => ready,
            Err(error) => return Err(self.refuse_all(caller, cluster, &plans, error).await),
        };

        let record = |plan| begun(&who(caller), Some(cluster.name.clone()), plan, comment.clone());
        let mut entries: Vec<_> = plans.into_iter().map(record).collect();
        let unsaved = |error| {
            ApiError::new(
                ErrorCode::Unavailable,
                format!("nothing was changed, since the old offsets cannot be saved: {error}"),
            )
        };
        self.audit.write(&entries).await.map_err(unsaved)?;
        self.alarms.excuse(&cluster.name, entries.iter().filter_map(|entry| entry.group.as_ref())).await;
        let entries = off_the_runtime(move || {
            desk.carry_out(verified, &mut entries);
            Ok(entries)
        })
        .await?;
        self.audit.note(&entries).await;
        mark_on_charts(cluster, &entries).await;
        Ok(entries)
    }

    async fn refuse_all(&self, caller: &Caller, cluster: &Watched, plans: &[Plan], error: ApiError) -> ApiError {
        for plan in plans {
            self.refuse(caller, about(caller, cluster, &plan.group, &plan.summary), error.clone()).await;
        }
        error
    }
}

fn about(caller: &Caller, cluster: &Watched, group: &str, what: &str) -> AuditEntry {
    AuditEntry {
        cluster: Some(cluster.name.clone()),
        group: Some(group.into()),
        ..entry(&who(caller), AuditKind::Offsets, what)
    }
}

fn preview(cluster: &Watched, intents: &[Intent]) -> Result<Vec<Plan>, ApiError> {
    let groups: Vec<_> = intents.iter().map(|intent| intent.group.clone()).collect();
    let current = cluster.current(now()).ok().filter(|current| current.staleness.is_none());
    let last_seen = |group: &str| current.as_ref()?.snapshot.observation.groups.get(group)?.roster.members.clone();
    Desk::open(cluster.connection.clone(), cluster.id(), &groups)?.preview(intents, last_seen)
}

async fn mark_on_charts(cluster: &Watched, entries: &[AuditEntry]) {
    let events = entries.iter().filter(|entry| entry.outcome != Outcome::Failed).map(|entry| {
        let outcome =
            if entry.outcome == Outcome::Done { String::new() } else { format!(" ({})", entry.outcome.key()) };
        let message = format!("changed by {}: {}{outcome}", entry.who, entry.what);
        Event {
            at: entry.at,
            kind: EventKind::OffsetsChanged,
            group: entry.group.clone(),
            topic: None,
            status: None,
            message,
        }
    });
    if let Err(error) = cluster.archive.add_events(&events.collect::<Vec<_>>()).await {
        tracing::error!("a change cannot be marked on the charts: {error}");
    }
}

fn internal(error: tokio::task::JoinError) -> ApiError {
    tracing::error!("a change failed: {error}");
    ApiError::new(
        ErrorCode::Internal,
        "the change failed; Tidemark's log has the cause, and the audit log how far it got",
    )
}

async fn off_the_runtime<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, ApiError> + Send + 'static,
) -> Result<T, ApiError> {
    tokio::task::spawn_blocking(work).await.map_err(internal)?
}
