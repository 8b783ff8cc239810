//! TLS settings: the trusted certificates, and the client's own certificate and key.

use super::error::SecurityError;
use super::files::read_file;
use super::keystore::{Keystore, Purpose};
use super::pem;
use super::properties::Properties;

/// The settings that can give one kind of keystore.
struct StoreKeys {
    password: &'static str,
    /// Settings whose value is PEM text.
    inline: &'static [&'static str],
    /// Settings whose value is a path.
    files: &'static [&'static str],
}

const TRUST_KEYS: StoreKeys = StoreKeys {
    password: "ssl.truststore.password",
    inline: &["ssl.ca.pem", "ssl.truststore.certificates"],
    files: &["ssl.ca.location", "ssl.truststore.location"],
};

const IDENTITY_KEYS: StoreKeys = StoreKeys {
    password: "ssl.keystore.password",
    inline: &["ssl.keystore.certificate.chain", "ssl.keystore.key", "ssl.certificate.pem", "ssl.key.pem"],
    files: &["ssl.keystore.location", "ssl.certificate.location", "ssl.key.location"],
};

/// Holds the bytes of the files, so that a renewed file compares as different. Opening a keystore is slow, and is done
/// only after such a change.
#[derive(Clone, Default, PartialEq)]
pub struct Tls {
    truststore: Option<Keystore>,
    /// One keystore with both the key and its certificates, or one keystore for each.
    identity: Vec<Keystore>,
    key_password: Option<String>,
}

impl Tls {
    /// Removes the TLS settings from `properties`, and reads the files that they name.
    pub fn take(properties: &mut Properties) -> Result<Self, SecurityError> {
        // The format of a keystore is recognised from its content.
        properties.take(&["ssl.truststore.type", "ssl.keystore.type"]);
        let key_password = properties.take(&["ssl.key.password"]);
        let truststore = take_keystores(properties, &TRUST_KEYS, key_password.as_deref())?.pop();
        let identity = take_keystores(properties, &IDENTITY_KEYS, key_password.as_deref())?;
        Ok(Self { truststore, identity, key_password })
    }

    /// Opens the keystores and returns librdkafka's settings for them.
    pub fn settings(&self) -> Result<Vec<(&'static str, String)>, SecurityError> {
        let mut settings = Vec::new();
        if let Some(truststore) = &self.truststore {
            settings.push(("ssl.ca.pem", truststore.trusted_certificates()?));
        }
        let Some(setting) = self.identity.first().map(|store| store.setting) else { return Ok(settings) };
        let contents =
            self.identity.iter().map(|store| store.open(Purpose::Identity)).collect::<Result<Vec<_>, _>>()?;
        let key = contents.iter().find_map(|content| content.key.clone());
        let chain = contents.into_iter().map(|content| content.certificates).find(|chain| !chain.is_empty());
        settings.extend([
            ("ssl.key.pem", key.ok_or(SecurityError::NoPrivateKey { setting })?),
            ("ssl.certificate.pem", chain.ok_or(SecurityError::NoClientCertificate { setting })?),
            // Without some password, OpenSSL would prompt for one at the terminal.
            ("ssl.key.password", self.key_password.clone().unwrap_or("none".to_owned())),
        ]);
        Ok(settings)
    }

    pub fn has_truststore(&self) -> bool {
        self.truststore.is_some()
    }
}

fn take_keystores(
    properties: &mut Properties,
    keys: &StoreKeys,
    key_password: Option<&str>,
) -> Result<Vec<Keystore>, SecurityError> {
    let password = properties.take(&[keys.password]);
    let keystore = |setting: &'static str, bytes: Vec<u8>| Keystore {
        setting,
        bytes,
        password: password.clone(),
        key_password: key_password.map(str::to_owned),
    };
    let mut keystores = Vec::new();
    for &key in keys.inline {
        if let Some(text) = properties.take(&[key]) {
            keystores.push(keystore(key, pem::restore_line_breaks(&text).into_bytes()));
        }
    }
    for &key in keys.files {
        // A directory of certificates, or "probe" for the system's, is left for librdkafka to read.
        let names_a_file =
            properties.entries.get(key).is_some_and(|path| path != "probe" && !properties.resolve_path(path).is_dir());
        if names_a_file && let Some(path) = properties.take(&[key]) {
            let bytes = read_file(&properties.resolve_path(&path)).map_err(|error| error.in_setting(key))?;
            keystores.push(keystore(key, bytes));
        }
    }
    Ok(keystores)
}
