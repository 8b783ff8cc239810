//! Checks that a broker supports the requests that Tidemark needs, in a version that librdkafka has.

use std::collections::BTreeMap;

use super::error::ConnectError;

/// Each API's key, its name, and the lowest and highest version that librdkafka can send.
const REQUIRED_APIS: [(u16, &str, [i16; 2]); 4] = [
    (2, "ListOffsets", [0, 7]),
    (9, "OffsetFetch", [1, 9]),
    (15, "DescribeGroups", [0, 0]),
    (16, "ListGroups", [0, 0]),
];

/// The lowest and highest version of each API key, on the broker that the client connected to last.
#[derive(Default)]
pub struct ApiVersions(BTreeMap<u16, [i16; 2]>);

impl ApiVersions {
    pub fn insert(&mut self, api_key: u16, versions: [i16; 2]) {
        self.0.insert(api_key, versions);
    }

    pub fn check(&self) -> Result<(), ConnectError> {
        REQUIRED_APIS.into_iter().try_for_each(|(key, api, [client_min, client_max])| match self.0.get(&key) {
            Some(&[broker_min, broker_max]) if broker_min > client_max || broker_max < client_min => {
                Err(ConnectError::UnsupportedVersion { api, broker_min, broker_max, client_min, client_max })
            }
            _ => Ok(()),
        })
    }
}
