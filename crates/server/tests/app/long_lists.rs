//! Lists that are longer than one page or one chart.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tidemark_testkit::{App, eventually};

use crate::support::alerts::{LAG_RULE, NO_HEALTH_ALERTS};
use crate::support::changes::apply;
use crate::support::fixture::{Fixture, names};

/// Follows `next_cursor` to the end, and returns the group of each row.
fn groups_on_all_pages(app: &App, route: &str, list: &str, filter: &[(&str, &str)]) -> Vec<String> {
    let mut groups = Vec::new();
    let mut cursor: Option<String> = None;
    loop {
        let query =
            filter.iter().copied().chain([("limit", "7")]).chain(cursor.as_deref().map(|cursor| ("cursor", cursor)));
        let page = app.api(route, &Vec::from_iter(query));
        groups.extend(page[list].as_array().unwrap().iter().map(|row| row["group"].as_str().unwrap().to_owned()));
        cursor = page["next_cursor"].as_str().map(str::to_owned);
        if cursor.is_none() {
            groups.sort();
            return groups;
        }
    }
}

#[test]
fn paging_gives_every_row_once_although_many_share_a_millisecond() {
    let fixture = Fixture::new(&[500]);
    let groups = Vec::from_iter((10..40).map(|number| fixture.name_with_suffix(&number.to_string())));
    fixture.kafka.commit_all(&groups, &fixture.name, &[(0, 0)]);
    let settings = format!("{NO_HEALTH_ALERTS}{LAG_RULE}fire_after = '1 polls'\nclear_after = '1 polls'");
    let app = fixture.builder_without_stalls().config(&settings).flags(&["--allow-changes"]).start();
    app.await_api("alerts", &[], &json!({"firing_total": 30}));
    let preview = app.post("changes/preview", &json!({"groups": groups, "action": "delete_group"})).json();
    assert_eq!(apply(&app, &preview).status, 200);

    assert_eq!(groups_on_all_pages(&app, "audit", "entries", &[]), groups);
    eventually(|| groups_on_all_pages(&app, "alerts", "past", &[]), |found| *found == groups);
    eventually(
        || groups_on_all_pages(&app, "events", "events", &[("kind", "group_deleted")]),
        |found| *found == groups,
    );
    let events = app.api("events", &[("kind", "group_deleted")]);
    let times = BTreeSet::from_iter(events["events"].as_array().unwrap().iter().map(|event| event["at"].as_i64()));
    assert!(times.len() < 30, "no two events share a time, so this test shows nothing");
    assert_eq!(app.get("/api/v1/events", &[("cursor", "x")]).status, 400);
}

#[test]
fn a_topics_chart_keeps_the_reader_that_is_furthest_behind() {
    let fixture = Fixture::new(&[50]);
    let groups = Vec::from_iter((100..205).map(|number| fixture.name_with_suffix(&number.to_string())));
    fixture.kafka.commit_all(&groups, &fixture.name, &[(0, 49)]);
    fixture.kafka.commit(&groups[104], &fixture.name, &[(0, 0)]);
    let app = fixture.builder_without_stalls().start();
    app.await_group(&groups[104], &json!({"lag": 50}));
    let chart: Value = app.api("topic-history", &[("name", &fixture.name)]);
    assert_eq!((names(&chart["groups"]).contains(&&*groups[104]), &chart["left_out"]), (true, &json!(5)));
}
