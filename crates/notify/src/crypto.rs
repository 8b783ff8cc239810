//! Chooses the cryptography that TLS uses.

/// Installs `ring` as the provider for the whole process, since rustls leaves that choice to the application.
#[expect(deprecated, reason = "ring lacks post-quantum key exchange; the alternative needs a far longer C build")]
pub fn install_crypto_provider() {
    rustls::crypto::ring::default_provider().install_default().ok();
}
