//! Every partition's figures equal those that `kafka-consumer-groups` prints.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tidemark_testkit::{NEWEST, OLDEST, PREVIOUS, ToolRow, eventually, shared_kafka};

use crate::support::fixture::Fixture;

const COLUMNS: [(&str, &str); 8] = [
    ("TOPIC", "/topic"),
    ("PARTITION", "/partition"),
    ("CURRENT-OFFSET", "/committed"),
    ("LOG-END-OFFSET", "/end"),
    ("LAG", "/lag"),
    ("CONSUMER-ID", "/owner/member_id"),
    ("HOST", "/owner/host"),
    ("CLIENT-ID", "/owner/client_id"),
];

type Row = (String, [Option<String>; 8]);

fn tool_row(row: &ToolRow) -> Row {
    (row["GROUP"].clone(), COLUMNS.map(|(column, _)| row.get(column).cloned()))
}

fn tidemark_rows(group: &Value) -> Vec<Row> {
    let cell = |partition: &Value, path| match partition.pointer(path)? {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        number => Some(number.to_string()),
    };
    let row = |partition| (group["name"].as_str().unwrap().to_owned(), COLUMNS.map(|(_, path)| cell(partition, path)));
    group["partitions"].as_array().into_iter().flatten().map(row).collect()
}

fn assert_figures_match_the_tool(version: &'static str) {
    let fixture = Fixture::on_cluster(shared_kafka(version), &[10, 0, 37, 5]);
    let kafka = &fixture.kafka;
    let topic = &fixture.name;
    let other = fixture.name_with_suffix("other");
    kafka.create_topic(&other, 1, &[]);
    kafka.produce(&other, 0, 8);
    let groups = ["live", "empty", "uncommitted", "modern"].map(|suffix| fixture.name_with_suffix(suffix));
    let [live, empty, uncommitted, modern] = &groups;

    kafka.commit(live, topic, &[(0, 4), (1, 0), (2, 37)]);
    kafka.commit(live, &other, &[(0, 1)]);
    let pair = ["app-1", "app-2"].map(|client| kafka.join_group(live, client, &[topic]));
    pair.iter().for_each(|member| member.await_partitions(2));
    kafka.commit(empty, topic, &[(2, 30), (3, 0)]);
    let _idle = kafka.join_group(uncommitted, "idle", &[topic]).await_assignment(4);
    let protocol = if version == NEWEST { "consumer" } else { "classic" };
    let member = kafka
        .join_group_with(modern, "new", &[topic, &other], &[("group.protocol", protocol)], None)
        .await_assignment(5);
    member.commit(topic, &[(0, 9), (3, 2)]);

    let printed: BTreeSet<_> =
        kafka.describe_groups(&groups.each_ref().map(String::as_str)).iter().map(tool_row).collect();
    assert_eq!(printed.len(), 5 + 2 + 4 + 5, "{printed:#?}");
    let app = fixture.start_app();
    let shown = || groups.iter().flat_map(|group| tidemark_rows(&app.group(group))).collect::<BTreeSet<_>>();
    eventually(|| app.cluster(), |cluster| cluster["as_of"].is_i64());
    assert_eq!(shown(), printed);
    app.await_group(live, &json!({"type": "classic", "state": "stable", "member_count": 2, "lag": 6}));
    app.await_group(empty, &json!({"state": "empty", "member_count": 0, "lag": 12}));
    app.await_group(modern, &json!({"type": protocol, "state": "stable", "lag": 4}));
}

#[test]
fn figures_match_on_the_newest_kafka() {
    assert_figures_match_the_tool(NEWEST);
}

#[test]
fn figures_match_on_kafka_3() {
    assert_figures_match_the_tool(PREVIOUS);
}

#[test]
fn figures_match_on_kafka_2() {
    assert_figures_match_the_tool(OLDEST);
}
