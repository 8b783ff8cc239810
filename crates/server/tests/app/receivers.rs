//! What each kind of receiver is sent, and what happens when part of it fails. Most tests use a test notification.

use std::process::Command;

use serde_json::{Value, json};
use tidemark_testkit::{Alertmanager, App, AppBuilder, HttpsServer, MailServer, WebhookServer, eventually};

use crate::support::alerts::{LAG_RULE, NO_HEALTH_ALERTS, receiver_toml};
use crate::support::cli::without_kafka;
use crate::support::fixture::{Fixture, assert_includes, now_ms};

/// A Tidemark that has no cluster to read, and so sends only test notifications.
fn with_receivers(tables: &str) -> AppBuilder {
    without_kafka().config(&format!("{NO_HEALTH_ALERTS}{tables}"))
}

/// Returns the delivery.
fn send_test(app: &App, receiver: &str) -> Value {
    app.post("receivers/test", &json!({"receiver": receiver})).json()
}

#[track_caller]
fn assert_result_contains(delivery: &Value, part: &str) {
    assert!(delivery["result"].as_str().is_some_and(|result| result.contains(part)), "{part} is not in {delivery}");
}

/// Each of `users` has an address at `example.test`.
fn email_toml(name: &str, server: &MailServer, users: &[&str]) -> String {
    let to = Vec::from_iter(users.iter().map(|user| format!("{user}@example.test")));
    format!(
        "[[receiver]]\nname = '{name}'\ntype = 'email'\nhost = '127.0.0.1'\nport = {}\nusername = 'tidemark'\n\
         password = '{}'\nfrom = 'lag@example.test'\nto = {to:?}\n",
        server.port,
        MailServer::PASSWORD
    )
}

#[test]
fn a_refused_email_address_blocks_neither_the_others_nor_later_mail() {
    let fixture = Fixture::with_lag(10);
    let mail = MailServer::start("starttls");
    let table = email_toml("mail", &mail, &["unknown", "ana", "full", "bo"]);
    let builder = fixture.builder_without_stalls().config(&format!("{NO_HEALTH_ALERTS}{LAG_RULE}{table}"));
    let app = builder.env("SSL_CERT_FILE", &mail.certificate.path("ca.pem").to_string_lossy()).start();
    eventually(|| mail.mails(), |mails| !mails.is_empty());
    fixture.commit(&[(0, 10)]);

    let partial = json!({"delivered": true, "partial": true});
    let alerts = app.await_api("alerts", &[], &json!({"receivers": [{"deliveries": [partial, partial]}]}));
    let delivery = &alerts["receivers"][0]["deliveries"][0];
    assert_result_contains(delivery, "unknown@example.test was refused: permanent error (550)");
    assert_result_contains(delivery, "full@example.test was refused: transient error (452)");
    assert_eq!(mail.recipients(), ["ana@example.test bo@example.test"; 2]);
    let mails = mail.mails();
    assert!(mails[0].contains("Subject: [firing") && mails[1].contains("Subject: [resolved]"), "{mails:?}");
}

#[test]
fn an_email_address_that_is_busy_once_gets_the_mail_and_no_other_gets_it_twice() {
    let mail = MailServer::start("starttls");
    let tables = email_toml("some", &mail, &["busy-once", "ana"]) + &email_toml("none", &mail, &["unknown"]);
    let app = with_receivers(&tables).env("SSL_CERT_FILE", &mail.certificate.path("ca.pem").to_string_lossy()).start();

    assert_includes(&send_test(&app, "some"), &json!({"delivered": true, "partial": false}));
    let refused = send_test(&app, "none");
    assert_eq!(refused["delivered"], false);
    assert_result_contains(&refused, "unknown@example.test was refused");
    assert_eq!(mail.recipients(), ["ana@example.test", "busy-once@example.test"]);
}

#[test]
fn every_alertmanager_of_a_list_is_told_even_when_one_is_dead() {
    let fixture = Fixture::with_lag(10);
    let first = Alertmanager::start();
    let second = Alertmanager::start();
    let table =
        format!("[[receiver]]\nname = 'am'\ntype = 'alertmanager'\nurl = ['{}', '{}']\n", first.url, second.url);
    let app = fixture.builder_without_stalls().config(&format!("{NO_HEALTH_ALERTS}{LAG_RULE}{table}")).start();
    let firing = json!({"status": "firing", "commonLabels": {"group": fixture.name}});
    assert_includes(&first.webhook.await_accepted(1)[0], &firing);
    assert_includes(&second.webhook.await_accepted(1)[0], &firing);

    drop(first);
    fixture.commit(&[(0, 10)]);
    assert_eq!(second.webhook.await_accepted(2)[1]["status"], "resolved");
    let delivery = send_test(&app, "am");
    assert_includes(&delivery, &json!({"delivered": true, "partial": true}));
    assert_result_contains(&delivery, "URL 1 failed");
}

