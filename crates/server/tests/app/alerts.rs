//! Alerts from a real consumer to real receivers.

use serde_json::{Value, json};
use tidemark_testkit::{Alertmanager, App, AppBuilder, Hook, MailServer, eventually, free_port};

use crate::scene::{Scene, assert_has, now, tidemark};

/// On a busy machine polls can be late, and the alert about that is not what a test waits for.
pub const ONLY_GROUPS: &str = "alerts.health_receivers = []\n";
pub const LAG_RULE: &str = "[[rule]]\nname = 'lag'\nlag_above = 5\n";

pub fn receiver(name: &str, kind: &str, url: &str) -> String {
    format!("[[receiver]]\nname = '{name}'\ntype = '{kind}'\nurl = '{url}'\n")
}

fn email(setup: AppBuilder, server: &MailServer, encryption: &str) -> (AppBuilder, String) {
    std::fs::write(setup.path("password"), format!("{}\n", MailServer::PASSWORD)).unwrap();
    let table = format!(
        "[[receiver]]\nname = 'mail'\ntype = 'email'\nhost = '127.0.0.1'\nport = {}\ntls = '{encryption}'\nusername = 'tidemark'\n\
         password = {{ file = 'password' }}\nfrom = 'Tidemark <lag@example.test>'\nto = ['oncall@example.test']\n",
        server.port
    );
    (setup.variable("SSL_CERT_FILE", &server.certificate.path("ca.pem").to_string_lossy()), table)
}

/// Until every message is sent, and that is saved.
pub fn settle(app: &App) {
    let is_empty = |receiver: &Value| receiver["undelivered"] == 0;
    eventually(|| app.api("alerts", &[]), |alerts| alerts["receivers"].as_array().unwrap().iter().all(is_empty));
    app.watch_polls(5, now() + 1_000, || ());
}

pub fn lagging() -> Scene {
    let scene = Scene::new(&[10]);
    scene.commit(&[(0, 0)]);
    scene
}

#[test]
fn every_kind_of_receiver_gets_one_firing_and_one_resolution_across_a_crash() {
    let scene = Scene::new(&[10]);
    let consumer =
        || scene.kafka.member_with(&scene.name, "app", &[&scene.name], &[], Some(Box::new(|_| (1_000.0, None))));
    let (hook, slack, pagerduty) = (Hook::start(), Hook::start(), Hook::start().answering(&[202]));
    let (alertmanager, mail) = (Alertmanager::start(), MailServer::start("starttls"));
    let (setup, mail_table) = email(scene.setup(), &mail, "starttls");
    let tables = [
        ONLY_GROUPS.to_owned(),
        "[[team]]\nname = 'payments'\ngroups = ['.']\nrunbook = 'https://wiki.example/pay'\n".to_owned(),
        receiver("slack", "slack", &slack.url),
        receiver("am", "alertmanager", &alertmanager.url),
        receiver("pd", "pagerduty", &pagerduty.url) + "routing_key = { env = 'ROUTING_KEY' }\n",
        mail_table,
    ];
    let setup = setup.config(&tables.concat()).variable("ROUTING_KEY", "k3y");
    let member = consumer().holding(1);
    let app = setup.flags(&["--webhook", &hook.url, "--public-url", "https://lag.example"]).start();
    scene.expect(&app, json!({"lag": 0, "member_count": 1}));

    drop(member);
    scene.produce(0, 15);
    let fired = hook.await_taken(1).remove(0);
    alertmanager.hook.await_taken(1);
    settle(&app);
    let app = app.kill().start();
    scene.expect_lasting(&app, json!({"status": "stopped"}));
    let _member = consumer();
    hook.await_taken(2);
    alertmanager.hook.await_taken(2);
    settle(&app);

    let (id, link) = (
        &fired["id"],
        format!("https://lag.example/consumer-group?cluster=default&name={}&at={}", scene.name, fired["fired_at"]),
    );
    let firing = json!({"state": "firing", "group": scene.name, "status": "stopped", "lag": 15, "member_count": 0, "link": link});
    assert_has(
        &hook.taken().into(),
        &json!([firing, {"state": "resolved", "id": id, "lag": 0, "resolution": "recovered"}]),
    );
    let trigger =
        json!({"event_action": "trigger", "dedup_key": id, "routing_key": "k3y", "payload": {"severity": "error"}});
    assert_has(&pagerduty.taken().into(), &json!([trigger, {"event_action": "resolve", "dedup_key": id}]));
    let labels = json!({"group": scene.name, "team": "payments"});
    assert_has(
        &alertmanager.hook.taken().into(),
        &json!([{"status": "firing", "commonLabels": labels}, {"status": "resolved"}]),
    );
    let texts = Vec::from_iter(slack.taken().iter().map(|body| body["text"].as_str().unwrap().to_owned()));
    for part in ["[firing, error]", "has no owner", "lag 15", "https://wiki.example/pay", &link.replace('&', "&amp;")] {
        assert!(texts[0].contains(part), "{part} is not in {texts:?}");
    }
    assert!(texts.len() == 2 && texts[1].starts_with("[resolved]"), "{texts:?}");
    let mails = mail.mails();
    assert!(
        mails.len() == 2 && mails[0].contains("Subject: [firing, error]") && mails[1].contains("Subject: [resolved]"),
        "{mails:?}"
    );

    let past = app.api("alerts", &[("group", &scene.name)])["past"].take();
    assert_has(&past, &json!([{"id": id}]));
    assert_eq!(app.api("backtest", &[])["alerts"], past);
    let printed =
        app.setup.subcommand(&["backtest", "--config", "settings.toml", "--output", "json"]).output().unwrap();
    let timing = json!([{"id": id, "fired_at": past[0]["fired_at"], "resolved_at": past[0]["resolved_at"]}]);
    assert_has(&serde_json::from_slice(&printed.stdout).unwrap(), &json!({"alerts": timing}));
}

