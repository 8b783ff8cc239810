//! The routes that imitate Burrow's API.

use serde_json::json;
use tidemark_testkit::{eventually, includes};

use crate::support::cli::without_kafka;
use crate::support::fixture::{Fixture, assert_includes};

#[test]
fn routes_return_tidemarks_verdicts_in_burrows_format() {
    let fixture = Fixture::new(&[10, 10, 10]);
    let name = &fixture.name;
    let _member = fixture.member_at(3, &[(0, 10), (1, 4)]);
    let app = fixture.start_app();
    let get = |path: &str| {
        let response = app.get(&format!("/v3/{path}"), &[]);
        (response.status, response.json())
    };
    let commit = json!({"offset": 4, "lag": 6});
    let stalled = json!({"topic": name, "partition": 1, "owner": "/127.0.0.1", "client_id": "app-1", "status": "STALL", "start": commit, "end": commit, "current_lag": 6, "complete": 1});
    let status = json!({"cluster": "default", "group": name, "status": "ERR", "partitions": [stalled], "partition_count": 3, "maxlag": stalled, "totallag": 6});
    let url = format!("/v3/kafka/default/consumer/{name}/status");
    let envelope =
        json!({"error": false, "message": "consumer status returned", "status": status, "request": {"url": url}});
    eventually(|| app.get(&url, &[]).json(), |body| includes(body, &envelope));

    let uncommitted = json!({"status": "OK", "start": null, "end": null, "current_lag": 0, "complete": 0});
    assert_includes(
        &get(&format!("kafka/default/consumer/{name}/lag")).1["status"],
        &json!({"partitions": [{"status": "OK"}, stalled, uncommitted]}),
    );
    let slots = json!([{"current-lag": 0}, {"offsets": vec![commit; 10], "current-lag": 6}, {"offsets": vec![json!(null); 10], "client_id": "app-1"}]);
    for (path, code, expected) in [
        ("kafka".to_owned(), 200, json!({"message": "cluster list returned", "clusters": ["default"]})),
        (
            "kafka/default".to_owned(),
            200,
            json!({"module": {"class-name": "kafka", "servers": [fixture.kafka.address]}}),
        ),
        ("kafka/default/consumer".to_owned(), 200, json!({"consumers": [name]})),
        (format!("kafka/default/consumer/{name}"), 200, json!({"topics": {name: slots}})),
        (format!("kafka/default/topic/{name}"), 200, json!({"offsets": [10, 10, 10]})),
        (format!("kafka/default/topic/{name}/consumers"), 200, json!({"consumers": [name]})),
        ("config/storage".to_owned(), 200, json!({"coordinator": "storage", "modules": ["default"]})),
        ("admin/loglevel".to_owned(), 200, json!({"level": "info"})),
        ("kafka/other".to_owned(), 404, json!({"error": true, "message": "cluster module not found"})),
        ("kafka/other/topic".to_owned(), 404, json!({"error": true, "message": "cluster not found"})),
        ("kafka/default/topic/other".to_owned(), 404, json!({"message": "cluster or topic not found"})),
        ("kafka/default/consumer/other".to_owned(), 404, json!({"message": "cluster or consumer not found"})),
        (
            "kafka/default/consumer/other/lag".to_owned(),
            404,
            json!({"error": false, "status": {"status": "NOTFOUND", "maxlag": null}}),
        ),
        ("other".to_owned(), 404, json!({"error": true, "message": "invalid request type", "result": {}})),
    ] {
        let (status, body) = get(&path);
        assert!(status == code && includes(&body, &expected), "{path}: {status} {body:#}");
    }
    assert_eq!(["/burrow/admin", "/burrow/admin/ready"].map(|path| app.get(path, &[]).text), ["GOOD", "READY"]);
    assert_eq!(app.request("DELETE", &format!("/v3/kafka/default/consumer/{name}"), &[], "").status, 405);
}

mod offline {
    use super::*;

    #[test]
    fn an_unreachable_cluster_returns_503_and_is_not_ready() {
        let app = without_kafka().start();
        let response = app.get("/v3/kafka/default/consumer/any/status", &[]);
        assert_eq!((response.status, &response.json()["error"]), (503, &json!(true)));
        assert_eq!(app.get("/burrow/admin/ready", &[]).text, "STARTING");
    }
}
