//! The `email` receiver: sends plain-text mail over SMTP. Every failure is retried.

use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use lettre::message::Mailbox;
use lettre::message::header::ContentType;
use lettre::transport::smtp::authentication::Credentials;
use lettre::{AsyncSmtpTransport, AsyncTransport, Tokio1Executor};

use crate::crypto::install_crypto_provider;
use crate::failure::SendError;
use crate::notification::Notification;
use crate::receiver::{Kind, Sender};
use crate::secret::Secret;
use crate::table::{SettingsError, Table};
use crate::text::format_error;

pub(super) static KIND: Kind = Kind {
    name: "email",
    keys: &["host", "port", "tls", "username", "password", "from", "to"],
    build,
    keeps_incidents: false,
    groups_alerts: false,
    needs_renewal: false,
};

const TRANSPORT_TIMEOUT: Duration = Duration::from_secs(15);
/// For one attempt as a whole.
const SEND_TIMEOUT: Duration = Duration::from_secs(30);

type Transport = AsyncSmtpTransport<Tokio1Executor>;

#[derive(Clone, Copy, Debug, Default, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
enum Encryption {
    /// Sending fails if the server does not offer STARTTLS.
    #[default]
    StartTls,
    Tls,
    None,
}

#[derive(Debug)]
struct Email {
    host: String,
    /// Default: the standard port for the encryption.
    port: Option<u16>,
    encryption: Encryption,
    /// The user name and the password.
    login: Option<(String, Secret)>,
    from: Mailbox,
    to: Vec<Mailbox>,
}

fn build(table: &Table<'_>) -> Result<Arc<dyn Sender>, SettingsError> {
    let login = match (table.optional::<String>("username")?, table.optional_secret("password")?) {
        (Some(username), Some(password)) => Some((username, password)),
        (Some(_), None) => return Err(SettingsError::MissingKey("password")),
        (None, Some(_)) => return Err(SettingsError::MissingKey("username")),
        (None, None) => None,
    };
    let parse_mailbox =
        |key: &'static str, text: String| text.parse::<Mailbox>().map_err(|error| table.invalid(key, error));
    let host = table.required("host")?;
    let from = parse_mailbox("from", table.required("from")?)?;
    let to: Vec<String> = table.required("to")?;
    if to.is_empty() {
        return Err(SettingsError::MissingKey("to"));
    }
    Ok(Arc::new(Email {
        host,
        port: table.optional("port")?,
        encryption: table.optional::<Encryption>("tls")?.unwrap_or_default(),
        login,
        from,
        to: to.into_iter().map(|text| parse_mailbox("to", text)).collect::<Result<_, _>>()?,
    }))
}

impl Sender for Email {
    fn check(&self) -> Result<(), SettingsError> {
        if let Some((_, password)) = &self.login {
            password.reveal()?;
        }
        Ok(())
    }

    fn send<'a>(&'a self, notification: &'a Notification<'a>) -> BoxFuture<'a, Result<String, SendError>> {
        Box::pin(async move {
            let transport = self.build_transport()?;
            let mail = self.compose(notification)?;
            let response = tokio::time::timeout(SEND_TIMEOUT, transport.send(mail))
                .await
                .map_err(|_| SendError::retryable("the mail server did not answer in time"))?
                .map_err(to_failure)?;
            Ok(format!("SMTP {}", response.code()))
        })
    }
}

impl Email {
    fn build_transport(&self) -> Result<Transport, SendError> {
        install_crypto_provider();
        let builder = match self.encryption {
            Encryption::StartTls => Transport::starttls_relay(&self.host),
            Encryption::Tls => Transport::relay(&self.host),
            Encryption::None => Ok(Transport::builder_dangerous(&self.host)),
        };
        let mut builder = builder.map_err(to_failure)?.timeout(Some(TRANSPORT_TIMEOUT));
        if let Some(port) = self.port {
            builder = builder.port(port);
        }
        if let Some((username, password)) = &self.login {
            let password = password.reveal().map_err(SendError::retryable)?;
            builder = builder.credentials(Credentials::new(username.clone(), password));
        }
        Ok(builder.build())
    }