#[test]
fn an_odd_name_stays_text_in_every_message() {
    let scene = Scene::new(&[10]);
    let name = scene.named("\"<!channel>\"\r\nBcc: thief@example.test\n{{ 7 * 7 }}");
    scene.kafka.commit(&name, &scene.name, &[(0, 0)]);
    let ([hook, shaped, slack, pagerduty], mail) = ([(); 4].map(|()| Hook::start()), MailServer::start("tls"));
    let (setup, mail_table) = email(scene.setup(), &mail, "tls");
    let tables = [
        format!("{ONLY_GROUPS}{LAG_RULE}{mail_table}"),
        receiver("plain", "webhook", &hook.url),
        receiver("shaped", "webhook", &shaped.url)
            + "template = '{\"title\": {{ state ~ \" \" ~ group }}, \"lag\": {{ lag }}}'\n",
        receiver("slack", "slack", &slack.url),
        receiver("pd", "pagerduty", &pagerduty.url) + "routing_key = 'k'\n",
    ];
    let app = setup.config(&tables.concat()).start();

    assert_eq!(hook.await_taken(1)[0]["group"], name);
    assert_eq!(shaped.await_taken(1)[0], json!({"title": format!("firing {name}"), "lag": 10}));
    let text = slack.await_taken(1)[0]["text"].as_str().unwrap().to_owned();
    assert!(text.contains("\"&lt;!channel&gt;\"\\r\\nBcc") && !text.contains('<'), "{text}");
    assert!(pagerduty.await_taken(1)[0]["payload"]["summary"].as_str().unwrap().contains("\\r\\nBcc"));
    let mail = eventually(|| mail.mails(), |mails| !mails.is_empty()).remove(0);
    assert!(mail.contains("Subject: [firing") && !mail.split("\r\n\r\n").next().unwrap().contains("\nBcc"), "{mail}");
    assert!(!app.setup.log().contains("\nBcc"));
}

#[test]
fn a_failing_receiver_is_retried_and_shown_and_delays_no_other() {
    let scene = lagging();
    let [flaky, hung, refusing, sound] =
        [&[500, 500, 200][..], &[Hook::HANG], &[400], &[200]].map(|answers| Hook::start().answering(answers));
    let hooks = [("hung", &hung), ("flaky", &flaky), ("refusing", &refusing), ("sound", &sound)];
    let tables = hooks.map(|(name, hook)| receiver(name, "webhook", &hook.url)).concat();
    let app = scene.setup().config(&format!("{ONLY_GROUPS}{LAG_RULE}{tables}")).start();

    let failed = json!({"delivered": false, "result": "HTTP 500 Internal Server Error"});
    let receivers = json!([
        {"undelivered": 1},
        {"undelivered": 0, "deliveries": [{"delivered": true}, failed, failed]},
        {"undelivered": 0, "deliveries": [{"result": "HTTP 400 Bad Request; it is not sent again"}]},
        {"undelivered": 0, "deliveries": [{"result": "HTTP 200 OK"}]},
    ]);
    app.await_api("alerts", &[], &json!({"receivers": receivers}));
    assert_eq!([flaky.taken().len(), sound.taken().len(), refusing.refused()], [1, 1, 1]);

    let test = |receiver| app.post("receivers/test", &json!({"receiver": receiver}));
    assert_has(&test("sound").json(), &json!({"delivered": true, "result": "HTTP 200 OK"}));
    assert_has(&test("refusing").json(), &json!({"delivered": false}));
    assert_eq!(test("nobody").status, 404);
}

#[test]
fn messages_that_were_not_delivered_survive_a_crash_in_order() {
    let (scene, hook) = (lagging(), Hook::start().answering(&[503]));
    let app = scene.setup().config(&format!("{ONLY_GROUPS}{LAG_RULE}")).flags(&["--webhook", &hook.url]).start();
    eventually(|| hook.refused(), |refused| *refused > 0);
    scene.commit(&[(0, 10)]);
    app.await_api("alerts", &[], &json!({"receivers": [{"undelivered": 2}]}));
    app.watch_polls(5, 0, || ());
    let (setup, hook) = (app.kill(), hook.answering(&[200]));
    settle(&setup.start());
    assert_has(&hook.taken().into(), &json!([{"state": "firing"}, {"state": "resolved"}]));
}

