//! Parses durations and points in time.

use std::str::FromStr;

use jiff::SpanRelativeTo;
use tidemark_types::{DAY, Millis};

use super::error::ValueError;

/// A positive duration, such as `90s`, `5m`, `1h30m` or `30d`, or KafkaOffsetMonitor's `10.seconds`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PositiveDuration(pub Millis);

impl FromStr for PositiveDuration {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let normalised =
            match text.trim().rsplit_once('.').filter(|(_, unit)| unit.trim_start().starts_with(char::is_alphabetic)) {
                Some((number, _)) if number.contains('.') => {
                    let old_meaning = text.replacen('.', "", 1);
                    return Err(ValueError::AmbiguousDuration { text: text.to_owned(), old_meaning });
                }
                Some((number, unit)) => format!("{number}{unit}"),
                None => text.trim().to_owned(),
            };
        let duration =
            normalised.parse::<jiff::Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
        match duration.map(|duration| duration.as_millis()) {
            Ok(millis @ 1..) if millis <= i128::from(100 * 365 * DAY) => Ok(Self(millis as Millis)),
            Ok(_) => Err(ValueError::DurationOutOfRange(text.to_owned())),
            Err(_) => Err(ValueError::Duration(text.to_owned())),
        }
    }
}

/// A date and time, or epoch milliseconds. A time with no zone is UTC, as in Kafka's own tools.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Moment {
    pub at: Millis,
    pub has_zone: bool,
}

impl FromStr for Moment {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        // A shorter number is probably epoch seconds or a date without dashes, so it is not read as milliseconds.
        let epoch = || text.parse().ok().filter(|_| text.len() > 11);
        let zoned = || Some(text.parse::<jiff::Timestamp>().ok()?.as_millisecond());
        let in_utc = || {
            Some(
                jiff::tz::Offset::UTC
                    .to_timestamp(text.parse().ok().filter(|_| !text.contains('['))?)
                    .ok()?
                    .as_millisecond(),
            )
        };
        let moment = epoch()
            .or_else(zoned)
            .map(|at| Self { at, has_zone: true })
            .or_else(|| Some(Self { at: in_utc()?, has_zone: false }));
        moment.ok_or_else(|| ValueError::Moment(text.to_owned()))
    }
}

/// Like [`PositiveDuration`], but zero is allowed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NonNegativeDuration(pub Millis);

impl FromStr for NonNegativeDuration {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let is_zero = text.parse::<jiff::Span>().is_ok_and(|span| span.is_zero());
        if is_zero { Ok(Self(0)) } else { text.parse().map(|PositiveDuration(millis)| Self(millis)) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_need_a_unit_and_must_be_in_range() {
        for (text, millis) in [
            ("500ms", 500),
            ("10s", 10_000),
            ("1h30m", 5_400_000),
            ("1.5h", 5_400_000),
            ("2 days", 2 * DAY),
            ("1w", 7 * DAY),
            ("10.seconds", 10_000),
            ("2.days", 2 * DAY),
            ("1.day", DAY),
            ("5.min", 300_000),
            ("250.millis", 250),
            ("2000.µs", 2),
        ] {
            assert_eq!(text.parse(), Ok(PositiveDuration(millis)), "{text}");
        }
        for text in
            ["", "1.5.hours", "10", "0s", "-5s", "ten seconds", "1 month", "1us", "99999999999999999999d", "1000000d"]
        {
            assert!(text.parse::<PositiveDuration>().is_err(), "{text}");
        }
    }

    #[test]
    fn times_are_parsed_with_or_without_a_zone() {
        for (text, has_zone) in [
            ("2026-01-31T08:00:00.000", false),
            ("2026-01-31 08:00", false),
            ("2026-01-31T08:00:00.000Z", true),
            ("2026-01-31T03:00:00.000-0500", true),
            ("2026-01-31T09:00+01", true),
            ("1769846400000", true),
        ] {
            assert_eq!(text.parse(), Ok(Moment { at: 1_769_846_400_000, has_zone }), "{text}");
        }
        assert!(
            ["yesterday", "1769846400", "2026-02-30T08:00", "2026-01-31T08:00[No/Where]"]
                .iter()
                .all(|text| text.parse::<Moment>().is_err())
        );
    }
}
