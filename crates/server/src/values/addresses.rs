//! Parses network addresses, URLs and paths.

use std::net::IpAddr;
use std::str::FromStr;

use ipnet::IpNet;

use super::error::ValueError;

/// The port of a well-formed `host:port` or `[ipv6]:port`.
fn parse_port(address: &str) -> Option<u16> {
    let (host, port) = address.rsplit_once(':')?;
    let is_name = !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
    let is_ipv6 = || {
        host.strip_prefix('[')
            .and_then(|rest| rest.strip_suffix(']'))
            .is_some_and(|ip| ip.split('%').next().unwrap_or(ip).parse::<std::net::Ipv6Addr>().is_ok())
    };
    port.parse().ok().filter(|_| is_name || is_ipv6())
}

/// `host:port,host:port`
#[derive(Clone, Debug, PartialEq)]
pub struct Brokers(pub String);

impl FromStr for Brokers {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let addresses = tidemark_engine::normalize_brokers(text);
        match addresses.split(',').find(|address| parse_port(address).is_none_or(|port| port == 0)) {
            Some(invalid) => Err(ValueError::Broker(invalid.to_owned())),
            None => Ok(Self(addresses)),
        }
    }
}

/// `host:port,host/chroot`
#[derive(Clone, Debug, PartialEq)]
pub struct ZooKeeperAddress(pub String);

impl FromStr for ZooKeeperAddress {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let (hosts, chroot) = text.trim().split_once('/').unwrap_or((text.trim(), ""));
        let with_port = |host: &str| if parse_port(host).is_some() { host.to_owned() } else { format!("{host}:2181") };
        let servers = Vec::from_iter(hosts.trim_end_matches(',').split(',').map(|host| with_port(host.trim())))
            .join(",")
            .parse::<Brokers>();
        match (servers, chroot.parse::<ZooKeeperPath>()) {
            (Ok(servers), Ok(chroot)) => Ok(Self(servers.0 + &chroot.0)),
            _ => Err(ValueError::ZooKeeperAddress(text.to_owned())),
        }
    }
}

/// Empty, or a path with a leading slash and no trailing one.
#[derive(Clone, Debug, PartialEq)]
pub struct ZooKeeperPath(pub String);

impl FromStr for ZooKeeperPath {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let nodes = text.split('/').filter(|node| !node.is_empty());
        match nodes.clone().any(|node| [".", ".."].contains(&node) || node.contains(char::is_control)) {
            true => Err(ValueError::ZooKeeperPath(text.to_owned())),
            false => Ok(Self(nodes.flat_map(|node| ["/", node]).collect())),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct ListenAddress(pub String);

impl FromStr for ListenAddress {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        parse_port(text).map(|_| Self(text.to_owned())).ok_or_else(|| ValueError::ListenAddress(text.to_owned()))
    }
}

/// Empty, or a path with a leading slash and no trailing one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct BasePath(pub String);

impl FromStr for BasePath {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let segments = text.split('/').filter(|segment| !segment.is_empty());
        let is_plain = |segment: &str| {
            !segment.starts_with('.') && segment.chars().all(|c| c.is_ascii_alphanumeric() || "-._~".contains(c))
        };
        match segments.clone().all(is_plain) {
            true => Ok(Self(segments.flat_map(|segment| ["/", segment]).collect())),
            false => Err(ValueError::BasePath(text.to_owned())),
        }
    }
}

/// An `http` or `https` URL. Other schemes, such as `javascript:`, are not safe in a link.
#[derive(Clone, Debug, PartialEq)]
pub struct HttpUrl(pub String);

impl FromStr for HttpUrl {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let rest = text.strip_prefix("https://").or(text.strip_prefix("http://"));
        match rest.is_some_and(|rest| !rest.is_empty()) {
            true => Ok(Self(text.to_owned())),
            false => Err(ValueError::HttpUrl(text.to_owned())),
        }
    }
}

impl HttpUrl {
    pub fn host(&self) -> String {
        self.0.parse::<axum::http::Uri>().ok().and_then(|uri| Some(uri.host()?.to_owned())).unwrap_or_default()
    }
}

/// A network in CIDR notation, or a single IP address.
#[derive(Clone, Debug)]
pub struct Network(pub IpNet);

impl FromStr for Network {
    type Err = ValueError;

    fn from_str(text: &str) -> Result<Self, ValueError> {
        let network = text.parse().or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
        network.map(Self).map_err(|_| ValueError::Network(text.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn broker_lists_are_trimmed_and_validated() {
        assert_eq!(" a:1, [::1]:9092 ,".parse(), Ok(Brokers("a:1,[::1]:9092".to_owned())));
        assert_eq!(
            "PLAINTEXT://a:1,,MY-L://::1:2,[fe80::1%eth0]:3".parse(),
            Ok(Brokers("a:1,[::1]:2,[fe80::1%eth0]:3".to_owned()))
        );
        for text in ["", "kafka", "kafka:", ":9092", "kafka:0", "kafka:99999", "SSL://kafka", "a b:1"] {
            assert!(text.parse::<Brokers>().is_err(), "{text}");
        }
    }

    #[test]
    fn zookeeper_addresses_get_the_default_port() {
        assert_eq!("a:1, b/kafka/x/".parse(), Ok(ZooKeeperAddress("a:1,b:2181/kafka/x".to_owned())));
        assert!(["", "/kafka", "a:b", "a/.."].iter().all(|text| text.parse::<ZooKeeperAddress>().is_err()));
    }

    #[test]
    fn base_paths_are_normalised_and_validated() {
        for (text, path) in [("/", ""), ("lag", "/lag"), ("/tools/lag/", "/tools/lag")] {
            assert_eq!(text.parse(), Ok(BasePath(path.to_owned())));
        }
        assert!(["/a b", "/..", "/{x}", "/a?b"].iter().all(|text| text.parse::<BasePath>().is_err()));
    }
}