#[test]
fn alertmanager_takes_a_resolution_from_a_clock_that_is_ahead() {
    let fixture = Fixture::with_lag(10);
    let alertmanager = Alertmanager::start();
    let table = receiver_toml("am", "alertmanager", &alertmanager.url);
    let builder = fixture.builder_without_stalls().config(&format!("{NO_HEALTH_ALERTS}{LAG_RULE}{table}"));
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/../testkit/c/stepped_clock.c");
    let library = builder.path("clock.so");
    assert!(Command::new("cc").args(["-shared", "-fPIC", source, "-o"]).arg(&library).status().unwrap().success());
    std::fs::write(builder.path("clock"), "+55").unwrap();
    let app = builder.env("LD_PRELOAD", &library.to_string_lossy()).start();
    assert_eq!(alertmanager.webhook.await_accepted(1)[0]["status"], "firing");

    fixture.commit(&[(0, 10)]);
    assert_eq!(alertmanager.webhook.await_accepted(2)[1]["status"], "resolved");
    let alerts = app.await_api("alerts", &[("group", &fixture.name)], &json!({"past": [{"rule": "lag"}]}));
    let resolved_at = alerts["past"][0]["resolved_at"].as_i64().unwrap();
    assert!(now_ms() < resolved_at, "Alertmanager must resolve the alert before its own clock reaches the end");
}

#[test]
fn extra_authorities_are_trusted_together_with_the_systems() {
    let [public, private, untrusted] = [(); 3].map(|()| HttpsServer::start());
    let mail = MailServer::start("starttls");
    let tables = [
        receiver_toml("public", "slack", &public.url),
        receiver_toml("private", "webhook", &private.url),
        receiver_toml("untrusted", "webhook", &untrusted.url),
        email_toml("mail", &mail, &["ana"]),
    ];
    let builder = with_receivers(&tables.concat());
    let authorities = [&private.certificate, &mail.certificate]
        .map(|certificate| std::fs::read_to_string(certificate.path("ca.pem")).unwrap());
    std::fs::write(builder.path("extra.pem"), format!("\u{feff}{}", authorities.concat().replace('\n', "\r\n")))
        .unwrap();
    let builder = builder.env("SSL_CERT_FILE", &public.certificate.path("ca.pem").to_string_lossy());
    let app = builder.flags(&["--extra-ca-file", "extra.pem"]).start();

    for receiver in ["public", "private", "mail"] {
        assert_includes(&send_test(&app, receiver), &json!({"delivered": true}));
    }
    assert_result_contains(&send_test(&app, "untrusted"), "invalid peer certificate");
    assert_eq!(untrusted.last_path(), None);
}

#[test]
fn the_heartbeat_trusts_extra_authorities() {
    let fixture = Fixture::new(&[1]);
    let server = HttpsServer::start();
    let url = format!("{}/beat", server.url);
    let authority = server.certificate.path("ca.pem");
    let builder = fixture.builder().config("alerts.heartbeat_every = '1s'\n");
    let _app = builder.flags(&["--heartbeat", &url, "--extra-ca-file", &authority.to_string_lossy()]).start();
    eventually(|| server.last_path(), |path| path.as_deref() == Some("/beat"));
}

mod offline {
    use std::net::TcpListener;

    use super::*;
    use crate::support::cli::assert_refused;

    #[test]
    fn the_timeout_ends_an_attempt_that_gets_no_response() {
        let webhook = WebhookServer::start().with_statuses(&[WebhookServer::HANG]);
        let silent = TcpListener::bind("127.0.0.1:0").unwrap();
        let tables = format!(
            "{}timeout = '1s'\n[[receiver]]\nname = 'mail'\ntype = 'email'\nhost = '127.0.0.1'\nport = {}\n\
             from = 'lag@example.test'\nto = ['ana@example.test']\ntimeout = '1s'\n",
            receiver_toml("hook", "webhook", &webhook.url),
            silent.local_addr().unwrap().port()
        );
        let app = with_receivers(&tables).start();
        for receiver in ["hook", "mail"] {
            let delivery = send_test(&app, receiver);
            assert_eq!(delivery["delivered"], false);
            assert_result_contains(&delivery, "no response within 1s");
        }
    }

    #[test]
    fn a_timeout_past_the_limit_is_refused_with_its_line() {
        let table = receiver_toml("hook", "webhook", "http://127.0.0.1:1") + "timeout = '6m'\n";
        let builder = without_kafka().config(&table);
        assert_refused(builder.command(), 2, "line 5: receiver `hook`: `timeout` must be from 1s to 5m");
    }

    #[test]
    fn a_file_of_authorities_with_no_certificate_is_refused() {
        let builder = without_kafka().flags(&["--extra-ca-file", "extra.pem"]);
        std::fs::write(builder.path("extra.pem"), "not a certificate\n").unwrap();
        assert_refused(builder.command(), 2, "extra.pem has no certificate");
    }

    #[test]
    fn teams_gets_an_adaptive_card_whose_link_opens_a_page() {
        let teams = WebhookServer::start().with_statuses(&[202]);
        let builder = with_receivers(&receiver_toml("chat", "teams", &teams.url));
        let app = builder.flags(&["--public-url", "https://lag.example"]).start();
        assert_includes(&send_test(&app, "chat"), &json!({"delivered": true, "result": "HTTP 202 Accepted"}));

        let card = json!({"type": "AdaptiveCard", "actions": [{"url": "https://lag.example/alerts"}]});
        let attachment = json!({"contentType": "application/vnd.microsoft.card.adaptive", "content": card});
        assert_includes(&teams.await_accepted(1)[0], &json!({"type": "message", "attachments": [attachment]}));
        assert_eq!(app.get("/alerts", &[]).status, 200);
    }
}
