//! Adds a mark, such as a deploy, to a group's charts.

use tidemark_core::access::{Permission, Target};
use tidemark_types::{ApiError, AuditEntry, AuditKind, Caller, Event, EventKind, MarkRequest, bad_request};

use crate::audit::{audit_name, new_entry};
use crate::auth::permissions::{Permitted, require};
use crate::clock::now;
use crate::engine::Engine;
use crate::errors::unavailable;

const MAX_TEXT_LENGTH: usize = 500;

pub async fn add(engine: &Engine, caller: &Caller, request: MarkRequest) -> Result<Permitted<Event>, ApiError> {
    let MarkRequest { cluster, group, text } = request;
    let cluster = engine.clusters.one(cluster.as_deref())?;
    let who = audit_name(caller);
    let attempt = AuditEntry {
        cluster: Some(cluster.name.clone()),
        group: Some(group.as_str().into()),
        ..new_entry(&who, AuditKind::Alerts, "mark the charts")
    };
    let team = cluster.rules().find_team(&group);
    let target = Target { cluster: Some(&cluster.name), team: team.as_deref() };
    let permit = require(engine, caller, [Permission::Operate(target)], &attempt).await?;
    if !(1..=MAX_TEXT_LENGTH).contains(&text.trim().chars().count()) {
        return Err(bad_request(format!("`text` must have from 1 to {MAX_TEXT_LENGTH} characters")));
    }
    // A misspelt name would mark a chart that nobody sees.
    if !cluster.latest(now())?.snapshot.groups.contains_key(group.as_str()) {
        return Err(cluster.not_found(format_args!("has no group `{group}`")));
    }
    let message = format!("{} (marked by {who})", text.trim());
    let event = Event { group: attempt.group, ..Event::new(now(), EventKind::Mark, message) };
    let stored = cluster.history.add_events(std::slice::from_ref(&event)).await;
    stored.map_err(|error| unavailable(format_args!("the mark cannot be stored: {error}")))?;
    Ok(permit.with(event))
}
