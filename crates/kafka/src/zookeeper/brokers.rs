//! The addresses under which brokers register.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::ZooKeeper;
use super::session::Session;

#[derive(Deserialize)]
struct Registration {
    /// Null where the broker has no plain listener.
    host: Option<String>,
    port: Option<i32>,
    /// `LISTENER://host:port`
    #[serde(default)]
    endpoints: Vec<String>,
    #[serde(default)]
    listener_security_protocol_map: BTreeMap<String, String>,
}

/// `host:port,host:port`
pub fn find_brokers(zookeeper: &ZooKeeper, protocol: &str) -> Result<String, String> {
    let read = Session::new(zookeeper.clone()).read(async |tree| tree.nodes("/brokers/ids", |_| true).await);
    let nodes = read.map_err(|fault| fault.to_string())?;
    let mut addresses: Vec<_> = nodes.iter().filter_map(|(_, node)| address_in(&node.text, protocol)).collect();
    addresses.sort();
    let place = format!("in ZooKeeper at {}", zookeeper.address);
    match (nodes.is_empty(), addresses.is_empty()) {
        (true, _) => Err(format!("no broker is registered {place}; check the chroot, or give --brokers")),
        (_, true) => Err(format!("no broker {place} has a {protocol} listener; give --kafkaSecurityProtocol")),
        _ => Ok(addresses.join(",")),
    }
}

fn address_in(registration: &str, protocol: &str) -> Option<String> {
    let broker: Registration = serde_json::from_str(registration).ok()?;
    let speaks = |listener: &str| {
        broker
            .listener_security_protocol_map
            .get(listener)
            .map_or(listener, String::as_str)
            .eq_ignore_ascii_case(protocol)
    };
    let endpoints = broker.endpoints.iter().filter_map(|endpoint| endpoint.split_once("://"));
    let listed = endpoints.into_iter().find(|(listener, _)| speaks(listener)).map(|(_, address)| address.to_owned());
    listed.or_else(|| Some(format!("{}:{}", broker.host?, broker.port?)).filter(|_| protocol == "PLAINTEXT"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_listener_of_the_protocol_is_chosen() {
        let named = r#"{"host":null,"port":-1,"endpoints":["IN://a:1","OUT://a:2"],
            "listener_security_protocol_map":{"IN":"SSL","OUT":"SASL_SSL"}}"#;
        assert_eq!(["SASL_SSL", "PLAINTEXT"].map(|protocol| address_in(named, protocol)), [Some("a:2".into()), None]);
        assert_eq!(address_in(r#"{"host":"old","port":9092}"#, "PLAINTEXT"), Some("old:9092".into()));
    }
}
