//! Records that real consumers skip: the event, its range and count, and who is told.

use serde_json::{Value, json};
use tidemark_testkit::{App, WebhookServer};

use crate::support::alerts::{NO_HEALTH_ALERTS, await_delivery};
use crate::support::changes::{apply, preview};
use crate::support::fixture::{Fixture, assert_includes};

fn start_app(fixture: &Fixture, webhook: &WebhookServer, flags: &[&str]) -> App {
    let builder = fixture.builder_without_stalls().config(NO_HEALTH_ALERTS).flags(&["--webhook", &webhook.url]);
    let app = builder.flags(flags).start();
    app.await_group(&fixture.name, &json!({"lag": 0}));
    app
}

fn await_skip(fixture: &Fixture, app: &App) -> Value {
    app.await_event(&[("group", &fixture.name)], &json!({"kind": "skip"}))
}

#[test]
fn a_consumer_that_restarts_at_the_end_after_its_group_was_deleted_has_skipped_records() {
    let (fixture, webhook) = (Fixture::new(&[100]), WebhookServer::start());
    let member = fixture.member_at(1, &[(0, 100)]);
    let app = start_app(&fixture, &webhook, &[]);
    drop(member);
    fixture.produce(0, 500);
    fixture.expect(&app, json!({"backlog": 500, "exact": true}));
    fixture.kafka.delete_group(&fixture.name);
    let _member = fixture.member_at(1, &[(0, 600)]);

    let range = json!({"partition": 0, "from": 100, "to": 600});
    let skip =
        json!({"cause": "commit_deleted", "certain": false, "records": {"min": 500, "max": 500}, "ranges": [range]});
    let event = await_skip(&fixture, &app);
    assert_includes(&event["skip"], &skip);
    assert!(event["message"].as_str().unwrap().contains("500 records skipped (offsets 100 to 599)"), "{event}");
    let is_warning = |body: &&Value| body["rule"] == "records-skipped" && body["severity"] == "warning";
    tidemark_testkit::eventually(|| webhook.accepted(), |bodies| bodies.iter().any(|body| is_warning(&body)));
}

#[test]
fn a_reset_that_falls_between_two_polls_is_found_in_the_offsets_topic() {
    for settings in [&[][..], &[("group.protocol", "consumer")]] {
        let (fixture, webhook) = (Fixture::new(&[100]), WebhookServer::start());
        let join = || {
            fixture.kafka.join_group_with(&fixture.name, "app", &[&fixture.name], settings, None).await_assignment(1)
        };
        let member = join();
        member.commit(&fixture.name, &[(0, 100)]);
        let app = start_app(&fixture, &webhook, &[]);
        app.await_group(
            &fixture.name,
            &json!({"partitions": [{"committed": 100}], "recent_commits": [{"offset": 100}]}),
        );
        let builder = app.kill();
        drop(member);
        fixture.produce(0, 500);
        fixture.commit(&[(0, 600)]);
        let _member = join();

        let app = builder.start();
        let skip = json!({"cause": "reset", "certain": true, "ranges": [{"from": 100, "to": 600}]});
        assert_includes(&await_skip(&fixture, &app)["skip"], &skip);
        assert_includes(&webhook.await_accepted(1)[0], &json!({"rule": "records-skipped", "state": "firing"}));
    }
}

#[test]
fn a_skip_through_tidemark_is_an_event_but_no_notification() {
    let (fixture, webhook) = (Fixture::new(&[100]), WebhookServer::start());
    let member = fixture.member_at(1, &[(0, 100)]);
    let app = start_app(&fixture, &webhook, &["--allow-changes"]);
    drop(member);
    fixture.produce(0, 500);
    fixture.expect(&app, json!({"lag": 500, "member_count": 0}));
    assert_eq!(apply(&app, &preview(&app, &fixture.name, json!({"action": "to_latest"}))).status, 200);
    assert_includes(&await_skip(&fixture, &app)["skip"], &json!({"cause": "reset"}));
    await_delivery(&app);
    assert_eq!(webhook.accepted(), Vec::<Value>::new());

    fixture.produce(0, 7);
    fixture.commit(&[(0, 607)]);
    let reason = webhook.await_accepted(1)[0]["reason"].to_string();
    assert!(reason.contains("(offsets 600 to 606)"), "a skip by someone else just afterwards is told: {reason}");
}

#[test]
fn a_transaction_marker_that_expires_is_no_lost_record() {
    let fixture = Fixture::new(&[0]);
    let producer = fixture.kafka.new_transactional_producer();
    producer.begin().produce(&fixture.name, 0, 5);
    producer.commit();
    let _member = fixture.member_at(1, &[(0, 5)]);
    let app = fixture.start_app();
    fixture.expect(&app, json!({"lag": 1, "backlog": 0}));
    fixture.kafka.delete_records(&fixture.name, 0, 6);
    let caught_up = json!({"status": "ok", "expired": 0, "partitions": [{"start": 6}]});
    fixture.expect_lasting(&app, caught_up.clone());
    fixture.expect_lasting(&fixture.start_app(), caught_up);
}
