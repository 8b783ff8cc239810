//! Turns a Java `client.properties`, or librdkafka's own keys, into the settings and tokens of a Kafka client.

mod addresses;
mod error;
mod files;
mod http_client;
mod jaas;
mod kerberos;
mod keystore;
mod login;
mod msk;
mod oauth;
mod pem;
mod profile;
mod properties;
mod sasl;
mod source;
mod tls;
mod token;
mod token_endpoint;
mod unsupported;

pub use self::addresses::normalize_brokers;
pub use self::error::SecurityError;
pub(crate) use self::login::TokenCache;
pub use self::profile::SecurityProfile;
pub use self::source::SecuritySource;
pub(crate) use self::token::Token;

/// Runs the properties, JAAS and PEM parsers on `bytes`, for fuzzers. It reads no file.
pub fn parse_anything(bytes: &[u8]) {
    for (_, value) in properties::parse(bytes, properties::JAVA_ENCODING).unwrap_or_default() {
        jaas::parse(&value).ok();
        pem::restore_line_breaks(&value);
    }
    jaas::parse_file(&files::decode(bytes, encoding_rs::UTF_8)).ok();
}
