//! Turns a Java `client.properties`, or librdkafka's own keys, into what a handle needs.
//!
//! Invariant: no message from here holds a value of the settings, other than a path, an address or a known word.

mod jaas;
mod keystore;
mod login;
mod msk;
mod oauth;
mod profile;
mod properties;
mod sasl;
mod tls;
mod web;

use std::path::PathBuf;

pub(crate) use self::login::{Login, Token};
pub use self::profile::Profile;

/// Where the settings are. They are read again at each poll, with every file that they name.
#[derive(Clone, Debug, Default)]
pub struct Security {
    pub command_config: Option<PathBuf>,
    /// A JAAS file, for settings that have no `sasl.jaas.config`.
    pub jaas_file: Option<PathBuf>,
    /// It wins over the file's.
    pub protocol: Option<String>,
}

/// Runs every parser of such files on some bytes, for fuzzers. It reads no file.
pub fn parse_anything(bytes: &[u8]) {
    for (_, value) in properties::parse(bytes).unwrap_or_default() {
        jaas::parse(&value).ok();
        keystore::rewrap(&value);
    }
    jaas::parse_file(&String::from_utf8_lossy(bytes)).ok();
}
