//! Moments as text, in the viewer's zone or in UTC.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use leptos::prelude::*;
use tidemark_types::{MINUTE, Millis};

const MONTHS: [&str; 12] = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Zone {
    Utc,
    /// Only ever in the browser, which has the rules.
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
        let (sign, hours) = (if minutes < 0 { '-' } else { '+' }, minutes.abs() / 60);
        match minutes.abs() % 60 {
            _ if minutes == 0 => "UTC".to_owned(),
            0 => format!("UTC{sign}{hours}"),
            rest => format!("UTC{sign}{hours}:{rest:02}"),
        }
    }

    pub fn day(self, at: Millis) -> String {
        let civil = self.civil(at);
        format!("{} {}", civil.day(), MONTHS[civil.month() as usize - 1])
    }

    pub fn minute(self, at: Millis) -> String {
        let civil = self.civil(at);
        format!("{:02}:{:02}", civil.hour(), civil.minute())
    }

    pub fn second(self, at: Millis) -> String {
        format!("{}:{:02}", self.minute(at), self.civil(at).second())
    }

    /// `25 Dec 03:12:10 UTC+1`
    pub fn moment(self, at: Millis) -> String {
        format!("{} {} {}", self.day(at), self.second(at), self.name(at))
    }

    /// As a `datetime-local` input holds it.
    pub fn input_value(self, at: Millis) -> String {
        let civil = self.civil(at);
        format!("{:04}-{:02}-{:02}T{}", civil.year(), civil.month(), civil.day(), self.second(at))
    }

    pub fn date(self, at: Millis) -> String {
        format!("{} {}", self.day(at), self.civil(at).year())
    }

    /// For when there is no moment to give an offset for.
    pub fn label(self) -> &'static str {
        if self == Zone::Utc { "UTC" } else { "local time" }
    }

    /// From the text of a `datetime-local` input, which only a browser has.
    pub fn parse(self, input: &str) -> Option<Millis> {
        let as_if_utc = (!input.is_empty()).then(|| js_sys::Date::parse(&format!("{input}Z")))?;
        as_if_utc.is_finite().then(|| self.moment_of_input(as_if_utc as Millis))
    }

    /// From the number that a `datetime-local` input gives, which takes its text for UTC.
    pub fn moment_of_input(self, as_if_utc: Millis) -> Millis {
        as_if_utc - self.offset(as_if_utc - self.offset(as_if_utc))
    }
}
