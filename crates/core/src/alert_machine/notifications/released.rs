//! Reads the outbox of the first release, which was a queue of finished messages beside the records.

use serde::Deserialize;
use tidemark_types::{Alert, Millis, Name};

use super::record::NotificationRecord;

#[derive(Clone, Debug, Deserialize)]
pub struct ReleasedQueueEntry {
    pub seq: i64,
    receiver: Name,
    queued_at: Millis,
    message: ReleasedMessage,
}

#[derive(Clone, Debug, Deserialize)]
struct ReleasedMessage {
    id: Name,
    resolved: bool,
    reminder: bool,
    alerts: Vec<Alert>,
}

/// Converts the records of the first release, and adds one for each resolution in its queue. Returns those records.
///
/// A firing notification in the queue may have been attempted, so its alerts count as possibly told.
pub fn upgrade(records: &mut Vec<NotificationRecord>, queue: &[ReleasedQueueEntry]) -> Vec<NotificationRecord> {
    for ReleasedQueueEntry { receiver, queued_at, message, .. } in queue.iter().filter(|entry| entry.message.resolved) {
        let record = NotificationRecord::new(receiver, message.id.clone(), message.alerts.clone(), *queued_at);
        records.push(NotificationRecord { labels: None, ..record });
    }
    let mut upgraded = Vec::new();
    for record in records.iter_mut().filter(|record| record.labels.is_none()) {
        let is_unsent = queue.iter().any(|ReleasedQueueEntry { receiver, message, .. }| {
            (receiver, &message.id) == (&record.receiver, &record.id) && !message.resolved && !message.reminder
        });
        record.told = record.alerts.iter().map(|alert| (alert.id.clone(), (!is_unsent).then_some(0))).collect();
        record.labels = record.alerts.first().map(|alert| (alert.team.clone(), alert.severity));
        upgraded.push(record.clone());
    }
    upgraded
}
