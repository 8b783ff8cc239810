//! Connects to a mail server, encrypts the connection and logs in.

use lettre::transport::smtp::authentication::{Credentials, DEFAULT_MECHANISMS};
use lettre::transport::smtp::client::{AsyncSmtpConnection, Certificate, TlsParameters};
use lettre::transport::smtp::extension::ClientId;
use lettre::transport::smtp::{Error, SMTP_PORT, SUBMISSION_PORT, SUBMISSIONS_PORT};

use crate::authorities::extra_authorities;
use crate::crypto::install_crypto_provider;
use crate::http::CONNECT_TIMEOUT;
use crate::outcome::SendError;
use crate::secret::Secret;

#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Encryption {
    /// Sending fails if the server does not offer STARTTLS.
    #[default]
    StartTls,
    Tls,
    None,
}

impl Encryption {
    fn standard_port(self) -> u16 {
        match self {
            Encryption::StartTls => SUBMISSION_PORT,
            Encryption::Tls => SUBMISSIONS_PORT,
            Encryption::None => SMTP_PORT,
        }
    }
}

#[derive(Debug)]
pub struct SmtpServer {
    pub host: String,
    /// Default: the standard port for the encryption.
    pub port: Option<u16>,
    pub encryption: Encryption,
    /// The user name and the password.
    pub login: Option<(String, Secret)>,
}

impl SmtpServer {
    /// Even a permanent error is retryable here, because it is about the server or the settings, and not about one mail.
    pub(super) async fn connect(&self) -> Result<AsyncSmtpConnection, SendError> {
        let mut connection = self.open().await.map_err(SendError::from_error)?;
        if let Some((username, password)) = &self.login {
            let credentials = Credentials::new(username.clone(), password.reveal().map_err(SendError::retryable)?);
            connection.auth(DEFAULT_MECHANISMS, &credentials).await.map_err(SendError::from_error)?;
        }
        Ok(connection)
    }

    async fn open(&self) -> Result<AsyncSmtpConnection, Error> {
        let address = (self.host.as_str(), self.port.unwrap_or(self.encryption.standard_port()));
        let client_id = ClientId::default();
        let tls = (self.encryption == Encryption::Tls).then(|| self.tls_parameters()).transpose()?;
        let mut connection =
            AsyncSmtpConnection::connect_tokio1(address, Some(CONNECT_TIMEOUT), &client_id, tls, None).await?;
        if self.encryption == Encryption::StartTls {
            connection.starttls(self.tls_parameters()?, &client_id).await?;
        }
        Ok(connection)
    }

    fn tls_parameters(&self) -> Result<TlsParameters, Error> {
        install_crypto_provider();
        let mut builder = TlsParameters::builder(self.host.clone());
        for authority in extra_authorities() {
            builder = builder.add_root_certificate(Certificate::from_der(authority.to_vec())?);
        }
        builder.build()
    }
}
