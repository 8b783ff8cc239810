//! Every version must read the stored records of format 1. They are the JSON of types that also have other uses.

use serde_json::json;
use tidemark_testkit::{App, WebhookServer, eventually, free_port};

use crate::support::alerts::{NO_HEALTH_ALERTS, receiver_toml};
use crate::support::auth::{PASSWORD, add_token, sign_in, with_account};
use crate::support::changes::{apply, preview};
use crate::support::cli::without_kafka;
use crate::support::fixture::{Fixture, assert_includes};

const FORMAT_1_DATABASE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/records-1.db");
const RETAIN_100_YEARS: &str = "36500d";

fn settings(webhook: &str, unreachable_url: &str) -> String {
    let rule = |name, lag| format!("[[rule]]\nname = '{name}'\nlag_above = {lag}\nclear_after = '1 polls'\n");
    let receivers =
        [receiver_toml("hook", "webhook", webhook), receiver_toml("dead-end", "webhook", unreachable_url)].concat();
    format!("{NO_HEALTH_ALERTS}retain = '{RETAIN_100_YEARS}'\n{receivers}{}{}", rule("some", 1), rule("much", 5))
}

fn closed_url() -> String {
    format!("http://127.0.0.1:{}", free_port())
}

fn get_as_admin(app: &App, route: &str) -> serde_json::Value {
    let cookie = sign_in(app, PASSWORD, "/", &[]).headers["set-cookie"].to_str().unwrap().to_owned();
    app.request("GET", &format!("/api/v1/{route}"), &[("cookie", cookie.split(';').next().unwrap())], "").json()
}

#[test]
#[ignore = "writes the fixture"]
fn write_the_fixture() {
    let fixture = Fixture::with_lag(10);
    let webhook = WebhookServer::start();
    let app = fixture.builder().config(&settings(&webhook.url, &closed_url())).flags(&["--allow-changes"]).start();
    app.await_api("alerts", &[], &json!({"firing": [{}, {}]}));
    eventually(|| webhook.accepted().len(), |count| *count > 0);
    assert_eq!(apply(&app, &preview(&app, &fixture.name, json!({"action": "shift_by", "offset": 7}))).status, 200);
    app.await_api("alerts", &[], &json!({"firing": [{}]}));
    assert_eq!(app.post("silences", &json!({"group": "other", "duration_ms": 600_000, "comment": "why"})).status, 200);
    app.watch_polls(3, 0, || ());
    let builder = with_account(app.kill());
    add_token(&builder, "ci", &["--role", "viewer"]);
    std::fs::remove_file(FORMAT_1_DATABASE).ok();
    assert_eq!(builder.run(&["backup", FORMAT_1_DATABASE]).0, 0);
}

mod offline {
    use super::*;

    #[test]
    fn all_records_of_format_1_are_read() {
        let builder = without_kafka().config(&settings(&closed_url(), &closed_url()));
        std::fs::copy(FORMAT_1_DATABASE, builder.path("tidemark.db")).unwrap();
        let app = builder.start();
        assert_includes(
            &get_as_admin(&app, "people"),
            &json!({"accounts": [{"name": "oncall"}], "tokens": [{"name": "ci"}]}),
        );
        let mut alerts = get_as_admin(&app, "alerts");
        // No receiver of this test answers, so `receiver-failing` may fire too.
        alerts["firing"].as_array_mut().unwrap().retain(|alert| alert["rule"] != "receiver-failing");
        assert_includes(&alerts, &json!({"firing": [{"rule": "some"}], "past": [{"rule": "much"}]}));
        let audit = get_as_admin(&app, "audit");
        assert!(audit["entries"].as_array().unwrap().iter().any(|entry| entry["plan"].is_object()), "{audit:#}");
        assert_includes(&get_as_admin(&app, "clusters"), &json!({"clusters": [{"notices": []}]}));
        assert!(!app.builder.log().contains("damaged"), "{}", app.builder.log());
    }
}
