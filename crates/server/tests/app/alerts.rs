//! Alerts about real consumers, and their notifications to each kind of receiver.

use serde_json::{Value, json};
use tidemark_testkit::{Alertmanager, AppBuilder, MailServer, WebhookServer, eventually, free_port};

use crate::support::alerts::{LAG_RULE, NO_HEALTH_ALERTS, await_delivery, receiver_toml};
use crate::support::fixture::{Fixture, app_builder, assert_includes};

fn add_email_receiver(builder: AppBuilder, server: &MailServer, encryption: &str) -> (AppBuilder, String) {
    std::fs::write(builder.path("password"), format!("{}\n", MailServer::PASSWORD)).unwrap();
    let table = format!(
        "[[receiver]]\nname = 'mail'\ntype = 'email'\nhost = '127.0.0.1'\nport = {}\ntls = '{encryption}'\nusername = 'tidemark'\n\
         password = {{ file = 'password' }}\nfrom = 'Tidemark <lag@example.test>'\nto = ['oncall@example.test']\n",
        server.port
    );
    (builder.env("SSL_CERT_FILE", &server.certificate.path("ca.pem").to_string_lossy()), table)
}

#[test]
fn every_kind_of_receiver_gets_one_firing_and_one_resolution_across_a_crash() {
    let fixture = Fixture::new(&[10]);
    let consumer = || {
        fixture.kafka.join_group_with(&fixture.name, "app", &[&fixture.name], &[], Some(Box::new(|_| (1_000.0, None))))
    };
    let webhook = WebhookServer::start();
    let slack = WebhookServer::start();
    let pagerduty = WebhookServer::start().with_statuses(&[202]);
    let alertmanager = Alertmanager::start();
    let mail = MailServer::start("starttls");
    let (builder, mail_table) = add_email_receiver(fixture.builder(), &mail, "starttls");
    let tables = [
        NO_HEALTH_ALERTS.to_owned(),
        "[[team]]\nname = 'payments'\ngroups = ['.']\nrunbook = 'https://wiki.example/pay'\n".to_owned(),
        receiver_toml("slack", "slack", &slack.url),
        receiver_toml("am", "alertmanager", &alertmanager.url),
        receiver_toml("pd", "pagerduty", &pagerduty.url) + "routing_key = { env = 'ROUTING_KEY' }\n",
        mail_table,
    ];
    let builder = builder.config(&tables.concat()).env("ROUTING_KEY", "k3y");
    let member = consumer().await_assignment(1);
    let app = builder.flags(&["--webhook", &webhook.url, "--public-url", "https://lag.example"]).start();
    fixture.expect(&app, json!({"lag": 0, "member_count": 1}));

    drop(member);
    fixture.produce(0, 15);
    let fired = webhook.await_accepted(1).remove(0);
    alertmanager.webhook.await_accepted(1);
    await_delivery(&app);
    let app = app.kill().start();
    fixture.expect_lasting(&app, json!({"status": "stopped"}));
    let _member = consumer();
    webhook.await_accepted(2);
    alertmanager.webhook.await_accepted(2);
    await_delivery(&app);

    let id = &fired["id"];
    let link =
        format!("https://lag.example/consumer-group?cluster=default&name={}&at={}", fixture.name, fired["fired_at"]);
    let firing = json!({"state": "firing", "group": fixture.name, "status": "stopped", "lag": 15, "member_count": 0, "link": link});
    assert_includes(
        &webhook.accepted().into(),
        &json!([firing, {"state": "resolved", "id": id, "lag": 0, "resolution": "recovered"}]),
    );
    let trigger =
        json!({"event_action": "trigger", "dedup_key": id, "routing_key": "k3y", "payload": {"severity": "error"}});
    assert_includes(&pagerduty.accepted().into(), &json!([trigger, {"event_action": "resolve", "dedup_key": id}]));
    let labels = json!({"group": fixture.name, "team": "payments"});
    assert_includes(
        &alertmanager.webhook.accepted().into(),
        &json!([{"status": "firing", "commonLabels": labels}, {"status": "resolved"}]),
    );
    let texts = Vec::from_iter(slack.accepted().iter().map(|body| body["text"].as_str().unwrap().to_owned()));
    for part in ["[firing, error]", "has no owner", "lag 15", "https://wiki.example/pay", &link.replace('&', "&amp;")] {
        assert!(texts[0].contains(part), "{part} is not in {texts:?}");
    }
    assert!(texts.len() == 2 && texts[1].starts_with("[resolved]"), "{texts:?}");
    let mails = mail.mails();
    assert!(
        mails.len() == 2 && mails[0].contains("Subject: [firing, error]") && mails[1].contains("Subject: [resolved]"),
        "{mails:?}"
    );

    let mut past = app.api("alerts", &[("group", &fixture.name)])["past"].take();
    assert_includes(&past, &json!([{"id": id}]));
    assert_eq!(past[0]["notified"].as_array().unwrap().len(), 5);
    // A backtest does not know who was told, and takes the restart for a time in which the cluster could not be read.
    let group_alerts = |backtest: Value| {
        Value::from_iter(
            backtest["alerts"].as_array().unwrap().iter().filter(|alert| alert["group"].is_string()).cloned(),
        )
    };
    past[0]["notified"] = Value::Null;
    assert_eq!(group_alerts(app.api("backtest", &[])), past);
    let printed =
        app.builder.subcommand(&["backtest", "--config", "settings.toml", "--output", "json"]).output().unwrap();
    let timing = json!([{"id": id, "fired_at": past[0]["fired_at"], "resolved_at": past[0]["resolved_at"]}]);
    assert_includes(&group_alerts(serde_json::from_slice(&printed.stdout).unwrap()), &timing);
}