#[test]
fn a_silence_survives_a_crash_and_its_end_lets_the_page_through() {
    let (scene, hook) = (Scene::new(&[10]), Hook::start());
    scene.commit(&[(0, 10)]);
    let app = scene.setup().config(&format!("{ONLY_GROUPS}{LAG_RULE}")).flags(&["--webhook", &hook.url]).start();
    for (order, status) in [
        (json!({"comment": "all", "duration_ms": 1}), 400),
        (json!({"group": "a", "comment": " ", "duration_ms": 1}), 400),
        (json!({"group": "a", "comment": "for ever", "duration_ms": i64::MAX}), 400),
        (json!({"rule": "lag", "grup": "a", "comment": "misspelt", "duration_ms": 1}), 400),
        (json!({"rule": "lga", "comment": "misspelt", "duration_ms": 1}), 404),
    ] {
        assert_eq!(app.post("silences", &order).status, status, "{order}");
    }
    let silence =
        app.post("silences", &json!({"group": scene.name, "comment": "deploy", "duration_ms": 3_600_000})).json();
    let app = app.kill().start();
    scene.produce(0, 10);
    app.await_api("alerts", &[("group", &scene.name)], &json!({"firing": [{"silenced": true}], "silences": [silence]}));
    settle(&app);
    assert_eq!(hook.taken().len(), 0);
    assert_eq!(app.post("silences/expire", &json!({"id": silence["id"]})).status, 200);
    assert_has(&hook.await_taken(1).into(), &json!([{"state": "firing"}]));
}

#[test]
fn deleting_a_group_closes_its_alert_and_a_watched_one_is_missed() {
    let (scene, hook) = (lagging(), Hook::start());
    let healthy = scene.named("healthy");
    scene.kafka.commit(&healthy, &scene.name, &[(0, 10)]);
    let _app = scene
        .setup()
        .config(&format!("{ONLY_GROUPS}{LAG_RULE}topics = ['.']"))
        .flags(&["--webhook", &hook.url])
        .start();
    hook.await_taken(1);
    scene.kafka.delete_group(&scene.name);
    hook.await_taken(2);
    scene.kafka.delete_group(&healthy);
    let told = json!([{"topic": scene.name}, {"resolution": "deleted"}, {"rule": "group-vanished", "group": healthy}]);
    assert_has(&hook.await_taken(3).into(), &told);
}

#[test]
fn a_teams_groups_that_fail_together_make_one_digest() {
    let (scene, hook) = (Scene::new(&[20_000]), Hook::start());
    scene.kafka.commit_all(
        &Vec::from_iter((0..12).map(|number| scene.named(&number.to_string()))),
        &scene.name,
        &[(0, 0)],
    );
    let app = scene
        .setup()
        .config(&format!("{ONLY_GROUPS}[[team]]\nname = 'data'\ngroups = ['.']"))
        .flags(&["--webhook", &hook.url])
        .start();
    hook.await_taken(1);
    settle(&app);
    assert_has(
        &hook.taken().into(),
        &json!([{"state": "firing", "summary": "[firing, error] 12 alerts of team data"}]),
    );
}

#[test]
fn a_cluster_that_cannot_be_read_is_an_alert_and_stops_the_heartbeat() {
    let (scene, hook, [beating, silent]) = (lagging(), Hook::start(), [(); 2].map(|()| Hook::start()));
    let every = "alerts.heartbeat_every = '250ms'";
    let _seeing = scene.setup().config(every).flags(&["--heartbeat", &beating.url]).start();
    let blind = tidemark(&format!("127.0.0.1:{}", free_port())).config(every);
    let _blind = blind.flags(&["--webhook", &hook.url, "--heartbeat", &silent.url]).start();
    let told = hook.await_taken(1).remove(0);
    assert_has(&told, &json!({"rule": "cluster-stale", "severity": "critical", "group": null}));
    assert!(told["reason"].as_str().unwrap().contains("cannot reach Kafka"), "{told}");
    beating.await_taken(3);
    assert_eq!(silent.taken().len(), 0);
}

#[test]
fn a_store_that_fails_is_an_alert_and_stops_no_page() {
    let (scene, hook) = (Scene::new(&[10]), Hook::start());
    scene.commit(&[(0, 10)]);
    let app = scene.setup().config(LAG_RULE).flags(&["--webhook", &hook.url]).start();
    scene.expect(&app, json!({"lag": 0}));
    let refuse = |table| {
        format!("CREATE TRIGGER full_{table} BEFORE INSERT ON {table} BEGIN SELECT RAISE(FAIL, 'disk is full'); END;")
    };
    app.meddle(&(refuse("frames") + &refuse("records")));
    scene.produce(0, 10);
    let was_told = |state: &str, rule: &str| {
        eventually(|| hook.taken(), |told| told.iter().any(|body| body["state"] == state && body["rule"] == rule));
    };
    was_told("firing", "store-failing");
    was_told("firing", "lag");
    app.meddle("DROP TRIGGER full_frames; DROP TRIGGER full_records");
    was_told("resolved", "store-failing");
}
