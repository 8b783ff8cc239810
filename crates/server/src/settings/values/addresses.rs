//! Addresses and paths.

use std::str::FromStr;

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

#[cfg(test)]
mod tests {
    use super::*;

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