#[test]
fn special_characters_in_a_group_name_are_escaped_for_every_receiver() {
    let fixture = Fixture::new(&[10]);
    let name = fixture.name_with_suffix("\"<!channel>\"\r\nBcc: thief@example.test\n{{ 7 * 7 }}");
    fixture.kafka.commit(&name, &fixture.name, &[(0, 0)]);
    let [webhook, templated, slack, pagerduty] = [(); 4].map(|()| WebhookServer::start());
    let mail = MailServer::start("tls");
    let (builder, mail_table) = add_email_receiver(fixture.builder_without_stalls(), &mail, "tls");
    let tables = [
        format!("{NO_HEALTH_ALERTS}{LAG_RULE}{mail_table}"),
        receiver_toml("plain", "webhook", &webhook.url),
        receiver_toml("shaped", "webhook", &templated.url)
            + "template = '{\"title\": {{ state ~ \" \" ~ group }}, \"lag\": {{ lag }}}'\n",
        receiver_toml("slack", "slack", &slack.url),
        receiver_toml("pd", "pagerduty", &pagerduty.url) + "routing_key = 'k'\n",
    ];
    let app = builder.config(&tables.concat()).start();

    assert_eq!(webhook.await_accepted(1)[0]["group"], name);
    assert_eq!(templated.await_accepted(1)[0], json!({"title": format!("firing {name}"), "lag": 10}));
    let text = slack.await_accepted(1)[0]["text"].as_str().unwrap().to_owned();
    assert!(text.contains("\"&lt;!channel&gt;\"\\r\\nBcc") && !text.contains('<'), "{text}");
    assert!(pagerduty.await_accepted(1)[0]["payload"]["summary"].as_str().unwrap().contains("\\r\\nBcc"));
    let mail = eventually(|| mail.mails(), |mails| !mails.is_empty()).remove(0);
    assert!(mail.contains("Subject: [firing") && !mail.split("\r\n\r\n").next().unwrap().contains("\nBcc"), "{mail}");
    assert!(!app.builder.log().contains("\nBcc"));
}

