//! What a caller may do.

use tidemark_core::access::{Need, authorize};
use tidemark_types::{ApiError, AuditEntry, Caller, Via};

use crate::Engine;

impl Engine {
    /// The one check. Every surface comes through here, by way of the gate.
    pub(crate) fn authorize(&self, caller: &Caller, need: Need<'_>) -> Result<(), ApiError> {
        authorize(caller, need, self.has_sign_in)
    }

    /// As `authorize`, and a refusal goes into the audit log.
    pub(crate) async fn permit(&self, caller: &Caller, need: Need<'_>, attempt: &AuditEntry) -> Result<(), ApiError> {
        match self.authorize(caller, need) {
            Ok(()) => Ok(()),
            Err(error) => Err(self.refuse(caller, attempt.clone(), error).await),
        }
    }

    pub(crate) async fn refuse(&self, caller: &Caller, attempt: AuditEntry, error: ApiError) -> ApiError {
        self.audit.note_refusal(attempt, &error.message, caller.via == Via::Anonymous).await;
        error
    }
}
