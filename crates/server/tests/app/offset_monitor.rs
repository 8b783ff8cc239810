//! Compatibility with KafkaOffsetMonitor's flags, routes and Graphite plugin, on Kafka 2.8 with ZooKeeper.

use std::io::Read;
use std::net::TcpListener;

use serde_json::{Value, json};
use tidemark_testkit::{
    App, AppBuilder, OLDEST, WebhookServer, ZooKeeper, eventually, free_port, shared_kafka, shared_zookeeper,
};

use crate::support::cli::{assert_refused, without_kafka};
use crate::support::fixture::{BINARY, Fixture, assert_includes};

/// Creates an old consumer with lags of 3 and 12, which owns the first partition, and a Storm spout with a lag of 6.
fn create_zookeeper_groups() -> (Fixture, ZooKeeper) {
    let fixture = Fixture::on_cluster(shared_kafka(OLDEST), &[10, 20]);
    let zookeeper = shared_zookeeper();
    let name = &fixture.name;
    zookeeper.write(&format!("/consumers/{name}/offsets/{name}/0"), "7");
    zookeeper.write(&format!("/consumers/{name}/offsets/{name}/1"), "8");
    zookeeper.write(&format!("/consumers/{name}/offsets/deleted-topic/0"), "1");
    zookeeper.write(&format!("/consumers/{name}/owners/{name}/0"), "billing_h1-0");
    zookeeper.write(&format!("/consumers/{name}/ids/billing_h1"), "{}");
    let state = json!({"topic": name, "partition": 0, "offset": 4, "topology": {"id": "a1", "name": "etl"}});
    zookeeper.write(&format!("/stormconsumers/{name}.spout/partition_0"), &state.to_string());
    (fixture, zookeeper)
}

fn get(app: &App, path: &str) -> Value {
    let response = app.get(path, &[]);
    assert_eq!(
        (response.status, response.headers["content-type"].to_str().unwrap()),
        (200, "application/json; charset=utf-8"),
        "{response:?}"
    );
    response.json()
}

