//! The kinds of value that a setting can have. Each is checked as it is parsed, wherever it comes from.

use std::str::FromStr;

use jiff::SpanRelativeTo;
use tidemark_types::{DAY, Millis};

/// A positive duration, such as `90s`, `5m`, `1h30m` or `30d`, or KafkaOffsetMonitor's `10.seconds`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span(pub Millis);

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let plain = match text
            .trim()
            .rsplit_once('.')
            .filter(|(_, unit)| unit.trim_start().starts_with(char::is_alphabetic))
        {
            Some((number, _)) if number.contains('.') => {
                return Err(format!(
                    "`{text}` is ambiguous, as KafkaOffsetMonitor took it for {}; write a whole number and a unit, such as 90.minutes",
                    text.replacen('.', "", 1)
                ));
            }
            Some((number, unit)) => format!("{number}{unit}"),
            None => text.trim().to_owned(),
        };
        let duration =
            plain.parse::<jiff::Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
        match duration.map(|duration| duration.as_millis()) {
            Ok(millis @ 1..) if millis <= i128::from(100 * 365 * DAY) => Ok(Self(millis as Millis)),
            Ok(_) => Err(format!("`{text}` must be more than zero and at most 100 years")),
            Err(_) => {
                Err(format!("`{text}` is not a duration; write a number and a unit, such as 500ms, 10s, 5m, 2h or 30d"))
            }
        }
    }
}

/// The port of a well-formed `host:port` or `[ipv6]:port`.
fn port_of(address: &str) -> Option<u16> {
    let (host, port) = address.rsplit_once(':')?;
    let is_name = !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
    let is_ipv6 = || {
        host.strip_prefix('[')
            .and_then(|rest| rest.strip_suffix(']'))
            .is_some_and(|ip| ip.parse::<std::net::Ipv6Addr>().is_ok())
    };
    port.parse().ok().filter(|_| is_name || is_ipv6())
}

/// `host:port,host:port`
#[derive(Clone, Debug, PartialEq)]
pub struct Brokers(pub String);

impl FromStr for Brokers {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let addresses: Vec<_> = text.trim().trim_end_matches(',').split(',').map(str::trim).collect();
        match addresses.iter().find(|address| port_of(address).is_none_or(|port| port == 0)) {
            Some(bad) => Err(format!("`{bad}` is not a broker's address; write HOST:PORT, such as localhost:9092")),
            None => Ok(Self(addresses.join(","))),
        }
    }
}

/// `host:port,host/chroot`
#[derive(Clone, Debug, PartialEq)]
pub struct ZooKeeperAddress(pub String);

impl FromStr for ZooKeeperAddress {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (hosts, chroot) = text.trim().split_once('/').unwrap_or((text.trim(), ""));
        let with_port = |host: &str| if port_of(host).is_some() { host.to_owned() } else { format!("{host}:2181") };
        let servers = Vec::from_iter(hosts.trim_end_matches(',').split(',').map(|host| with_port(host.trim())))
            .join(",")
            .parse::<Brokers>();
        match (servers, chroot.parse::<ZooKeeperPath>()) {
            (Ok(servers), Ok(chroot)) => Ok(Self(servers.0 + &chroot.0)),
            _ => Err(format!(
                "`{text}` is not ZooKeeper's address; write HOST[:PORT],…[/CHROOT], such as zk-1:2181/kafka"
            )),
        }
    }
}

/// Empty, or a path with a leading slash and no trailing one.
#[derive(Clone, Debug, PartialEq)]
pub struct ZooKeeperPath(pub String);