    /// A repeated send has the same Message-ID, so that a mail client shows it once. Reminders and the resolution are
    /// replies to the first mail, so that they join its thread.
    fn compose(&self, notification: &Notification<'_>) -> Result<lettre::Message, SendError> {
        let message_id = |stage: &str| format!("<{}.{stage}@{}>", notification.content.id, self.from.email.domain());
        let builder = lettre::Message::builder()
            .from(self.from.clone())
            .subject(notification.subject())
            .header(ContentType::TEXT_PLAIN);
        let builder = self.to.iter().cloned().fold(builder, |builder, to| builder.to(to));
        let as_reply = |builder: lettre::message::MessageBuilder, stage: &str| {
            builder
                .message_id(Some(message_id(stage)))
                .in_reply_to(message_id("firing"))
                .references(message_id("firing"))
        };
        let builder = if notification.content.resolved {
            as_reply(builder, "resolved")
        } else if notification.content.reminder {
            as_reply(builder, &notification.queued_at.to_string())
        } else {
            builder.message_id(Some(message_id("firing")))
        };
        builder.body(notification.text()).map_err(to_failure)
    }
}

fn to_failure(error: impl std::error::Error) -> SendError {
    SendError::retryable(format_error(&error))
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::net::TcpListener;

    use tidemark_core::alerts::AlertNotification;

    use super::*;
    use crate::receiver::send;
    use crate::testing::{NOW, build_channel, firing, outgoing, resolved, settings_error};

    fn format_mail(message: &AlertNotification) -> String {
        let email = Email {
            host: "mail.example".to_owned(),
            port: None,
            encryption: Encryption::StartTls,
            login: None,
            from: "tidemark@example.com".parse().unwrap(),
            to: vec!["ops@example.com".parse().unwrap()],
        };
        String::from_utf8(email.compose(&outgoing(message)).unwrap().formatted()).unwrap()
    }

    #[test]
    fn reminders_and_the_resolution_reply_to_the_first_mail() {
        let first = format_mail(&firing("billing"));
        assert!(first.contains("Message-ID: <id1.firing@example.com>") && !first.contains("In-Reply-To"), "{first}");
        let reminder = AlertNotification { reminder: true, ..firing("billing") };
        for (message, stage) in [(reminder, NOW.to_string()), (resolved("billing"), "resolved".to_owned())] {
            let mail = format_mail(&message);
            assert!(mail.contains(&format!("Message-ID: <id1.{stage}@example.com>")), "{mail}");
            assert!(mail.contains("In-Reply-To: <id1.firing@example.com>"), "{mail}");
        }
    }

    #[test]
    fn a_group_name_cannot_add_a_header() {
        let mail = format_mail(&firing("a\r\nBcc: x"));
        assert!(mail.contains("Subject: [firing, critical] a\\r\\nBcc: x on prod"), "{mail}");
        assert!(!mail.contains("\nBcc:"), "{mail}");
    }

    #[test]
    fn a_missing_or_invalid_setting_is_named() {
        let sender = "host = 'mail.example'\nfrom = 'a@example.com'";
        let complete = format!("{sender}\nto = ['b@example.com']");
        for (settings, expected) in [
            (String::new(), "it needs `host`"),
            (format!("{sender}\nto = []"), "it needs `to`"),
            (format!("{complete}\nusername = 'u'"), "it needs `password`"),
            (format!("{complete}\npassword = 'p'"), "it needs `username`"),
            (format!("{complete}\ntls = 'maybe'"), "unknown variant `maybe`"),
            (format!("{complete}\nport = 70000"), "expected u16"),
        ] {
            let error = settings_error(&format!("type = 'email'\n{settings}"));
            assert!(error.contains(expected), "{error}");
        }
        let invalid_address = build_channel(&format!("type = 'email'\n{sender}\nto = ['nobody']"));
        assert!(matches!(invalid_address, Err(SettingsError::InvalidValue { span: Some(_), .. })));
    }

    #[tokio::test]
    async fn even_a_permanent_smtp_error_is_retried() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        std::thread::spawn(move || listener.accept().unwrap().0.write_all(b"554 no service\r\n"));
        let settings = format!(
            "type = 'email'\nhost = '127.0.0.1'\nport = {port}\ntls = 'none'\nfrom = 'a@example.com'\nto = ['b@example.com']"
        );
        let failure = send(&build_channel(&settings).unwrap(), &outgoing(&firing("billing"))).await.unwrap_err();
        assert!(failure.cause.contains("554") && !failure.is_final, "{failure:?}");
    }
}
