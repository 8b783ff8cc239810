//! Reads a list of brokers as Kafka's own tools do.

use std::net::Ipv6Addr;

/// Turns `SSL://a:1,, ::1:2` into `a:1,[::1]:2`. As in Kafka, the name of a listener sets no protocol.
pub fn normalize_brokers(brokers: &str) -> String {
    let addresses = brokers.split(',').filter_map(|address| address.rsplit("://").next()).map(str::trim);
    let with_brackets = |address: &str| match address.rsplit_once(':') {
        Some((host, port)) if host.parse::<Ipv6Addr>().is_ok() => format!("[{host}]:{port}"),
        _ => address.to_owned(),
    };
    Vec::from_iter(addresses.filter(|address| !address.is_empty()).map(with_brackets)).join(",")
}
