//! The frozen record of a rate, which the topics section and the groups section both use.

use serde::{Deserialize, Serialize};
use tidemark_core::judge_state::RateMeter;

/// Each pair is a time and an offset.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct RateMeterRecord {
    window_starts: Option<[(i64, i64); 2]>,
    last: (i64, i64),
}

impl From<RateMeter> for RateMeterRecord {
    fn from(RateMeter { window_starts, last }: RateMeter) -> Self {
        Self { window_starts, last }
    }
}

impl From<RateMeterRecord> for RateMeter {
    fn from(RateMeterRecord { window_starts, last }: RateMeterRecord) -> Self {
        Self { window_starts, last }
    }
}