#[test]
fn offset_monitors_command_line_and_routes_work_unchanged() {
    let (fixture, zookeeper) = create_zookeeper_groups();
    let port = free_port().to_string();
    let name = &fixture.name;
    let spout = fixture.name_with_suffix("spout");
    let kafka_group = fixture.name_with_suffix("new one");
    fixture.kafka.commit(&kafka_group, name, &[(0, 99)]);
    let flags = [
        "--zk",
        &zookeeper.address,
        "--port",
        &port,
        "--refresh",
        "1.seconds",
        "--retain",
        "2.days",
        "--offsetStorage",
        "ZooKeeper",
    ];
    let builder = AppBuilder::bare(BINARY).replace_flags(&flags);
    std::fs::write(builder.path("offsetapp.db"), "").unwrap();
    let app = builder.start();
    assert!(app.url.ends_with(&port) && app.builder.log().contains("tidemark import offsetapp.db --db tidemark.db"));
    let partitions = json!([{"lag": 3, "owner": {"client_id": "billing_h1-0"}}, {"lag": 12, "owner": null}]);
    fixture.expect(&app, json!({"type": "zookeeper", "lag": 15, "member_count": 1, "partitions": partitions}));
    app.await_group(&spout, &json!({"type": "storm", "lag": 6, "partitions": [{"owner": {"client_id": "etl"}}]}));
    app.await_group(&kafka_group, &json!({"type": "classic", "lag": 0}));

    let info = get(&app, &format!("/group/{name}/"));
    let offsets = json!([{"group": name, "topic": name, "partition": 0, "offset": 7, "logSize": 10, "owner": "billing_h1-0"}, {"logSize": 20}]);
    assert_includes(&info, &json!({"name": name, "brokers": [{"id": 1, "host": "127.0.0.1"}], "offsets": offsets}));
    assert!(info["offsets"][1].get("owner").is_none() && info["offsets"][0]["creation"].is_i64());
    let ahead = json!({"offsets": [{"offset": 99, "logSize": 99, "owner": "NA"}]});
    assert_includes(&get(&app, &format!("/group/{}", kafka_group.replace(' ', "%20"))), &ahead);
    assert_eq!(get(&app, "/group/nobody"), json!({"name": "nobody", "brokers": [], "offsets": []}));
    assert_eq!(get(&app, "/group/nobody/nothing"), json!({"group": "nobody", "topic": "nothing", "offsets": []}));
    assert!(get(&app, "/group").as_array().unwrap().contains(&json!(spout)));
    assert!(get(&app, "/topiclist").as_array().unwrap().contains(&json!(name)));
    assert_eq!(get(&app, &format!("/topicdetails/{name}"))["consumers"].as_array().unwrap().len(), 2);
    assert_eq!(get(&app, "/topicdetails/nothing"), json!({"consumers": [{"name": "Unable to find Active Consumers"}]}));
    assert_includes(
        &get(&app, &format!("/topic/{name}/consumer")),
        &json!({"consumers": {"active": [{}, {}], "inactive": [{"name": kafka_group}]}}),
    );
    let tree = json!({"name": name, "children": [{"name": name, "children": []}, {"name": spout, "children": []}]});
    assert!(get(&app, "/activetopics")["children"].as_array().unwrap().contains(&tree));
    assert_eq!(
        get(&app, "/clusterlist"),
        json!({"name": "KafkaCluster", "children": [{"name": fixture.kafka.address, "children": []}]})
    );

    zookeeper.write(&format!("/consumers/{name}/offsets/{name}/0"), "9");
    fixture.expect(&app, json!({"lag": 13}));
    let points = get(&app, &format!("/group/{name}/{name}"))["offsets"].as_array().unwrap().clone();
    assert_includes(
        &points[0],
        &json!({"partition": 0, "offset": 7, "logSize": 10, "owner": "billing_h1-0", "timestamp": points[1]["timestamp"]}),
    );
    assert_includes(&points[points.len() - 2], &json!({"partition": 0, "offset": 9}));
    let statuses = get(&app, "/consumergroup");
    let status = statuses.as_array().unwrap().iter().find(|status| status["consumerGroupName"] == **name).unwrap();
    assert_includes(
        status,
        &json!({"isActive": true, "status": "OK", "topicPartitions": [{"partitionId": 0, "currentLag": 1}, {"currentLag": 12}]}),
    );
}

#[test]
fn a_zookeeper_group_fires_alerts_stays_apart_from_kafkas_group_and_survives_a_bad_node() {
    let (fixture, zookeeper) = create_zookeeper_groups();
    let webhook = WebhookServer::start();
    let name = &fixture.name;
    let qualified = format!("{} (zookeeper)", fixture.name);
    fixture.commit(&[(0, 10)]);
    let app = fixture.builder().flags(&["--zk", &zookeeper.address, "--webhook", &webhook.url]).start();
    fixture.expect(&app, json!({"type": "classic", "lag": 0}));
    app.await_group(
        &qualified,
        &json!({"lag": 15, "status": "stalled", "partitions": [{"status": "stalled"}, {"status": "stopped"}]}),
    );
    assert_includes(
        &get(&app, &format!("/group/{name}")),
        &json!({"name": name, "offsets": [{"offset": 7}, {"offset": 8}]}),
    );
    eventually(|| webhook.accepted(), |notifications| notifications.iter().any(|body| body["group"] == qualified));

    zookeeper.write(&format!("/consumers/{name}/offsets/{name}/1"), "eight");
    let error = format!("in ZooKeeper, /consumers/{name}/offsets/{name}/1 holds no offset");
    app.await_group(&qualified, &json!({"stale": true, "status": "unknown", "error": error}));
    assert_eq!(app.get(&format!("/group/{name}"), &[]).status, 503);
    app.await_group(&fixture.name_with_suffix("spout"), &json!({"lag": 6, "stale": false}));

    zookeeper.delete(&format!("/stormconsumers/{name}.spout/partition_0"));
    app.await_group(&fixture.name_with_suffix("spout"), &json!({"error": {"code": "not_found"}}));
}