impl FromStr for ZooKeeperPath {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let nodes = text.split('/').filter(|node| !node.is_empty());
        match nodes.clone().any(|node| [".", ".."].contains(&node) || node.contains(char::is_control)) {
            true => Err(format!("`{text}` is not a path in ZooKeeper")),
            false => Ok(Self(nodes.flat_map(|node| ["/", node]).collect())),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Listen(pub String);

impl FromStr for Listen {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let complaint = || format!("`{text}` is not an address to listen on; write HOST:PORT, such as 127.0.0.1:8080");
        port_of(text).map(|_| Self(text.to_owned())).ok_or_else(complaint)
    }
}

/// Empty, or a path with a leading slash and no trailing one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BasePath(pub String);

impl FromStr for BasePath {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let segments = text.split('/').filter(|segment| !segment.is_empty());
        let is_plain = |segment: &str| {
            !segment.starts_with('.') && segment.chars().all(|c| c.is_ascii_alphanumeric() || "-._~".contains(c))
        };
        match segments.clone().all(is_plain) {
            true => Ok(Self(segments.flat_map(|segment| ["/", segment]).collect())),
            false => Err(format!("`{text}` is not a base path; use letters, digits and dashes, such as /lag")),
        }
    }
}

/// An address that is safe to put in a link.
#[derive(Clone, Debug, PartialEq)]
pub struct WebAddress(pub String);

impl FromStr for WebAddress {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let rest = text.strip_prefix("https://").or(text.strip_prefix("http://"));
        match rest.is_some_and(|rest| !rest.is_empty()) {
            true => Ok(Self(text.to_owned())),
            false => Err(format!("`{text}` must begin with https:// or http://")),
        }
    }
}

impl WebAddress {
    pub fn host(&self) -> String {
        self.0.parse::<axum::http::Uri>().ok().and_then(|uri| Some(uri.host()?.to_owned())).unwrap_or_default()
    }
}

/// A date and time, or epoch milliseconds. With no zone it is UTC, as it is to Kafka's own tools.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Moment {
    pub at: Millis,
    pub has_zone: bool,
}

impl FromStr for Moment {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // Fewer digits are a date with no dashes, or seconds.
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
        moment.ok_or_else(|| {
            format!("`{text}` is not a moment; write 2026-01-31T08:00:00, or with a zone 2026-01-31T08:00:00+01:00")
        })
    }
}

/// As a `Span`, but it may be zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ago(pub Millis);

impl FromStr for Ago {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_zero = text.parse::<jiff::Span>().is_ok_and(|span| span.is_zero());
        if is_zero { Ok(Self(0)) } else { text.parse().map(|Span(span)| Self(span)) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations() {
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
            assert_eq!(text.parse(), Ok(Span(millis)), "{text}");
        }
        for text in
            ["", "1.5.hours", "10", "0s", "-5s", "ten seconds", "1 month", "1us", "99999999999999999999d", "1000000d"]
        {
            assert!(text.parse::<Span>().is_err(), "{text}");
        }
    }

    #[test]
    fn moments() {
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

    #[test]
    fn broker_lists() {
        assert_eq!(" a:1, [::1]:9092 ,".parse(), Ok(Brokers("a:1,[::1]:9092".to_owned())));
        for text in ["", "kafka", "kafka:", ":9092", "kafka:0", "kafka:99999", "a:1,,b:2", "http://kafka:9092", "a b:1"]
        {
            assert!(text.parse::<Brokers>().is_err(), "{text}");
        }
    }

    #[test]
    fn zookeeper_addresses() {
        assert_eq!("a:1, b/kafka/x/".parse(), Ok(ZooKeeperAddress("a:1,b:2181/kafka/x".to_owned())));
        assert!(["", "/kafka", "a:b", "a/.."].iter().all(|text| text.parse::<ZooKeeperAddress>().is_err()));
    }

    #[test]
    fn base_paths() {
        for (text, path) in [("/", ""), ("lag", "/lag"), ("/tools/lag/", "/tools/lag")] {
            assert_eq!(text.parse(), Ok(BasePath(path.to_owned())));
        }
        assert!(["/a b", "/..", "/{x}", "/a?b"].iter().all(|text| text.parse::<BasePath>().is_err()));
    }
}
