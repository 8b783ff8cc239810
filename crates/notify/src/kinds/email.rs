//! The `email` receiver: sends plain-text mail over SMTP.

use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use lettre::message::Mailbox;
use lettre::message::header::ContentType;

use crate::notification::Notification;
use crate::outcome::{SendError, Sent};
use crate::receiver::{Kind, Sender};
use crate::smtp::{self, Encryption, SmtpServer};
use crate::table::{SettingsError, Table};

pub(super) static KIND: Kind = Kind {
    name: "email",
    keys: &["host", "port", "tls", "username", "password", "from", "to"],
    build,
    keeps_incidents: false,
    groups_alerts: false,
    needs_renewal: false,
};

#[derive(Debug)]
struct Email {
    server: SmtpServer,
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
    let encryption = table.optional::<Encryption>("tls")?.unwrap_or_default();
    Ok(Arc::new(Email {
        server: SmtpServer { host, port: table.optional("port")?, encryption, login },
        from,
        to: to.into_iter().map(|text| parse_mailbox("to", text)).collect::<Result<_, _>>()?,
    }))
}

impl Sender for Email {
    fn check(&self) -> Result<(), SettingsError> {
        if let Some((_, password)) = &self.server.login {
            password.reveal()?;
        }
        Ok(())
    }

    fn send<'a>(
        &'a self,
        notification: &'a Notification<'a>,
        timeout: Duration,
    ) -> BoxFuture<'a, Result<Sent, SendError>> {
        Box::pin(async move {
            let mail = self.compose(notification)?;
            smtp::submit(&self.server, &mail, timeout).await
        })
    }
}

impl Email {
    /// A repeated send has the same Message-ID, so that a mail client shows it once. Updates, reminders and the resolution
    /// are replies to the first mail, so that they join its thread.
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
        } else if notification.content.update {
            as_reply(builder, &format!("update-{}", notification.queued_at))
        } else if notification.content.reminder {
            as_reply(builder, &notification.queued_at.to_string())
        } else {
            builder.message_id(Some(message_id("firing")))
        };
        builder.body(notification.text()).map_err(SendError::from_error)
    }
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
            server: SmtpServer {
                host: "mail.example".to_owned(),
                port: None,
                encryption: Encryption::StartTls,
                login: None,
            },
            from: "tidemark@example.com".parse().unwrap(),
            to: vec!["ops@example.com".parse().unwrap()],
        };
        String::from_utf8(email.compose(&outgoing(message)).unwrap().formatted()).unwrap()
    }

    #[test]
    fn updates_reminders_and_the_resolution_reply_to_the_first_mail() {
        let first = format_mail(&firing("billing"));
        assert!(first.contains("Message-ID: <id1.firing@example.com>") && !first.contains("In-Reply-To"), "{first}");
        let reminder = AlertNotification { reminder: true, ..firing("billing") };
        let update = AlertNotification { update: true, ..firing("billing") };
        for (message, stage) in [
            (update, format!("update-{NOW}")),
            (reminder, NOW.to_string()),
            (resolved("billing"), "resolved".to_owned()),
        ] {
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
    async fn a_permanent_error_about_the_server_is_not_final() {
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
