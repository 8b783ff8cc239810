//! Changes to offsets, planned once for every surface. `docs/changes.md` states these rules for users.
//!
//! A request becomes an [`Intent`], which with a fresh observation becomes a `Plan`. The plan is verified against
//! another observation before it is written, and concluded from a third.

mod file;
mod intent;
mod places;
mod plan;
mod verify;

pub use self::file::{as_text, write_offsets};
pub use self::intent::{Aim, Intent, InvalidSelection, Selection, check_groups};
pub use self::places::{Place, places};
pub use self::plan::{Lookups, Survey, plan};
pub use self::verify::{ClusterChange, Refusals, UnreadableGroup, VerifyError, conclude, verify};

use tidemark_types::{ApiError, ErrorCode, bad_request};

fn conflict(message: impl std::fmt::Display) -> ApiError {
    ApiError::new(ErrorCode::Conflict, message.to_string())
}
