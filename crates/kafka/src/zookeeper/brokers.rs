//! Finds the addresses of the brokers that are registered in ZooKeeper.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::error::ZooKeeperError;
use super::session::Session;
use super::settings::ZooKeeperSettings;

#[derive(Deserialize)]
struct Registration {
    /// Null if the broker has no PLAINTEXT listener.
    host: Option<String>,
    port: Option<i32>,
    /// `LISTENER://host:port`
    #[serde(default)]
    endpoints: Vec<String>,
    #[serde(default)]
    listener_security_protocol_map: BTreeMap<String, String>,
}

/// Returns the listeners that use `protocol`, as `host:port,host:port`.
pub fn find_brokers(zookeeper: &ZooKeeperSettings, protocol: &str) -> Result<String, ZooKeeperError> {
    let nodes =
        Session::new(zookeeper.clone()).read(async |tree| tree.read_children("/brokers/ids", |_| true).await)?;
    if nodes.is_empty() {
        return Err(ZooKeeperError::NoBrokers { address: zookeeper.address.clone() });
    }
    let mut addresses: Vec<_> = nodes.iter().filter_map(|(_, node)| find_address(&node.text, protocol)).collect();
    if addresses.is_empty() {
        return Err(ZooKeeperError::NoListener { address: zookeeper.address.clone(), protocol: protocol.to_owned() });
    }
    addresses.sort();
    Ok(addresses.join(","))
}

fn find_address(registration: &str, protocol: &str) -> Option<String> {
    let broker: Registration = serde_json::from_str(registration).ok()?;
    let uses_protocol = |listener: &str| {
        broker
            .listener_security_protocol_map
            .get(listener)
            .map_or(listener, String::as_str)
            .eq_ignore_ascii_case(protocol)
    };
    let mut endpoints = broker.endpoints.iter().filter_map(|endpoint| endpoint.split_once("://"));
    let from_endpoints = endpoints.find(|(listener, _)| uses_protocol(listener)).map(|(_, address)| address.to_owned());
    from_endpoints.or_else(|| Some(format!("{}:{}", broker.host?, broker.port?)).filter(|_| protocol == "PLAINTEXT"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_listener_that_uses_the_protocol_is_chosen() {
        let named = r#"{"host":null,"port":-1,"endpoints":["IN://a:1","OUT://a:2"],
            "listener_security_protocol_map":{"IN":"SSL","OUT":"SASL_SSL"}}"#;
        assert_eq!(["SASL_SSL", "PLAINTEXT"].map(|protocol| find_address(named, protocol)), [Some("a:2".into()), None]);
        assert_eq!(find_address(r#"{"host":"old","port":9092}"#, "PLAINTEXT"), Some("old:9092".into()));
    }
}
