//! A certificate authority for one test, and the certificates that it issues.

use std::path::PathBuf;
use std::process::Command;
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, date_time_ymd};
use tempfile::TempDir;

pub struct Certificate {
    folder: TempDir,
    authority: CertifiedIssuer<'static, KeyPair>,
}

impl Certificate {
    pub fn for_loopback() -> Self {
        Self::generate().expect("a certificate can be made")
    }

    fn generate() -> Result<Self> {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, "Tidemark's test authority");
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;
        let certificate = Self { folder: TempDir::with_prefix("tidemark-tls-")?, authority };
        let [issued, key] = certificate.issue(None);
        for (name, pem) in [
            ("ca.pem", certificate.authority.pem()),
            ("both.pem", format!("{key}{issued}")),
            ("cert.pem", issued),
            ("key.pem", key),
        ] {
            std::fs::write(certificate.path(name), pem)?;
        }
        Ok(certificate)
    }

    /// Returns a certificate for `CN=loopback` and its key, as PEM.
    pub fn issue(&self, expires: Option<SystemTime>) -> [String; 2] {
        let issue = || {
            let mut params = CertificateParams::new(["localhost", "127.0.0.1"].map(String::from))?;
            let key = KeyPair::generate()?;
            params.distinguished_name.push(DnType::CommonName, "loopback");
            if let Some(expires) = expires {
                params.not_after = date_time_ymd(1970, 1, 1) + expires.duration_since(UNIX_EPOCH)?;
            }
            anyhow::Ok([params.signed_by(&key, &self.authority)?.pem(), key.serialize_pem()])
        };
        issue().expect("a certificate can be made")
    }

    /// The path of a file in the folder. It has `ca.pem`, `cert.pem`, `key.pem`, and `both.pem` with the key and
    /// certificate.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Runs a tool such as `keytool` in the certificates' folder.
    pub fn run_tool(&self, command: &str) {
        let words = Vec::from_iter(command.split_whitespace());
        let output =
            Command::new(words[0]).args(&words[1..]).current_dir(&self.folder).output().expect("the tool starts");
        assert!(output.status.success(), "{command}: {output:?}");
    }
}
