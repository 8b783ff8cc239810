//! The certificate and key for HTTPS.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Error, Result, anyhow};
use axum_server::tls_rustls::RustlsConfig;

const RELOAD_EVERY: Duration = Duration::from_secs(60);

#[derive(Clone, Debug)]
pub struct TlsFiles {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

impl TlsFiles {
    pub async fn load(&self) -> Result<RustlsConfig> {
        tidemark_notify::choose_cryptography();
        RustlsConfig::from_pem_file(&self.certificate, &self.key).await.map_err(|error| self.unusable(error))
    }

    /// Renewed files are taken up without a restart.
    pub async fn follow(&self) -> Result<RustlsConfig> {
        let config = self.load().await?;
        let (files, followed) = (self.clone(), config.clone());
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(RELOAD_EVERY).await;
                match files.load().await {
                    Ok(renewed) => followed.reload_from_config(renewed.get_inner()),
                    Err(error) => tracing::warn!("{error}; the old ones stay in use"),
                }
            }
        });
        Ok(config)
    }

    fn unusable(&self, cause: std::io::Error) -> Error {
        anyhow!(
            "cannot use the certificate {} with the key {}: {cause}",
            self.certificate.display(),
            self.key.display()
        )
    }
}
