//! Mail, over SMTP.

pub use lettre::message::Mailbox;
use lettre::message::header::ContentType;
use lettre::transport::smtp::authentication::Credentials;
use lettre::{AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor};

use crate::{Failure, Letter, PATIENCE, Secret, choose_cryptography, with_causes};

type Transport = AsyncSmtpTransport<Tokio1Executor>;

#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Encryption {
    /// Required, not merely tried.
    #[default]
    StartTls,
    Tls,
    None,
}

#[derive(Clone, Debug)]
pub struct Email {
    pub host: String,
    /// Default: the usual one for the encryption.
    pub port: Option<u16>,
    pub encryption: Encryption,
    pub login: Option<(String, Secret)>,
    pub from: Mailbox,
    pub to: Vec<Mailbox>,
}

impl Email {
    pub(crate) async fn send(&self, letter: &Letter<'_>) -> Result<String, Failure> {
        let (transport, message) = (self.transport()?, self.compose(letter)?);
        let sent = tokio::time::timeout(2 * PATIENCE, transport.send(message)).await;
        let answer = sent.map_err(|_| "the mail server did not answer in time".to_owned())?;
        Ok(format!("SMTP {}", answer.map_err(|error| with_causes(&error))?.code()))
    }

    fn transport(&self) -> Result<Transport, String> {
        choose_cryptography();
        let builder = match self.encryption {
            Encryption::StartTls => Transport::starttls_relay(&self.host),
            Encryption::Tls => Transport::relay(&self.host),
            Encryption::None => Ok(Transport::builder_dangerous(&self.host)),
        };
        let mut builder = builder.map_err(|error| with_causes(&error))?.timeout(Some(PATIENCE));
        if let Some(port) = self.port {
            builder = builder.port(port);
        }
        if let Some((user, password)) = &self.login {
            builder = builder.credentials(Credentials::new(user.clone(), password.reveal()?));
        }
        Ok(builder.build())
    }

    /// A repeat has the same id, so that a mail client shows it once; what follows a page joins its thread.
    fn compose(&self, letter: &Letter<'_>) -> Result<Message, String> {
        let id = |stage: &str| format!("<{}.{stage}@{}>", letter.message.id, self.from.email.domain());
        let builder =
            Message::builder().from(self.from.clone()).subject(letter.subject()).header(ContentType::TEXT_PLAIN);
        let builder = self.to.iter().cloned().fold(builder, |builder, to| builder.to(to));
        let follow_up = |builder: lettre::message::MessageBuilder, stage: &str| {
            builder.message_id(Some(id(stage))).in_reply_to(id("firing")).references(id("firing"))
        };
        let builder = match letter.message {
            message if message.resolved => follow_up(builder, "resolved"),
            message if message.reminder => follow_up(builder, &letter.queued_at.to_string()),
            _ => builder.message_id(Some(id("firing"))),
        };
        builder.body(letter.text()).map_err(|error| with_causes(&error))
    }
}
