//! Turns a query's `from`, `to` and `span` into a period.

use std::ops::RangeInclusive;

use tidemark_types::{ApiError, HOUR, Millis, bad_request};

/// Times are clamped to this, so that arithmetic on them cannot overflow.
const MAX_TIME: Millis = Millis::MAX / 4;

/// `to` defaults to `now`. Without `from`, the period is `span` long, or one hour.
pub fn resolve_period(
    from: Option<Millis>,
    to: Option<Millis>,
    span: Option<Millis>,
    now: Millis,
) -> Result<RangeInclusive<Millis>, ApiError> {
    if from.zip(to).is_some_and(|(from, to)| from > to) {
        return Err(bad_request("`from` is after `to`"));
    }
    if span.is_some_and(|span| span < 0) {
        return Err(bad_request("`span` cannot be negative"));
    }
    let to = to.unwrap_or(now.max(from.unwrap_or(0))).clamp(0, MAX_TIME);
    let from = from.unwrap_or(to - span.unwrap_or(HOUR)).clamp(0, MAX_TIME);
    Ok(from..=to)
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: Millis = 10 * HOUR;

    #[test]
    fn missing_ends_get_defaults() {
        assert_eq!(resolve_period(None, None, None, NOW), Ok(9 * HOUR..=NOW));
        assert_eq!(resolve_period(None, Some(500), Some(200), NOW), Ok(300..=500));
        assert_eq!(resolve_period(Some(NOW + 1), None, None, NOW), Ok(NOW + 1..=NOW + 1));
    }

    #[test]
    fn extreme_values_are_clamped_and_contradictions_are_refused() {
        assert_eq!(resolve_period(Some(Millis::MIN), Some(Millis::MAX), None, NOW), Ok(0..=MAX_TIME));
        assert_eq!(resolve_period(None, Some(Millis::MIN), Some(Millis::MAX), NOW), Ok(0..=0));
        assert!(resolve_period(Some(2), Some(1), None, NOW).is_err());
        assert!(resolve_period(None, None, Some(-1), NOW).is_err());
    }
}
