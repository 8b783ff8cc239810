//! The HTTP API: special characters in names, bad requests, teams and the OpenAPI document.

use serde_json::json;
use tidemark_testkit::{NEWEST, eventually, shared_kafka};

use crate::support::fixture::{Fixture, app_builder, assert_includes, names};

#[test]
fn special_characters_in_a_name_are_safe_in_the_api_and_in_csv() {
    let fixture = Fixture::new(&[20]);
    let unusual_names =
        ["a/b", "a b", "..", "a#b", "a%2Fb", "a[1]", "группа", "=1+1", "a\"\r\nb,c", "x'; DROP TABLE frames;--"];
    (1..).zip(unusual_names).for_each(|(lag, group)| fixture.kafka.commit(group, &fixture.name, &[(0, 20 - lag)]));
    let app = app_builder(&fixture.kafka.address).flags(&["--include-topics", &format!("^{}$", fixture.name)]).start();
    for (lag, group) in (1..).zip(unusual_names) {
        app.await_group(group, &json!({"name": group, "lag": lag}));
        let export = app.get("/api/v1/history.csv", &[("group", group)]);
        let row = csv::Reader::from_reader(export.text.as_bytes()).records().next().unwrap().unwrap();
        assert_eq!((&row[1], &row[6]), (if group == "=1+1" { "'=1+1" } else { group }, &*lag.to_string()));
    }
}

#[test]
fn a_bad_request_gets_an_error_message_and_the_right_status() {
    let fixture = Fixture::new(&[1]);
    fixture.commit(&[(0, 1)]);
    let app = fixture.start_app();
    fixture.expect(&app, json!({"lag": 0}));
    for (request, status, message) in [
        ("group?name=nobody", 404, "cluster `default` has no group `nobody`"),
        ("group", 400, "missing field `name`"),
        ("groups?cluster=prod", 404, "there is no cluster `prod`; the clusters are default"),
        ("groups?status=sad", 400, "status: unknown variant `sad`"),
        ("groups?team=nobody", 404, "there is no team `nobody`"),
        ("groups?at=1", 404, "has no history as old as that moment"),
        ("groups?at=9223372036854775807", 400, "`at` is in the future"),
        ("groups?at=-9223372036854775808", 404, "has no history as old as that moment"),
        ("history?group=GROUP&from=yesterday", 400, "from: invalid digit"),
        ("history?group=GROUP&from=2&to=1", 400, "`from` is after `to`"),
        ("history?group=GROUP&points=0", 400, "`points` must be from 1 to 100000"),
        ("history?group=GROUP&partition=0", 400, "`partition` needs `topic`"),
        ("history?group=GROUP&topic=other", 404, "has no history of group"),
        ("nothing", 404, "there is no route /api/v1/nothing"),
    ] {
        let response = app.get(&format!("/api/v1/{}", request.replace("GROUP", &fixture.name)), &[]);
        assert_eq!(response.status, status, "{request}: {response:?}");
        assert!(response.json()["error"]["message"].as_str().unwrap().contains(message), "{request}: {response:?}");
    }
    let min = i64::MIN.to_string();
    let max = i64::MAX.to_string();
    for route in ["history", "history.csv", "heat-map", "events", "topic-history"] {
        let query = [("group", &*fixture.name), ("name", &fixture.name), ("from", &min), ("to", &max)];
        assert_eq!(app.get(&format!("/api/v1/{route}"), &query).status, 200, "{route}");
    }
}

#[test]
fn groups_can_be_listed_by_team_or_as_having_none() {
    let fixture = Fixture::new(&[1]);
    let billing = fixture.name_with_suffix("billing");
    fixture.kafka.commit_all(&[fixture.name.clone(), billing.clone()], &fixture.name, &[(0, 1)]);
    let app = fixture.builder().config("[[team]]\nname = 'payments'\ngroups = ['billing$']\ncontact = '#pay'").start();
    app.await_group(&billing, &json!({"team": "payments"}));
    assert_eq!(names(&app.api("groups", &[("team", "payments")])["groups"]), [&billing]);
    assert_eq!(names(&app.api("groups", &[("no_team", "true")])["groups"]), [&fixture.name]);
    let team = json!({"name": "payments", "contact": "#pay", "counts": [{"count": 1}]});
    assert_includes(&app.api("teams", &[]), &json!({"teams": [team]}));
}

#[test]
fn an_unresponsive_cluster_does_not_delay_another() {
    let fixture = Fixture::new(&[5]);
    fixture.commit(&[(0, 0)]);
    let unresponsive = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let app = fixture
        .builder()
        .config(&format!("[[cluster]]\nname = 'b'\nbrokers = '{}'", unresponsive.local_addr().unwrap()));
    let app = app.start();
    eventually(|| app.api("clusters", &[]), |response| response["clusters"][1]["last_poll"]["error"].is_string());
    assert_includes(&app.api("groups", &[]), &json!({"groups": [{"cluster": "default", "lag": 5}]}));
    assert_eq!(app.get("/api/v1/group", &[("name", &fixture.name)]).status, 400);
}

/// The document is a public contract. Review a difference, then accept it with `INSTA_UPDATE=always`.
#[test]
fn the_openapi_document() {
    let document = app_builder(&shared_kafka(NEWEST).address).start().get("/api/openapi.json", &[]).json();
    insta::assert_snapshot!(format!("{document:#}"));
}
