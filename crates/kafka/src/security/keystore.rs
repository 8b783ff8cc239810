//! Certificates and keys as PEM, out of PEM, PKCS#12 or JKS. The content tells which it is.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use p12_keystore::{KeyStoreEntry, Pkcs12ImportPolicy};

use super::properties::text_of;

const JKS: [u8; 4] = [0xfe, 0xed, 0xfe, 0xed];
const WRONG_PASSWORD: &str = "its password is wrong or missing, or the file is damaged";

#[derive(Clone, PartialEq)]
pub struct Keystore {
    /// The setting that it comes from.
    pub setting: &'static str,
    pub bytes: Vec<u8>,
    pub password: Option<String>,
    pub key_password: Option<String>,
}

#[derive(Default)]
pub struct Content {
    /// Those of the key, if there is one, its own first.
    pub certificates: String,
    pub key: Option<String>,
}

fn pem(label: &str, der: &[u8]) -> String {
    block(label, &BASE64_STANDARD.encode(der))
}

fn block(label: &str, base64: &str) -> String {
    let lines = Vec::from_iter(base64.as_bytes().chunks(64).map(String::from_utf8_lossy)).join("\n");
    format!("-----BEGIN {label}-----\n{lines}\n-----END {label}-----\n")
}

/// Each block's label and text.
fn blocks(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split("-----BEGIN ").skip(1).filter_map(|rest| rest.split_once("-----END ")?.0.split_once("-----"))
}

/// PEM within a properties file has lost its line ends.
pub fn rewrap(text: &str) -> String {
    blocks(text).map(|(label, body)| block(label, &body.replace(char::is_whitespace, ""))).collect()
}

impl Keystore {
    /// With `for_key`, certificates that belong to no key are left out.
    pub fn open(&self, for_key: bool) -> Result<Content, String> {
        let text = text_of(&self.bytes);
        let content = match self.bytes.first() {
            _ if self.bytes.starts_with(&JKS) => self.open_jks(for_key),
            _ if text.contains("-----BEGIN ") => Ok(open_pem(&text)),
            Some(0x30) if p12_keystore::Certificate::from_der(&self.bytes).is_ok() => {
                Ok(Content { certificates: pem("CERTIFICATE", &self.bytes), key: None })
            }
            Some(0x30) => self.open_pkcs12(for_key),
            _ => Err("it is not PEM, PKCS#12 or JKS"),
        };
        content.map_err(|cause| format!("`{}`: {cause}", self.setting))
    }

    fn open_pkcs12(&self, for_key: bool) -> Result<Content, &'static str> {
        let password = self.password.as_deref().unwrap_or_default();
        let policy = if for_key { Pkcs12ImportPolicy::Relaxed } else { Pkcs12ImportPolicy::Raw };
        let store = p12_keystore::KeyStore::from_pkcs12(&self.bytes, password, policy).map_err(|_| WRONG_PASSWORD)?;
        let as_pem = |certificate: &p12_keystore::Certificate| pem("CERTIFICATE", certificate.as_der());
        if let Some((_, chain)) = store.private_key_chain().filter(|_| for_key) {
            let key = Some(pem("PRIVATE KEY", chain.key().as_der()));
            return Ok(Content { certificates: chain.certs().iter().map(as_pem).collect(), key });
        }
        let certificates = store.entries().flat_map(|(_, entry)| match entry {
            KeyStoreEntry::Certificate(certificate) => std::slice::from_ref(certificate),
            KeyStoreEntry::PrivateKeyChain(chain) => chain.certs(),
            KeyStoreEntry::Secret(_) => &[],
        });
        Ok(Content { certificates: certificates.map(as_pem).collect(), key: None })
    }

    fn open_jks(&self, for_key: bool) -> Result<Content, &'static str> {
        let password_bytes =
            |text: &[u8]| String::from_utf8_lossy(text).encode_utf16().flat_map(u16::to_be_bytes).collect();
        let options =
            jks::KeyStoreOptions { ordered_aliases: true, min_password_len: 0, password_bytes, ..Default::default() };
        let (mut store, password) =
            (jks::KeyStore::with_options(options), self.password.as_deref().unwrap_or_default());
        match store.load(&self.bytes[..], password.as_bytes()) {
            // The password of a store of certificates only guards it against change, and Java lets it be left out.
            Err(jks::KeyStoreError::InvalidDigest) if self.password.is_none() => {}
            loaded => loaded.map_err(|_| WRONG_PASSWORD)?,
        }
        let as_pem = |certificate: jks::Certificate| pem("CERTIFICATE", &certificate.content);
        let aliases = store.aliases();
        if let Some(alias) = aliases.iter().find(|alias| for_key && store.is_private_key_entry(alias)) {
            let entry = store.get_private_key_entry(alias, self.key_password.as_deref().unwrap_or(password).as_bytes());
            let entry = entry.map_err(|_| "`ssl.key.password` is wrong or missing")?;
            let key = Some(pem("PRIVATE KEY", &entry.private_key));
            return Ok(Content { certificates: entry.certificate_chain.into_iter().map(as_pem).collect(), key });
        }
        let trusted =
            aliases.iter().filter_map(|alias| Some(store.get_trusted_certificate_entry(alias).ok()?.certificate));
        let own =
            aliases.iter().flat_map(|alias| store.get_private_key_entry_certificate_chain(alias).unwrap_or_default());
        Ok(Content { certificates: trusted.chain(own).map(as_pem).collect(), key: None })
    }
}

fn open_pem(text: &str) -> Content {
    let whole = |(label, body): (&str, &str)| format!("-----BEGIN {label}-----{body}-----END {label}-----\n");
    Content {
        certificates: blocks(text).filter(|(label, _)| *label == "CERTIFICATE").map(whole).collect(),
        key: blocks(text).find(|(label, _)| label.ends_with("PRIVATE KEY")).map(whole),
    }
}