#[test]
fn a_failing_receiver_is_retried_and_shown_and_delays_no_other() {
    let fixture = Fixture::with_lag(10);
    let [flaky, hung, refusing, healthy] = [&[500, 500, 200][..], &[WebhookServer::HANG], &[400], &[200]]
        .map(|statuses| WebhookServer::start().with_statuses(statuses));
    let webhooks = [("hung", &hung), ("flaky", &flaky), ("refusing", &refusing), ("sound", &healthy)];
    let tables = webhooks.map(|(name, webhook)| receiver_toml(name, "webhook", &webhook.url)).concat();
    let app = fixture.builder_without_stalls().config(&format!("{NO_HEALTH_ALERTS}{LAG_RULE}{tables}")).start();

    let failed = json!({"delivered": false, "result": "HTTP 500 Internal Server Error"});
    let receivers = json!([
        {"undelivered": 1},
        {"undelivered": 0, "deliveries": [{"delivered": true}, failed, failed]},
        {"undelivered": 1, "failing": true, "deliveries": [{"result": "HTTP 400 Bad Request"}]},
        {"undelivered": 0, "deliveries": [{"result": "HTTP 200 OK"}]},
    ]);
    app.await_api("alerts", &[], &json!({"receivers": receivers}));
    assert_eq!([flaky.accepted().len(), healthy.accepted().len(), refusing.rejected_count()], [1, 1, 1]);

    let test = |receiver| app.post("receivers/test", &json!({"receiver": receiver}));
    assert_includes(&test("sound").json(), &json!({"delivered": true, "result": "HTTP 200 OK"}));
    assert_includes(&test("refusing").json(), &json!({"delivered": false}));
    assert_eq!(test("nobody").status, 404);
}

#[test]
fn undelivered_notifications_survive_a_crash() {
    let fixture = Fixture::with_lag(10);
    let webhook = WebhookServer::start();
    let mut builder = fixture
        .builder_without_stalls()
        .config(&format!("{NO_HEALTH_ALERTS}{LAG_RULE}"))
        .flags(&["--webhook", &webhook.url]);
    for (count, commit) in [(1, 0), (2, 10)] {
        webhook.set_statuses(&[503]);
        let rejected_before = webhook.rejected_count();
        let app = builder.start();
        fixture.commit(&[(0, commit)]);
        eventually(|| webhook.rejected_count(), |rejected| *rejected > rejected_before);
        let crashed = app.kill();
        webhook.set_statuses(&[200]);
        let app = crashed.start();
        webhook.await_accepted(count);
        await_delivery(&app);
        builder = app.kill();
    }
    assert_includes(&webhook.accepted().into(), &json!([{"state": "firing"}, {"state": "resolved"}]));
}

#[test]
fn a_silence_survives_a_crash_and_the_notification_is_sent_when_it_expires() {
    let fixture = Fixture::new(&[10]);
    let webhook = WebhookServer::start();
    fixture.commit(&[(0, 10)]);
    let app = fixture
        .builder_without_stalls()
        .config(&format!("{NO_HEALTH_ALERTS}{LAG_RULE}"))
        .flags(&["--webhook", &webhook.url])
        .start();
    for (request, status) in [
        (json!({"comment": "all", "duration_ms": 1}), 400),
        (json!({"group": "a", "comment": " ", "duration_ms": 1}), 400),
        (json!({"group": "a", "comment": "for ever", "duration_ms": i64::MAX}), 400),
        (json!({"rule": "lag", "grup": "a", "comment": "misspelt", "duration_ms": 1}), 400),
        (json!({"rule": "lga", "comment": "misspelt", "duration_ms": 1}), 404),
    ] {
        assert_eq!(app.post("silences", &request).status, status, "{request}");
    }
    let silence =
        app.post("silences", &json!({"group": fixture.name, "comment": "deploy", "duration_ms": 3_600_000})).json();
    let app = app.kill().start();
    fixture.produce(0, 10);
    app.await_api(
        "alerts",
        &[("group", &fixture.name)],
        &json!({"firing": [{"silenced": true}], "silences": [{"id": silence["id"], "comment": "deploy", "expires_at": silence["expires_at"]}]}),
    );
    await_delivery(&app);
    assert_eq!(webhook.accepted().len(), 0);
    assert_eq!(app.post("silences/expire", &json!({"id": silence["id"]})).status, 200);
    assert_includes(&webhook.await_accepted(1).into(), &json!([{"state": "firing"}]));
}

