//! A certificate authority made for one test, and a certificate from it.

use std::path::PathBuf;

use anyhow::Result;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;

pub struct Certificate(TempDir);

impl Certificate {
    pub fn for_loopback() -> Self {
        Self::issue().expect("a certificate can be made")
    }

    fn issue() -> Result<Self> {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, "Tidemark's test authority");
        let (authority, key) = (CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?, KeyPair::generate()?);
        let issued =
            CertificateParams::new(["localhost", "127.0.0.1"].map(String::from))?.signed_by(&key, &authority)?;
        let certificate = Self(TempDir::with_prefix("tidemark-tls-")?);
        for (name, pem) in [("ca.pem", authority.pem()), ("cert.pem", issued.pem()), ("key.pem", key.serialize_pem())] {
            std::fs::write(certificate.path(name), pem)?;
        }
        Ok(certificate)
    }

    /// Its folder has `ca.pem`, `cert.pem` and `key.pem`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }
}
