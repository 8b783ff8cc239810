//! The `timeout` key, which every kind of receiver has.

use std::ops::RangeInclusive;
use std::time::Duration;

use jiff::{Span, SpanRelativeTo};
use toml::Value;

use crate::table::{SettingsError, Table};
use crate::text::one_line;

pub const TIMEOUT_KEY: &str = "timeout";
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
const ALLOWED_MILLIS: RangeInclusive<i128> = 1_000..=300_000;

#[derive(Debug, thiserror::Error)]
enum TimeoutError {
    #[error("`timeout` must be a number and a unit in quotes, such as \"45s\" or \"2m\"")]
    NotADuration,
    #[error("`timeout` must be from 1s to 5m, and is `{0}`")]
    OutOfRange(String),
}

pub fn read_timeout(table: &Table<'_>) -> Result<Option<Duration>, SettingsError> {
    let value = table.optional::<Value>(TIMEOUT_KEY)?;
    value.as_ref().map(parse_timeout).transpose().map_err(|error| table.invalid(TIMEOUT_KEY, error))
}

fn parse_timeout(value: &Value) -> Result<Duration, TimeoutError> {
    let text = value.as_str().ok_or(TimeoutError::NotADuration)?.trim();
    let duration = text.parse::<Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    let millis = duration.map_err(|_| TimeoutError::NotADuration)?.as_millis();
    if !ALLOWED_MILLIS.contains(&millis) {
        return Err(TimeoutError::OutOfRange(one_line(text)));
    }
    Ok(Duration::from_millis(millis as u64))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{build_channel, settings_error};

    const SLACK: &str = "type = 'slack'\nurl = 'https://chat.example'";

    #[test]
    fn a_receivers_own_timeout_overrides_the_default() {
        let default = Duration::from_secs(7);
        let channel = build_channel(SLACK).unwrap();
        assert_eq!(channel.timeout(), DEFAULT_TIMEOUT);
        assert_eq!(channel.with_default_timeout(default).timeout(), default);
        for (text, seconds) in [("1s", 1), ("45s", 45), ("1m30s", 90), ("5m", 300)] {
            let channel = build_channel(&format!("{SLACK}\ntimeout = '{text}'")).unwrap();
            assert_eq!(channel.with_default_timeout(default).timeout(), Duration::from_secs(seconds));
        }
    }

    #[test]
    fn a_timeout_past_the_limits_or_without_a_unit_is_refused() {
        for text in ["999ms", "0s", "-5s", "301s", "1d"] {
            let error = settings_error(&format!("{SLACK}\ntimeout = '{text}'"));
            assert_eq!(error, format!("`timeout` must be from 1s to 5m, and is `{text}`"));
        }
        for value in ["45", "'45'", "'soon'", "''"] {
            let error = settings_error(&format!("{SLACK}\ntimeout = {value}"));
            assert!(error.starts_with("`timeout` must be a number and a unit"), "{error}");
        }
    }
}
