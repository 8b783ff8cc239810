//! Whom to trust, and who to be.

use super::keystore::{Keystore, rewrap};
use super::properties::{Properties, read_file};

/// The files as they are now, so that a renewed one makes a difference. They are opened only then.
#[derive(Clone, Default, PartialEq)]
pub struct Tls {
    trust: Option<Keystore>,
    /// One with a key and its certificates, or one for each.
    identity: Vec<Keystore>,
    key_password: Option<String>,
}

impl Tls {
    pub fn take(properties: &mut Properties) -> Result<Self, String> {
        properties.take(&["ssl.truststore.type", "ssl.keystore.type"]);
        let key_password = properties.take(&["ssl.key.password"]);
        let mut stores = |password: &str, files: &[&'static str], texts: &[&'static str]| {
            let password = properties.take(&[password]);
            let store = |setting, bytes| Keystore {
                setting,
                bytes,
                password: password.clone(),
                key_password: key_password.clone(),
            };
            let mut stores = Vec::from_iter(
                texts.iter().filter_map(|key| Some(store(key, rewrap(&properties.take(&[key])?).into()))),
            );
            for key in files {
                // librdkafka also takes a folder of certificates, or looks for the system's.
                let is_file = |path: &&String| *path != "probe" && !properties.locate(path).is_dir();
                if let Some(path) =
                    properties.entries.get(*key).filter(is_file).cloned().and_then(|_| properties.take(&[key]))
                {
                    stores.push(store(
                        key,
                        read_file(&properties.locate(&path)).map_err(|cause| format!("`{key}`: {cause}"))?,
                    ));
                }
            }
            Ok::<_, String>(stores)
        };
        let trust = stores(
            "ssl.truststore.password",
            &["ssl.ca.location", "ssl.truststore.location"],
            &["ssl.ca.pem", "ssl.truststore.certificates"],
        )?
        .pop();
        let identity = stores(
            "ssl.keystore.password",
            &["ssl.keystore.location", "ssl.certificate.location", "ssl.key.location"],
            &["ssl.keystore.certificate.chain", "ssl.keystore.key", "ssl.certificate.pem", "ssl.key.pem"],
        )?;
        Ok(Self { trust, identity, key_password })
    }

    pub fn settings(&self) -> Result<Vec<(&'static str, String)>, String> {
        let mut settings =
            Vec::from_iter(self.trust.as_ref().map(authorities).transpose()?.map(|pem| ("ssl.ca.pem", pem)));
        let Some(first) = self.identity.first() else { return Ok(settings) };
        let contents = self.identity.iter().map(|store| store.open(true)).collect::<Result<Vec<_>, _>>()?;
        let lacks = |what: &str, keys: &str| {
            format!("`{}` has no {what}, and no other setting gives one; add {keys}", first.setting)
        };
        let key = contents.iter().find_map(|content| content.key.clone());
        settings.push((
            "ssl.key.pem",
            key.ok_or_else(|| lacks("private key", "`ssl.key.location` or `ssl.keystore.key`"))?,
        ));
        let chain = contents.into_iter().map(|content| content.certificates).find(|chain| !chain.is_empty());
        let chain = chain
            .ok_or_else(|| lacks("certificate", "`ssl.certificate.location` or `ssl.keystore.certificate.chain`"))?;
        // OpenSSL would ask at the terminal for a password that it is not given.
        Ok([
            settings,
            vec![
                ("ssl.certificate.pem", chain),
                ("ssl.key.password", self.key_password.clone().unwrap_or("none".to_owned())),
            ],
        ]
        .concat())
    }

    pub fn has_trust(&self) -> bool {
        self.trust.is_some()
    }
}

pub fn authorities(store: &Keystore) -> Result<String, String> {
    Some(store.open(false)?.certificates)
        .filter(|pem| !pem.is_empty())
        .ok_or_else(|| format!("`{}` has no certificate", store.setting))
}
