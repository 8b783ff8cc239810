//! Notes that people put on a group's charts, such as a deploy.

use tidemark_core::access::{Need, Target};
use tidemark_types::{ApiError, AuditEntry, AuditKind, Caller, ErrorCode, Event, EventKind, MarkOrder};

use crate::audit::entry;
use crate::questions::{bad_request, not_found};
use crate::{Engine, now};

const LONGEST_TEXT: usize = 500;

impl Engine {
    /// The group must exist, or a misspelt name would mark a chart that nobody sees.
    pub async fn mark(
        &self,
        caller: &Caller,
        MarkOrder { cluster, group, text }: MarkOrder,
    ) -> Result<Event, ApiError> {
        let (cluster, who) = (self.cluster(cluster.as_deref())?, crate::audit::who(caller));
        let record = AuditEntry {
            cluster: Some(cluster.name.clone()),
            group: Some(group.as_str().into()),
            ..entry(&who, AuditKind::Alerts, "mark the charts")
        };
        let team = cluster.rules().team_of(&group);
        self.permit(caller, Need::Operate(Target { cluster: Some(&cluster.name), team: team.as_deref() }), &record)
            .await?;
        if !(1..=LONGEST_TEXT).contains(&text.trim().chars().count()) {
            return Err(bad_request(format!("`text` must have from 1 to {LONGEST_TEXT} characters")));
        } else if !cluster.current(now())?.snapshot.groups.contains_key(group.as_str()) {
            return Err(not_found(cluster, format_args!("has no group `{group}`")));
        }
        let message = format!("{} (marked by {who})", text.trim());
        let event = Event { at: now(), kind: EventKind::Mark, group: record.group, topic: None, status: None, message };
        let added = cluster.archive.add_events(std::slice::from_ref(&event)).await;
        added.map_err(|error| ApiError::new(ErrorCode::Unavailable, format!("the mark cannot be stored: {error}")))?;
        Ok(event)
    }
}
