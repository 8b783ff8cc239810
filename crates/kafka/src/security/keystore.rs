//! Extracts certificates and keys, as PEM, from a PEM, DER, PKCS#12 or JKS file. The content shows the format.

use encoding_rs::UTF_8;
use p12_keystore::{KeyStoreEntry, Pkcs12ImportPolicy};

use super::error::SecurityError;
use super::files::decode;
use super::pem;

const JKS_MAGIC: [u8; 4] = [0xfe, 0xed, 0xfe, 0xed];
/// The first byte of a DER certificate and of a PKCS#12 file.
const DER_SEQUENCE: u8 = 0x30;

#[derive(Clone, PartialEq)]
pub struct Keystore {
    /// The setting that gives this keystore, for error messages.
    pub setting: &'static str,
    pub bytes: Vec<u8>,
    pub password: Option<String>,
    pub key_password: Option<String>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    /// Read every certificate.
    Trust,
    /// Read the private key and its certificate chain.
    Identity,
}

pub struct Content {
    /// If there is a key, its certificate chain, leaf first.
    pub certificates: String,
    pub key: Option<String>,
}

impl Keystore {
    pub fn open(&self, purpose: Purpose) -> Result<Content, SecurityError> {
        let text = decode(&self.bytes, UTF_8);
        let content = match self.bytes.first().copied() {
            _ if self.bytes.starts_with(&JKS_MAGIC) => self.open_jks(purpose),
            _ if text.contains("-----BEGIN ") => Ok(open_pem(&text)),
            Some(DER_SEQUENCE) if p12_keystore::Certificate::from_der(&self.bytes).is_ok() => {
                Ok(Content { certificates: pem::encode("CERTIFICATE", &self.bytes), key: None })
            }
            Some(DER_SEQUENCE) => self.open_pkcs12(purpose),
            _ => Err(SecurityError::UnknownKeystoreFormat),
        };
        content.map_err(|error| error.in_setting(self.setting))
    }

    /// Returns the certificates of a truststore as PEM. A truststore with none is an error.
    pub fn trusted_certificates(&self) -> Result<String, SecurityError> {
        let certificates = self.open(Purpose::Trust)?.certificates;
        if certificates.is_empty() {
            return Err(SecurityError::EmptyTruststore { setting: self.setting });
        }
        Ok(certificates)
    }

    fn open_pkcs12(&self, purpose: Purpose) -> Result<Content, SecurityError> {
        let wants_key = purpose == Purpose::Identity;
        let password = self.password.as_deref().unwrap_or_default();
        let policy = if wants_key { Pkcs12ImportPolicy::Relaxed } else { Pkcs12ImportPolicy::Raw };
        let store = p12_keystore::KeyStore::from_pkcs12(&self.bytes, password, policy)
            .map_err(|_| SecurityError::WrongKeystorePassword)?;
        let to_pem = |certificate: &p12_keystore::Certificate| pem::encode("CERTIFICATE", certificate.as_der());
        if let Some((_, chain)) = store.private_key_chain().filter(|_| wants_key) {
            let key = Some(pem::encode("PRIVATE KEY", chain.key().as_der()));
            return Ok(Content { certificates: chain.certs().iter().map(to_pem).collect(), key });
        }
        let certificates = store.entries().flat_map(|(_, entry)| match entry {
            KeyStoreEntry::Certificate(certificate) => std::slice::from_ref(certificate),
            KeyStoreEntry::PrivateKeyChain(chain) => chain.certs(),
            KeyStoreEntry::Secret(_) => &[],
        });
        Ok(Content { certificates: certificates.map(to_pem).collect(), key: None })
    }

    fn open_jks(&self, purpose: Purpose) -> Result<Content, SecurityError> {
        let wants_key = purpose == Purpose::Identity;
        let password_bytes =
            |text: &[u8]| String::from_utf8_lossy(text).encode_utf16().flat_map(u16::to_be_bytes).collect();
        let options =
            jks::KeyStoreOptions { ordered_aliases: true, min_password_len: 0, password_bytes, ..Default::default() };
        let mut store = jks::KeyStore::with_options(options);
        let password = self.password.as_deref().unwrap_or_default();
        match store.load(&self.bytes[..], password.as_bytes()) {
            // A truststore's password only protects its integrity, and Java allows it to be left out.
            Err(jks::KeyStoreError::InvalidDigest) if self.password.is_none() => {}
            loaded => loaded.map_err(|_| SecurityError::WrongKeystorePassword)?,
        }
        let to_pem = |certificate: jks::Certificate| pem::encode("CERTIFICATE", &certificate.content);
        let aliases = store.aliases();
        if let Some(alias) = aliases.iter().find(|alias| wants_key && store.is_private_key_entry(alias)) {
            let entry = store.get_private_key_entry(alias, self.key_password.as_deref().unwrap_or(password).as_bytes());
            let entry = entry.map_err(|_| SecurityError::WrongKeyPassword)?;
            let key = Some(pem::encode("PRIVATE KEY", &entry.private_key));
            return Ok(Content { certificates: entry.certificate_chain.into_iter().map(to_pem).collect(), key });
        }
        let trusted =
            aliases.iter().filter_map(|alias| Some(store.get_trusted_certificate_entry(alias).ok()?.certificate));
        let key_chains =
            aliases.iter().flat_map(|alias| store.get_private_key_entry_certificate_chain(alias).unwrap_or_default());
        Ok(Content { certificates: trusted.chain(key_chains).map(to_pem).collect(), key: None })
    }
}

fn open_pem(text: &str) -> Content {
    let join_block = |(label, body): (&str, &str)| format!("-----BEGIN {label}-----{body}-----END {label}-----\n");
    Content {
        certificates: pem::blocks(text).filter(|(label, _)| *label == "CERTIFICATE").map(join_block).collect(),
        key: pem::blocks(text).find(|(label, _)| label.ends_with("PRIVATE KEY")).map(join_block),
    }
}
