//! What happened to a group's records while its alert was open. The resolution reports it, instead of "recovered".

use serde::{Deserialize, Serialize};
use tidemark_types::{Event, EventKind, Resolution};

const MAX_NOTES: usize = 3;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Harm {
    lost: bool,
    skipped: bool,
    topic_dropped: bool,
    /// The messages of the first few events.
    notes: Vec<String>,
}

impl Harm {
    /// Returns whether this is the first loss.
    pub fn record_loss(&mut self) -> bool {
        !std::mem::replace(&mut self.lost, true)
    }

    /// Returns whether the event is one that harms records.
    pub fn record_event(&mut self, event: &Event) -> bool {
        match event.kind {
            EventKind::Skip => self.skipped = true,
            EventKind::TopicDropped => self.topic_dropped = true,
            _ => return false,
        }
        if self.notes.len() < MAX_NOTES {
            self.notes.push(event.message.clone());
        }
        true
    }

    /// The worst harm, as a resolution and as text.
    pub fn describe(&self) -> Option<(Resolution, String)> {
        let (resolution, summary) = match self {
            Harm { lost: true, .. } => (Resolution::RecordsLost, "records were lost"),
            Harm { skipped: true, .. } => (Resolution::RecordsSkipped, "records were skipped"),
            Harm { topic_dropped: true, .. } => (Resolution::TopicDropped, "a topic with lag was dropped"),
            _ => return None,
        };
        let notes = if self.notes.is_empty() { String::new() } else { format!(" ({})", self.notes.join("; ")) };
        Some((resolution, format!("{summary}{notes}")))
    }
}
