//! Formats and parses times, in the viewer's time zone or in UTC.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use leptos::prelude::*;
use tidemark_types::{MINUTE, Millis};

const MONTHS: [&str; 12] = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Zone {
    Utc,
    /// Used only in the browser, which has the time zone rules.
    Local,
}

impl Zone {
    /// The zone that the viewer chose. `app` puts the signal into context.
    pub fn get() -> Self {
        expect_context::<RwSignal<Zone>>().get()
    }

    pub fn offset(self, at: Millis) -> Millis {
        match self {
            Zone::Utc => 0,
            Zone::Local => -(js_sys::Date::new(&(at as f64).into()).get_timezone_offset() as Millis) * MINUTE,
        }
    }

    fn civil(self, at: Millis) -> DateTime {
        Offset::UTC.to_datetime(Timestamp::from_millisecond(at.saturating_add(self.offset(at))).unwrap_or_default())
    }

    /// `UTC`, `UTC+2` or `UTC-3:30`.
    pub fn name(self, at: Millis) -> String {
        let minutes = self.offset(at) / MINUTE;
        let sign = if minutes < 0 { '-' } else { '+' };
        let hours = minutes.abs() / 60;
        match minutes.abs() % 60 {
            _ if minutes == 0 => "UTC".to_owned(),
            0 => format!("UTC{sign}{hours}"),
            rest => format!("UTC{sign}{hours}:{rest:02}"),
        }
    }

    pub fn format_day(self, at: Millis) -> String {
        let civil = self.civil(at);
        format!("{} {}", civil.day(), MONTHS[civil.month() as usize - 1])
    }

    pub fn format_minute(self, at: Millis) -> String {
        let civil = self.civil(at);
        format!("{:02}:{:02}", civil.hour(), civil.minute())
    }

    pub fn format_second(self, at: Millis) -> String {
        format!("{}:{:02}", self.format_minute(at), self.civil(at).second())
    }

    /// `25 Dec 03:12:10 UTC+1`
    pub fn format_timestamp(self, at: Millis) -> String {
        format!("{} {} {}", self.format_day(at), self.format_second(at), self.name(at))
    }

    /// The time in the format of a `datetime-local` input.
    pub fn input_value(self, at: Millis) -> String {
        let civil = self.civil(at);
        format!("{:04}-{:02}-{:02}T{}", civil.year(), civil.month(), civil.day(), self.format_second(at))
    }

    pub fn format_date(self, at: Millis) -> String {
        format!("{} {}", self.format_day(at), self.civil(at).year())
    }

    /// The name of the zone, for use when there is no time to compute a UTC offset from.
    pub fn label(self) -> &'static str {
        if self == Zone::Utc { "UTC" } else { "local time" }
    }

    /// Parses the text of a `datetime-local` input. Works only in the browser.
    pub fn parse(self, input: &str) -> Option<Millis> {
        let as_if_utc = (!input.is_empty()).then(|| js_sys::Date::parse(&format!("{input}Z")))?;
        as_if_utc.is_finite().then(|| self.timestamp_from_input(as_if_utc as Millis))
    }

    /// Converts the numeric value of a `datetime-local` input, which the browser computes as if the text were in UTC.
    pub fn timestamp_from_input(self, as_if_utc: Millis) -> Millis {
        as_if_utc - self.offset(as_if_utc - self.offset(as_if_utc))
    }
}
