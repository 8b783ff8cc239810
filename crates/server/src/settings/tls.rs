//! Loads the certificate and the key for HTTPS, and reloads them when they are renewed.

use std::path::PathBuf;
use std::time::Duration;

use axum_server::tls_rustls::RustlsConfig;
use tidemark_engine::Supervisor;

use super::error::{Result, SettingsError};

const RELOAD_INTERVAL: Duration = Duration::from_secs(60);

#[derive(Clone, Debug)]
pub struct TlsFiles {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

impl TlsFiles {
    pub async fn load(&self) -> Result<RustlsConfig> {
        tidemark_notify::install_crypto_provider();
        RustlsConfig::from_pem_file(&self.certificate, &self.key).await.map_err(|cause| SettingsError::Tls {
            certificate: self.certificate.clone(),
            key: self.key.clone(),
            cause,
        })
    }

    /// Loads the files, and spawns a task that reloads them, so that a renewal needs no restart.
    pub async fn load_and_watch(self, supervisor: &Supervisor) -> Result<RustlsConfig> {
        let config = self.load().await?;
        let live_config = config.clone();
        supervisor.spawn("tls-reload", move || self.clone().reload_periodically(live_config.clone()));
        Ok(config)
    }

    async fn reload_periodically(self, live_config: RustlsConfig) {
        loop {
            tokio::time::sleep(RELOAD_INTERVAL).await;
            match self.load().await {
                Ok(renewed) => live_config.reload_from_config(renewed.get_inner()),
                Err(error) => tracing::warn!("{error}; the previous certificate stays in use"),
            }
        }
    }
}
