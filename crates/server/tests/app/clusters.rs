//! Clusters with unusual protocol support, several clusters at once, and addresses that change cluster.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI16, Ordering};

use serde_json::json;
use tidemark_testkit::{
    AppBuilder, Cluster, NetworkCondition, PREVIOUS, Proxy, WebhookServer, eventually, shared_kafka,
};

use crate::support::fixture::{BINARY, Fixture, assert_includes, now_ms};
use crate::support::secured_cluster::{
    SECURED, assert_check, await_poll_error, connect_through, current_figures, lagging_fixture,
};

const LIST_OFFSETS: i16 = 2;
const LIST_GROUPS: i16 = 16;
const API_VERSIONS: i16 = 18;

/// Calls `change` with each API key and its version range (minimum, maximum) in an ApiVersions v3 response.
fn edit_api_versions(response: &mut [u8], change: impl Fn(i16, &mut [u8])) {
    let count = usize::from(response[6]) - 1;
    let first = 7;
    response[first..]
        .chunks_exact_mut(7)
        .take(count)
        .for_each(|entry| change(i16::from_be_bytes([entry[0], entry[1]]), &mut entry[2..6]));
}

#[test]
fn api_versions_are_negotiated_and_an_unsupported_range_is_reported() {
    let fixture = lagging_fixture();
    let proxy = SECURED.cluster.listener(1, "NEWER");
    let lowest = Arc::new(AtomicI16::new(1));
    let offered = lowest.clone();
    proxy.intercept(move |key, message, is_response| {
        let versions = [offered.load(Ordering::Relaxed), 11].map(i16::to_be_bytes).concat();
        if key == API_VERSIONS && is_response {
            edit_api_versions(message, |key, range| {
                if key == LIST_OFFSETS {
                    range.copy_from_slice(&versions);
                }
            });
        }
    });
    let app = connect_through("NEWER", &fixture, "").start();
    fixture.expect(&app, current_figures());
    lowest.store(9, Ordering::Relaxed);
    await_poll_error(&app.kill().start(), "the broker speaks versions 9 to 11 of ListOffsets, and Tidemark 0 to 7");
}

#[test]
fn a_group_stays_current_on_a_basic_service_that_stops_listing_it() {
    let fixture = lagging_fixture();
    let proxy = SECURED.cluster.listener(1, "BASIC");
    let has_stopped = Arc::new(AtomicBool::new(false));
    let hides_groups = has_stopped.clone();
    proxy.intercept(move |key, message, is_response| match key {
        API_VERSIONS if is_response => edit_api_versions(message, |key, range| {
            if key > API_VERSIONS {
                range.fill(0x70);
            }
        }),
        LIST_GROUPS if is_response && hides_groups.load(Ordering::Relaxed) => drop(message.splice(6.., [0; 4])),
        _ => {}
    });
    let app = connect_through("BASIC", &fixture, "").start();
    fixture.expect(&app, current_figures());
    has_stopped.store(true, Ordering::Relaxed);
    app.watch_polls(2, 0, || {});
    fixture.produce(0, 5);
    fixture.expect(&app, json!({"lag": 8, "stale": false}));
}

#[test]
fn a_failed_group_listing_deletes_no_group_and_resolves_no_alert() {
    let fixture = lagging_fixture();
    let proxy = SECURED.cluster.listener(1, "UNLISTED");
    let webhook = WebhookServer::start();
    let fails = Arc::new(AtomicBool::new(false));
    let failing = fails.clone();
    proxy.intercept(move |key, message, is_response| {
        const LOADING: [u8; 6] = [0, 14, 0, 0, 0, 0];
        if key == LIST_GROUPS && is_response && failing.load(Ordering::Relaxed) {
            message.splice(4.., LOADING);
        }
    });
    let _member = fixture.member_at(1, &[]);
    let app =
        connect_through("UNLISTED", &fixture, "").flags(&["--stall-after", "1s", "--webhook", &webhook.url]).start();
    let about_group = || Vec::from_iter(webhook.accepted().into_iter().filter(|body| body["group"] == fixture.name));
    let notified = eventually(about_group, |bodies| bodies.iter().any(|body| body["status"] == "stalled"));
    for is_failing in [true, false] {
        fails.store(is_failing, Ordering::Relaxed);
        app.watch_polls(6, 0, || assert_eq!(app.group(&fixture.name)["lag"], 3));
    }
    assert_eq!(about_group(), notified);
    assert!(notified.iter().all(|body| body["state"] == "firing"), "{notified:?}");
    assert!(!app.api("events", &[]).to_string().contains("deleted"));
}

#[test]
fn an_unreachable_advertised_listener_is_reported_with_both_addresses() {
    let fixture = lagging_fixture();
    let bootstrap = SECURED.cluster.listener(1, Cluster::MISADVERTISED).address();
    let builder = connect_through(Cluster::MISADVERTISED, &fixture, "");
    let diagnosis = format!("the cluster answers at {bootstrap}, but broker 1 is advertised at 127.0.0.1:");
    assert_check(&builder, 1, &["FAILED listeners", &diagnosis, "advertised.listeners"]);
    let app = builder.start();
    eventually(|| app.get("/", &[]).text, |page| page.contains(&diagnosis));
}

