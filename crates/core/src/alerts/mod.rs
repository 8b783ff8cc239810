//! Alerting: when alerts fire and resolve, and which receivers are notified.
//!
//! A [`RuleEvaluator`] turns polls into alerts. A backtest runs the same code. The [`Dispatcher`] turns alerts into
//! notifications. Both return what they changed, so that the caller can store it.
//! `docs/alerts.md` states these rules for users.

mod backtest;
mod dispatcher;
mod evaluator;
mod group;
mod health;
mod inputs;
mod notification;
mod policy;
mod rule;
mod silence;
mod tracker;

pub use self::backtest::{BacktestRun, GroupSamples};
pub use self::dispatcher::{DispatchInputs, Dispatcher, NotificationRecord, RecordChange};
pub use self::evaluator::RuleEvaluator;
pub use self::health::{SLOW_DATABASE_MESSAGE, are_store_alerts};
pub use self::inputs::{GroupSample, RuleInputs};
pub use self::notification::{AlertDetails, AlertNotification, StuckPartition};
pub use self::policy::{BUILT_IN_RULES, Policy, TeamPolicy};
pub use self::rule::{AlertRule, Condition, Hold, Holds};
pub use self::silence::{InvalidSilence, is_silenced, may_cover_group, new_silence};
pub use self::tracker::{ActiveAlert, AlertChange, PollTime};

use sha2::{Digest, Sha256};
use tidemark_types::Name;

/// An id that depends only on `parts`, and so is the same after a restart and on every replica.
fn stable_id<'a>(parts: impl IntoIterator<Item = &'a str>) -> Name {
    let mut digest = Sha256::new();
    for part in parts {
        digest.update((part.len() as u64).to_be_bytes());
        digest.update(part);
    }
    digest.finalize()[..12].iter().map(|byte| format!("{byte:02x}")).collect::<String>().into()
}
