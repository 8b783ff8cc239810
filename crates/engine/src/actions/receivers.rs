//! Sends a test notification to a receiver.

use tidemark_core::access::{Permission, Target};
use tidemark_types::{ApiError, AuditKind, Caller, Delivery, TestNotificationRequest};

use crate::audit::{audit_name, new_entry};
use crate::auth::permissions::{Permitted, require};
use crate::engine::Engine;
use crate::errors::not_found;

pub async fn send_test(
    engine: &Engine,
    caller: &Caller,
    request: TestNotificationRequest,
) -> Result<Permitted<Delivery>, ApiError> {
    let name = request.receiver;
    let settings = engine.alerts.settings();
    // A receiver in a team's file is named `team/receiver`.
    let mut teams = settings.policy.teams.iter().map(|team| &*team.team.name);
    let team = teams.find(|team| name.starts_with(&format!("{team}/")));
    let entry = new_entry(&audit_name(caller), AuditKind::Alerts, format!("send a test to {name}"));
    let permit = require(engine, caller, [Permission::Operate(Target { cluster: None, team })], &entry).await?;
    let receiver = settings.receivers.iter().find(|receiver| *receiver.name == name);
    let receiver = receiver.ok_or_else(|| not_found(format!("there is no receiver `{name}`")))?;
    let delivery = engine.alerts.send_test(receiver).await;
    engine.audit.record(&[entry]).await;
    Ok(permit.with(delivery))
}
