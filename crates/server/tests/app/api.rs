//! The HTTP surface: odd names, bad requests and the OpenAPI document.

use serde_json::json;
use tidemark_testkit::{NEWEST, eventually, shared};

use crate::scene::{Scene, assert_has, names, tidemark};

#[test]
fn a_name_is_data_in_the_api_and_in_csv() {
    let scene = Scene::new(&[20]);
    let odd = ["a/b", "a b", "..", "a#b", "a%2Fb", "a[1]", "группа", "=1+1", "a\"\r\nb,c", "x'; DROP TABLE frames;--"];
    (1..).zip(odd).for_each(|(lag, group)| scene.kafka.commit(group, &scene.name, &[(0, 20 - lag)]));
    let app = tidemark(&scene.kafka.address).flags(&["--include-topics", &format!("^{}$", scene.name)]).start();
    for (lag, group) in (1..).zip(odd) {
        app.await_group(group, &json!({"name": group, "lag": lag}));
        let export = app.get("/api/v1/history.csv", &[("group", group)]);
        let row = csv::Reader::from_reader(export.text.as_bytes()).records().next().unwrap().unwrap();
        assert_eq!((&row[1], &row[6]), (if group == "=1+1" { "'=1+1" } else { group }, &*lag.to_string()));
    }
}

#[test]
fn a_bad_request_gets_a_sentence_and_a_fitting_status() {
    let scene = Scene::new(&[1]);
    scene.commit(&[(0, 1)]);
    let app = scene.watch();
    scene.expect(&app, json!({"lag": 0}));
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
        let reply = app.get(&format!("/api/v1/{}", request.replace("GROUP", &scene.name)), &[]);
        assert_eq!(reply.status, status, "{request}: {reply:?}");
        assert!(reply.json()["error"]["message"].as_str().unwrap().contains(message), "{request}: {reply:?}");
    }
    let (least, most) = (i64::MIN.to_string(), i64::MAX.to_string());
    for route in ["history", "history.csv", "heat-map", "events", "topic-history"] {
        let query = [("group", &*scene.name), ("name", &scene.name), ("from", &least), ("to", &most)];
        assert_eq!(app.get(&format!("/api/v1/{route}"), &query).status, 200, "{route}");
    }
}

#[test]
fn teams_claim_groups_and_the_rest_can_be_listed() {
    let scene = Scene::new(&[1]);
    let billing = scene.named("billing");
    scene.kafka.commit_all(&[scene.name.clone(), billing.clone()], &scene.name, &[(0, 1)]);
    let app = scene.setup().config("[[team]]\nname = 'payments'\ngroups = ['billing$']\ncontact = '#pay'").start();
    app.await_group(&billing, &json!({"team": "payments"}));
    assert_eq!(names(&app.api("groups", &[("team", "payments")])["groups"]), [&billing]);
    assert_eq!(names(&app.api("groups", &[("no_team", "true")])["groups"]), [&scene.name]);
    let team = json!({"name": "payments", "contact": "#pay", "counts": [{"count": 1}]});
    assert_has(&app.api("teams", &[]), &json!({"teams": [team]}));
}

#[test]
fn one_dead_cluster_does_not_hold_up_another() {
    let scene = Scene::new(&[5]);
    scene.commit(&[(0, 0)]);
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let app = scene.setup().config(&format!("[[cluster]]\nname = 'b'\nbrokers = '{}'", silent.local_addr().unwrap()));
    let app = app.start();
    eventually(|| app.api("clusters", &[]), |answer| answer["clusters"][1]["last_poll"]["error"].is_string());
    assert_has(&app.api("groups", &[]), &json!({"groups": [{"cluster": "default", "lag": 5}]}));
    assert_eq!(app.get("/api/v1/group", &[("name", &scene.name)]).status, 400);
}

/// A change here is a change to a promise: review the difference, then accept it with `INSTA_UPDATE=always`.
#[test]
fn the_openapi_document() {
    let document = tidemark(&shared(NEWEST).address).start().get("/api/openapi.json", &[]).json();
    insta::assert_snapshot!(format!("{document:#}"));
}