#[test]
fn deleting_a_group_resolves_its_alert_and_deleting_a_healthy_one_fires_group_vanished() {
    let fixture = Fixture::with_lag(10);
    let webhook = WebhookServer::start();
    let healthy = fixture.name_with_suffix("healthy");
    fixture.kafka.commit(&healthy, &fixture.name, &[(0, 10)]);
    let _app = fixture
        .builder_without_stalls()
        .config(&format!("{NO_HEALTH_ALERTS}{LAG_RULE}topics = ['.']"))
        .flags(&["--webhook", &webhook.url])
        .start();
    webhook.await_accepted(1);
    fixture.kafka.delete_group(&fixture.name);
    webhook.await_accepted(2);
    fixture.kafka.delete_group(&healthy);
    let notifications =
        json!([{"topic": fixture.name}, {"resolution": "deleted"}, {"rule": "group-vanished", "group": healthy}]);
    assert_includes(&webhook.await_accepted(3).into(), &notifications);
}

#[test]
fn a_teams_groups_that_fail_together_make_one_digest() {
    let fixture = Fixture::new(&[20_000]);
    let webhook = WebhookServer::start();
    fixture.kafka.commit_all(
        &Vec::from_iter((0..12).map(|number| fixture.name_with_suffix(&number.to_string()))),
        &fixture.name,
        &[(0, 0)],
    );
    let app = fixture
        .builder_without_stalls()
        .config(&format!("{NO_HEALTH_ALERTS}[[team]]\nname = 'data'\ngroups = ['.']"))
        .flags(&["--webhook", &webhook.url])
        .start();
    webhook.await_accepted(1);
    await_delivery(&app);
    assert_includes(
        &webhook.accepted().into(),
        &json!([{"state": "firing", "summary": "[firing, error] 12 alerts of team data"}]),
    );
}

#[test]
fn an_unreachable_cluster_fires_an_alert_and_stops_the_heartbeat() {
    let fixture = Fixture::with_lag(10);
    let webhook = WebhookServer::start();
    let [healthy_heartbeat, stopped_heartbeat] = [(); 2].map(|()| WebhookServer::start());
    let settings = "alerts.heartbeat_every = '250ms'";
    let _connected_app = fixture.builder().config(settings).flags(&["--heartbeat", &healthy_heartbeat.url]).start();
    let disconnected = app_builder(&format!("127.0.0.1:{}", free_port())).config(settings);
    let _disconnected_app =
        disconnected.flags(&["--webhook", &webhook.url, "--heartbeat", &stopped_heartbeat.url]).start();
    let notification = webhook.await_accepted(1).remove(0);
    assert_includes(&notification, &json!({"rule": "cluster-stale", "severity": "critical", "group": null}));
    assert!(notification["reason"].as_str().unwrap().contains("cannot reach Kafka"), "{notification}");
    healthy_heartbeat.await_accepted(3);
    assert_eq!(stopped_heartbeat.accepted().len(), 0);
}

#[test]
fn a_failing_store_fires_an_alert_and_blocks_no_notification() {
    let fixture = Fixture::new(&[10]);
    let webhook = WebhookServer::start();
    fixture.commit(&[(0, 10)]);
    let app = fixture.builder_without_stalls().config(LAG_RULE).flags(&["--webhook", &webhook.url]).start();
    fixture.expect(&app, json!({"lag": 0}));
    let fail_inserts = |table| {
        format!("CREATE TRIGGER full_{table} BEFORE INSERT ON {table} BEGIN SELECT RAISE(FAIL, 'disk is full'); END;")
    };
    app.modify_database(&(fail_inserts("frames") + &fail_inserts("records")));
    fixture.produce(0, 10);
    let await_notification = |state: &str, rule: &str| {
        eventually(
            || webhook.accepted(),
            |notifications| notifications.iter().any(|body| body["state"] == state && body["rule"] == rule),
        );
    };
    await_notification("firing", "store-failing");
    await_notification("firing", "lag");
    app.modify_database("DROP TRIGGER full_frames; DROP TRIGGER full_records");
    await_notification("resolved", "store-failing");
}
