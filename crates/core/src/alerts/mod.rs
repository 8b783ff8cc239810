//! Alerts: when they fire and clear, and who is told. `docs/alerts.md` states these rules for users.
//!
//! A [`Watch`] folds polls into alerts, by the same code live and in a backtest. The [`Pager`] turns alerts into
//! messages. Both report what they changed, so that the caller can keep it.

mod backtest;
mod group;
mod health;
mod message;
mod pager;
mod policy;
mod rule;
mod silence;
mod tracked;
mod vitals;
mod watch;

pub use self::backtest::{Replay, Sightings};
pub use self::health::{TOO_SLOW, is_about_store};
pub use self::message::Message;
pub use self::pager::{Page, PageChange, Pager, Round};
pub use self::policy::{BUILT_IN_RULES, Policy, TeamPolicy};
pub use self::rule::{AlertRule, Condition, Hold, Holds};
pub use self::silence::{InvalidSilence, is_silenced, may_cover_group, new_silence};
pub use self::tracked::{Change, Tick, Tracked};
pub use self::vitals::{Sighting, Vitals};
pub use self::watch::Watch;

use sha2::{Digest, Sha256};
use tidemark_types::Name;

/// A key that depends on nothing but its parts.
fn stable_id<'a>(parts: impl IntoIterator<Item = &'a str>) -> Name {
    let mut digest = Sha256::new();
    for part in parts {
        digest.update((part.len() as u64).to_be_bytes());
        digest.update(part);
    }
    digest.finalize()[..12].iter().map(|byte| format!("{byte:02x}")).collect::<String>().into()
}
