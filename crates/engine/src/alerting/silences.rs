//! Adds and expires silences. The caller has already checked the user's permission.

use std::sync::Arc;

use tidemark_store::RecordKind;
use tidemark_types::{ApiError, Silence, bad_request};

use super::manager::AlertManager;
use crate::clock::now;

const MAX_SILENCES: usize = 1_000;

impl AlertManager {
    pub async fn add_silence(self: &Arc<Self>, silence: &Silence) -> Result<(), ApiError> {
        self.update(|state| {
            state.silences.retain(|existing| existing.id != silence.id);
            if state.silences.len() >= MAX_SILENCES {
                return Err(bad_request(format!("there can be at most {MAX_SILENCES} silences at a time")));
            }
            state.shared_writes.put(RecordKind::Silences, &silence.id, ("", silence.created_at), silence);
            state.silences.push(silence.clone());
            Ok(())
        })?;
        self.save_with_timeout().await;
        Ok(())
    }

    pub fn find_silence(&self, id: &str) -> Option<Silence> {
        self.state().silences.iter().find(|silence| *silence.id == *id).cloned()
    }

    /// The notifications that the silence held back are sent at once.
    pub async fn expire_silence(self: &Arc<Self>, id: &str) -> Option<Silence> {
        let expired = self.update(|state| {
            let now = now();
            let silence = state.silences.iter_mut().find(|silence| *silence.id == *id)?;
            silence.expires_at = now;
            let silence = silence.clone();
            state.apply_changes(Vec::new(), now);
            Some(silence)
        });
        self.save_with_timeout().await;
        expired
    }
}
