//! The steps of a change against one cluster, the same for the server and the command line. Every call blocks.

use tidemark_core::changes::{Aim, Intent, Lookups, Survey, conclude, places, plan, verify};
use tidemark_core::{Observation, RosterMember};
use tidemark_kafka::{Connection, Editor};
use tidemark_types::{ApiError, AuditEntry, AuditKind, ErrorCode, Name, Outcome, Plan};

use crate::audit::entry;
use crate::now;

pub struct Desk {
    editor: Editor,
}

/// Proof that the plans held a moment ago.
pub struct Verified(Observation);

fn unavailable(cause: String) -> ApiError {
    ApiError::new(ErrorCode::Unavailable, cause)
}

impl Desk {
    /// With a `cluster_id`, any other cluster at that address is refused.
    pub fn open(connection: Connection, cluster_id: Option<String>, groups: &[Name]) -> Result<Self, ApiError> {
        Ok(Self { editor: Editor::new(connection, cluster_id, groups, now).map_err(unavailable)? })
    }

    /// `hidden_members` gives those that the admin API does not show, where they are known.
    pub fn preview(
        &mut self,
        intents: &[Intent],
        hidden_members: impl Fn(&str) -> Option<Vec<RosterMember>>,
    ) -> Result<Vec<Plan>, ApiError> {
        let mut observation = self.editor.observe().map_err(unavailable)?;
        for (name, reading) in observation.groups.iter_mut().filter(|(_, reading)| reading.roster.members.is_none()) {
            reading.roster.members = hidden_members(name);
        }
        intents.iter().map(|intent| self.plan(intent, &observation)).collect()
    }

    fn plan(&self, intent: &Intent, observation: &Observation) -> Result<Plan, ApiError> {
        if let Aim::Undo(Plan { cluster_id: Some(then), .. }) | Aim::Restore(Plan { cluster_id: Some(then), .. }) =
            &intent.aim
            && observation.cluster.id.as_ref().is_some_and(|now| now != then)
        {
            return Err(ApiError::new(
                ErrorCode::Conflict,
                format!("those offsets are of another cluster, whose id is {then}"),
            ));
        }
        let places = places(intent, observation)?;
        let lookups = match (&intent.aim, places.first()) {
            (Aim::Time(at), _) => self.editor.find_by_time(&places, *at, observation),
            (Aim::SkipRecord, Some(place)) => self.editor.find_next_record(&intent.group, place.clone(), observation),
            _ => Lookups::new(),
        };
        let metadata = self.editor.metadata(&intent.group, observation).map_err(unavailable)?;
        plan(intent, &Survey { observation, metadata, lookups, brokers: self.editor.brokers() })
    }

    /// If any plan no longer holds, none is to be written.
    pub fn verify(&mut self, plans: &[Plan]) -> Result<Verified, ApiError> {
        let observation = self.editor.observe().map_err(unavailable)?;
        for plan in plans {
            let whose = if plans.len() > 1 { format!("`{}`: ", plan.group) } else { String::new() };
            verify(plan, &observation).map_err(|cause| ApiError::new(ErrorCode::Conflict, whose + &cause))?;
        }
        Ok(Verified(observation))
    }

    /// Writes the plans of entries that are already durable, and fills in what came of each.
    pub fn carry_out(&mut self, Verified(before): Verified, entries: &mut [AuditEntry]) {
        let write = |entry: &AuditEntry| entry.plan.as_ref().map(|plan| self.editor.write(plan, &before));
        let refusals: Vec<_> = entries.iter().map(write).collect();
        let after = self.editor.observe();
        for (entry, refusals) in entries.iter_mut().zip(refusals) {
            if let Some((plan, refusals)) = entry.plan.as_mut().zip(refusals) {
                (entry.outcome, entry.cause) = conclude(plan, &refusals, after.as_ref().map_err(String::as_str));
            }
        }
    }
}

/// The record of a change that is about to be written, from which it can be undone whatever happens next.
pub fn begun(who: &str, cluster: Option<Name>, plan: Plan, comment: Option<String>) -> AuditEntry {
    let (group, summary) = (Some(plan.group.clone()), plan.summary.clone());
    AuditEntry {
        cluster,
        group,
        outcome: Outcome::Unconfirmed,
        comment,
        plan: Some(plan),
        ..entry(who, AuditKind::Offsets, summary)
    }
}