#[test]
fn an_unreachable_zookeeper_affects_only_its_own_groups() {
    let fixture = Fixture::new(&[5]);
    let closed_address = format!("127.0.0.1:{}", free_port());
    fixture.commit(&[(0, 3)]);
    let app = fixture.builder().flags(&["--zk", &closed_address]).start();
    fixture.expect(&app, json!({"lag": 2, "stale": false}));
    assert!(app.cluster()["notices"].to_string().contains(&format!("cannot read ZooKeeper at {closed_address}")));

    let zookeeper_only = AppBuilder::bare(BINARY).flags(&["--zk", &closed_address]).start();
    eventually(
        || zookeeper_only.cluster()["last_poll"]["error"].to_string(),
        |error| error.contains("cannot read ZooKeeper"),
    );
    assert_eq!(zookeeper_only.get("/group", &[]).status, 503);
}

#[test]
fn the_print_once_flags_print_offset_monitors_table() {
    let (fixture, zookeeper) = create_zookeeper_groups();
    let builder = AppBuilder::bare(BINARY);
    let name = &fixture.name;
    let print = |flags: &[&str]| builder.run(&[&["lag", "--zk", &zookeeper.address, "--group", name], flags].concat());
    let row = |cells: [&str; 7]| {
        format!(
            "{:15}\t{:40}\t{:3}\t{:15}\t{:15}\t{:15}\t{}\n",
            cells[0], cells[1], cells[2], cells[3], cells[4], cells[5], cells[6]
        )
    };
    let rows = [
        ["Group", "Topic", "Pid", "Offset", "logSize", "Lag", "Owner"],
        [name, name, "0", "7", "10", "3", "billing_h1-0"],
        [name, name, "1", "8", "20", "12", "none"],
    ];
    assert_eq!(
        print(&[]),
        (0, format!("\n{}\nBrokers\n1\t{}\n", rows.map(row).concat(), fixture.kafka.address), String::new())
    );
    fixture.produce(1, 2_000);
    let summed = format!("{name:15}\t{name:40}\t{:15}\t{:15}\t{:15}\n", "15", "2030", "2,015");
    assert_eq!(print(&["--sumPart", "true", "--onlyOffsets", "true", "--formatLagOutput", "true"]).1, summed);
    assert_eq!(print(&["--topics", "other"]), (0, String::new(), format!("no topics for group {name}\n")));
    assert_refused(
        without_kafka().flags(&["--retain", "1.5.hours"]).command(),
        2,
        "ambiguous, because KafkaOffsetMonitor read it as 15.hours",
    );
}

#[test]
fn graphite_gets_the_same_lines_as_from_offset_monitors_plugin() {
    let fixture = Fixture::new(&[5]);
    let graphite = TcpListener::bind("127.0.0.1:0").unwrap();
    fixture.kafka.commit(&fixture.name_with_suffix("a b"), &fixture.name, &[(0, 3)]);
    let arguments = format!(
        "graphiteHost=127.0.0.1,graphitePort={},graphiteReportPeriod=1,graphitePrefix=k.m",
        graphite.local_addr().unwrap().port()
    );
    let _app = fixture.builder().flags(&["--pluginsArgs", &arguments]).start();
    graphite.set_nonblocking(true).unwrap();
    let mut connection = eventually(|| graphite.accept(), Result::is_ok).unwrap().0;
    let mut sent = String::new();
    connection.set_nonblocking(false).and_then(|()| connection.read_to_string(&mut sent)).unwrap();
    let series = Vec::from_iter(sent.lines().map(|line| line.rsplit_once(' ').unwrap().0.to_owned()));
    assert_eq!(
        series,
        ["offset 3", "logSize 5", "lag 2"].map(|figure| format!("k.m.{0}.{0}_a-b.0.{figure}", fixture.name))
    );
}
