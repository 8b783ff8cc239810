//! The records of format 1, which every version must read. They are the JSON of types that also serve elsewhere.

use serde_json::json;
use tidemark_testkit::{App, Hook, eventually, free_port};

use crate::alerts::{ONLY_GROUPS, lagging, receiver};
use crate::changes::{apply, preview};
use crate::scene::assert_has;
use crate::sign_in::{PASSWORD, sign_in, token, with_account};

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/records-1.db");
const AGES: &str = "36500d";

fn settings(hook: &str, dead_end: &str) -> String {
    let rule = |name, lag| format!("[[rule]]\nname = '{name}'\nlag_above = {lag}\nclear_after = '1 polls'\n");
    let receivers = [receiver("hook", "webhook", hook), receiver("dead-end", "webhook", dead_end)].concat();
    format!("{ONLY_GROUPS}retain = '{AGES}'\n{receivers}{}{}", rule("some", 1), rule("much", 5))
}

fn nowhere() -> String {
    format!("http://127.0.0.1:{}", free_port())
}

fn as_admin(app: &App, route: &str) -> serde_json::Value {
    let cookie = sign_in(app, PASSWORD, "/", &[]).headers["set-cookie"].to_str().unwrap().to_owned();
    app.request("GET", &format!("/api/v1/{route}"), &[("cookie", cookie.split(';').next().unwrap())], "").json()
}

#[test]
fn the_records_of_format_1_are_all_read() {
    let setup = crate::command_line::offline().config(&settings(&nowhere(), &nowhere()));
    std::fs::copy(FIXTURE, setup.path("tidemark.db")).unwrap();
    let app = setup.start();
    assert_has(&as_admin(&app, "people"), &json!({"accounts": [{"name": "oncall"}], "tokens": [{"name": "ci"}]}));
    let alerts = json!({"firing": [{"rule": "some"}], "past": [{"rule": "much"}]});
    assert_has(&as_admin(&app, "alerts"), &alerts);
    let audit = as_admin(&app, "audit");
    assert!(audit["entries"].as_array().unwrap().iter().any(|entry| entry["plan"].is_object()), "{audit:#}");
    assert_has(&as_admin(&app, "clusters"), &json!({"clusters": [{"notices": []}]}));
    assert!(!app.setup.log().contains("damaged"), "{}", app.setup.log());
}

#[test]
#[ignore = "writes the fixture"]
fn write_the_fixture() {
    let (scene, hook) = (lagging(), Hook::start());
    let app = scene.setup().config(&settings(&hook.url, &nowhere())).flags(&["--allow-changes"]).start();
    app.await_api("alerts", &[], &json!({"firing": [{}, {}]}));
    eventually(|| hook.taken().len(), |taken| *taken > 0);
    assert_eq!(apply(&app, &preview(&app, &scene.name, json!({"action": "shift_by", "offset": 7}))).status, 200);
    app.await_api("alerts", &[], &json!({"firing": [{}]}));
    assert_eq!(app.post("silences", &json!({"group": "other", "duration_ms": 600_000, "comment": "why"})).status, 200);
    app.watch_polls(3, 0, || ());
    let setup = with_account(app.kill());
    token(&setup, "ci", &["--role", "viewer"]);
    std::fs::remove_file(FIXTURE).ok();
    assert_eq!(setup.run(&["backup", FIXTURE]).0, 0);
}