#[test]
fn each_cluster_has_its_own_security_refresh_and_filters_and_a_dead_one_delays_none() {
    let open = Fixture::new(&[5]);
    let secured = lagging_fixture();
    let black_hole = Proxy::start(SECURED.cluster.listener(1, "TLS").port);
    open.commit(&[(0, 0)]);
    black_hole.set_condition(NetworkCondition::BlackHole);
    let settings = format!(
        "cluster = [{{ name = 'tls', command_config = 'tls.properties', refresh = '300ms', include_groups = ['^{0}$'], include_topics = [] }}, {{ name = 'dead', brokers = '{1}' }}]",
        secured.name,
        black_hole.address()
    );
    let builder = open.builder().config(&settings);
    let address = SECURED.cluster.listener(1, "TLS").address();
    let authority = SECURED.certificate.path("ca.pem");
    std::fs::write(
        builder.path("tls.properties"),
        format!("bootstrap.servers=SSL://{address}\nsecurity.protocol=SSL\nssl.ca.location={}", authority.display()),
    )
    .unwrap();
    let app = builder.start();
    app.await_api(
        "groups",
        &[("sort", "lag")],
        &json!({"groups": [{"cluster": "default", "lag": 5}, {"cluster": "tls", "lag": 3}]}),
    );
    let clusters = eventually(
        || app.api("clusters", &[])["clusters"].take(),
        |clusters| clusters[2]["counts"]["failures"].as_u64() > Some(0),
    );
    assert_includes(&clusters, &json!([{"refresh_ms": 200}, {"refresh_ms": 300}, {"stale": true}]));
    assert!(clusters[0]["counts"]["polls"].as_u64() > clusters[2]["counts"]["polls"].as_u64());
}

#[test]
fn history_is_not_mixed_when_a_name_points_to_another_cluster() {
    let first = Fixture::new(&[10]);
    let second = Fixture { kafka: shared_kafka(PREVIOUS), name: first.name.clone() };
    second.kafka.create_topic(&second.name, 1, &[]);
    [&first, &second].into_iter().for_each(|fixture| fixture.commit(&[(0, 0)]));
    let app = first.start_app();
    first.expect(&app, json!({"lag": 10}));
    eventually(|| app.cluster(), |cluster| cluster["saved"] == true);

    let app = app.kill().flags(&["--brokers", &second.kafka.address]).start();
    await_poll_error(&app, "now leads to another cluster, whose id is ");
    first.expect(&app, json!({"lag": 10, "stale": true}));
    let history = app.api("history", &[("group", &first.name), ("to", &now_ms().to_string())]);
    let points = history["points"].as_array().unwrap();
    assert!(!points.is_empty(), "{history}");
    assert!(points.iter().all(|point| point["lag"] == 10), "{history}");
    let error = app.cluster()["last_poll"]["error"].to_string();
    let id = error.split("whose id is ").nth(1).unwrap().split(' ').next().unwrap();
    first.expect(&app.kill().flags(&["--cluster-id", id]).start(), json!({"lag": 0, "stale": false}));
}

#[test]
fn a_changed_bootstrap_address_is_followed_to_another_cluster_and_back() {
    let fixture = Fixture::new(&[10]);
    let builder = AppBuilder::bare(BINARY);
    fixture.commit(&[(0, 7)]);
    let file = builder.path("client.properties");
    let point_at = |address: &str| std::fs::write(&file, format!("bootstrap.servers={address}")).unwrap();
    point_at(&fixture.kafka.address);
    let app = builder
        .flags(&["--command-config", "client.properties", "--refresh", "200ms", "--include-groups", &fixture.name])
        .start();
    fixture.expect(&app, current_figures());
    point_at(&shared_kafka(PREVIOUS).address);
    await_poll_error(&app, "now leads to another cluster");
    point_at(&fixture.kafka.address);
    fixture.expect(&app, current_figures());
}

#[cfg(target_os = "linux")]
#[test]
fn short_lived_groups_dropped_connections_and_abandoned_scrapes_leak_nothing() {
    let fixture = lagging_fixture();
    let proxy = SECURED.cluster.listener(1, "CHURN");
    let app = connect_through("CHURN", &fixture, "").flags(&["--refresh", "100ms", "--retain", "8s"]).start();
    fixture.expect(&app, json!({"lag": 3, "exact": true}));
    let baseline = crate::support::resource_usage::ResourceUsage::read(&app);
    for round in 0..10 {
        let groups = Vec::from_iter((0..50).map(|number| fixture.name_with_suffix(&format!("{round}-{number}"))));
        fixture.kafka.commit_all(&groups, &fixture.name, &[(0, 1)]);
        app.await_api("groups", &[("limit", "1")], &json!({"total": 51}));
        app.watch_polls(10, 0, || drop(app.open_stream("/metrics/kafka-exporter", &[])));
        proxy.drop_connections();
        groups.iter().for_each(|group| fixture.kafka.delete_group(group));
    }
    app.await_api("groups", &[], &json!({"groups": [current_figures()]}));
    baseline.await_baseline(&app);
}
