//! Clusters that are unusual, several at once, or not the one that they were.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI16, Ordering};

use serde_json::json;
use tidemark_testkit::{AppBuilder, Cluster, Hook, PREVIOUS, Proxy, Weather, eventually, shared};

use crate::scene::{BINARY, Scene, assert_has, now};
use crate::secured::{SECURED, assert_check, await_failure, current, lagging, through};

const LIST_OFFSETS: i16 = 2;
const LIST_GROUPS: i16 = 16;
const API_VERSIONS: i16 = 18;

/// Calls `change` with the key and the two versions of each request in an ApiVersions answer of version 3.
fn offer(answer: &mut [u8], change: impl Fn(i16, &mut [u8])) {
    let (count, first) = (usize::from(answer[6]) - 1, 7);
    answer[first..]
        .chunks_exact_mut(7)
        .take(count)
        .for_each(|entry| change(i16::from_be_bytes([entry[0], entry[1]]), &mut entry[2..6]));
}

#[test]
fn versions_are_negotiated_and_a_lack_of_one_is_named() {
    let (scene, proxy, lowest) = (lagging(), SECURED.cluster.listener(1, "NEWER"), Arc::new(AtomicI16::new(1)));
    let offered = lowest.clone();
    proxy.edit(move |key, message, is_answer| {
        let versions = [offered.load(Ordering::Relaxed), 11].map(i16::to_be_bytes).concat();
        if key == API_VERSIONS && is_answer {
            offer(message, |key, range| {
                if key == LIST_OFFSETS {
                    range.copy_from_slice(&versions);
                }
            });
        }
    });
    let app = through("NEWER", &scene, "").start();
    scene.expect(&app, current());
    lowest.store(9, Ordering::Relaxed);
    await_failure(&app.kill().start(), "the broker speaks versions 9 to 11 of ListOffsets, and Tidemark 0 to 7");
}

#[test]
fn a_service_with_only_the_basic_requests_lists_a_group_only_while_it_runs() {
    let (scene, proxy, has_stopped) =
        (lagging(), SECURED.cluster.listener(1, "BASIC"), Arc::new(AtomicBool::new(false)));
    let hides = has_stopped.clone();
    proxy.edit(move |key, message, is_answer| match key {
        API_VERSIONS if is_answer => offer(message, |key, range| {
            if key > API_VERSIONS {
                range.fill(0x70);
            }
        }),
        LIST_GROUPS if is_answer && hides.load(Ordering::Relaxed) => drop(message.splice(6.., [0; 4])),
        _ => {}
    });
    let app = through("BASIC", &scene, "").start();
    scene.expect(&app, current());
    has_stopped.store(true, Ordering::Relaxed);
    app.watch_polls(2, 0, || {});
    scene.produce(0, 5);
    scene.expect(&app, json!({"lag": 8, "stale": false}));
}

#[test]
fn a_listing_that_fails_deletes_no_group_and_resolves_no_alert() {
    let (scene, proxy, hook, fails) =
        (lagging(), SECURED.cluster.listener(1, "UNLISTED"), Hook::start(), Arc::new(AtomicBool::new(false)));
    let failing = fails.clone();
    proxy.edit(move |key, message, is_answer| {
        const LOADING: [u8; 6] = [0, 14, 0, 0, 0, 0];
        if key == LIST_GROUPS && is_answer && failing.load(Ordering::Relaxed) {
            message.splice(4.., LOADING);
        }
    });
    let _member = scene.member_at(1, &[]);
    let app = through("UNLISTED", &scene, "").flags(&["--stall-after", "1s", "--webhook", &hook.url]).start();
    let told = || {
        Vec::from_iter(
            hook.taken().into_iter().filter(|body| body["group"] == scene.name).map(|body| body["state"].clone()),
        )
    };
    eventually(told, |told| !told.is_empty());
    for is_failing in [true, false] {
        fails.store(is_failing, Ordering::Relaxed);
        app.watch_polls(6, 0, || assert_eq!(app.group(&scene.name)["lag"], 3));
    }
    assert_eq!(told(), ["firing"]);
    assert!(!app.api("events", &[]).to_string().contains("deleted"));
}

#[test]
fn a_broker_that_advertises_a_closed_port_is_named_with_both_addresses() {
    let (scene, given) = (lagging(), SECURED.cluster.listener(1, Cluster::MISADVERTISED).address());
    let setup = through(Cluster::MISADVERTISED, &scene, "");
    let diagnosis = format!("the cluster answers at {given}, but broker 1 is advertised at 127.0.0.1:");
    assert_check(&setup, 1, &["FAILED listeners", &diagnosis, "advertised.listeners"]);
    let app = setup.start();
    eventually(|| app.get("/", &[]).text, |page| page.contains(&diagnosis));
}

#[test]
fn each_cluster_has_its_own_security_pace_and_filters_and_a_dead_one_holds_up_none() {
    let (open, secured, silent) = (Scene::new(&[5]), lagging(), Proxy::to(SECURED.cluster.listener(1, "TLS").port));
    open.commit(&[(0, 0)]);
    silent.set(Weather::BlackHole);
    let settings = format!(
        "cluster = [{{ name = 'tls', command_config = 'tls.properties', refresh = '300ms', include_groups = ['^{0}$'], include_topics = [] }}, {{ name = 'dead', brokers = '{1}' }}]",
        secured.name,
        silent.address()
    );
    let setup = open.setup().config(&settings);
    let (address, authority) = (SECURED.cluster.listener(1, "TLS").address(), SECURED.certificate.path("ca.pem"));
    std::fs::write(
        setup.path("tls.properties"),
        format!("bootstrap.servers=SSL://{address}\nsecurity.protocol=SSL\nssl.ca.location={}", authority.display()),
    )
    .unwrap();
    let app = setup.start();
    app.await_api(
        "groups",
        &[("sort", "lag")],
        &json!({"groups": [{"cluster": "default", "lag": 5}, {"cluster": "tls", "lag": 3}]}),
    );
    let clusters = eventually(
        || app.api("clusters", &[])["clusters"].take(),
        |clusters| clusters[2]["counts"]["failures"].as_u64() > Some(0),
    );
    assert_has(&clusters, &json!([{"refresh_ms": 200}, {"refresh_ms": 300}, {"stale": true}]));
    assert!(clusters[0]["counts"]["polls"].as_u64() > clusters[2]["counts"]["polls"].as_u64());
}

#[test]
fn a_name_that_comes_to_mean_another_cluster_mixes_no_histories() {
    let first = Scene::new(&[10]);
    let second = Scene { kafka: shared(PREVIOUS), name: first.name.clone() };
    second.kafka.create_topic(&second.name, 1, &[]);
    [&first, &second].into_iter().for_each(|scene| scene.commit(&[(0, 0)]));
    let app = first.watch();
    first.expect(&app, json!({"lag": 10}));
    eventually(|| app.cluster(), |cluster| cluster["saved"] == true);

    let app = app.kill().flags(&["--brokers", &second.kafka.address]).start();
    await_failure(&app, "now leads to another cluster, whose id is ");
    first.expect(&app, json!({"lag": 10, "stale": true}));
    assert!(
        app.api("history", &[("group", &first.name), ("to", &now().to_string())])["points"]
            .as_array()
            .unwrap()
            .iter()
            .all(|point| point["lag"] == 10)
    );
    let error = app.cluster()["last_poll"]["error"].to_string();
    let id = error.split("whose id is ").nth(1).unwrap().split(' ').next().unwrap();
    first.expect(&app.kill().flags(&["--cluster-id", id]).start(), json!({"lag": 0, "stale": false}));
}

#[test]
fn a_changed_address_is_followed_away_from_the_cluster_and_back() {
    let (scene, setup) = (Scene::new(&[10]), AppBuilder::bare(BINARY));
    scene.commit(&[(0, 7)]);
    let file = setup.path("client.properties");
    let point_at = |address: &str| std::fs::write(&file, format!("bootstrap.servers={address}")).unwrap();
    point_at(&scene.kafka.address);
    let app = setup
        .flags(&["--command-config", "client.properties", "--refresh", "200ms", "--include-groups", &scene.name])
        .start();
    scene.expect(&app, current());
    point_at(&shared(PREVIOUS).address);
    await_failure(&app, "now leads to another cluster");
    point_at(&scene.kafka.address);
    scene.expect(&app, current());
}

#[cfg(target_os = "linux")]
#[test]
fn passing_groups_broken_connections_and_abandoned_scrapes_leave_nothing_behind() {
    let (scene, proxy) = (lagging(), SECURED.cluster.listener(1, "CHURN"));
    let app = through("CHURN", &scene, "").flags(&["--refresh", "100ms", "--retain", "8s"]).start();
    scene.expect(&app, json!({"lag": 3, "exact": true}));
    let at_first = crate::footprint::Footprint::of(&app);
    for round in 0..10 {
        let groups = Vec::from_iter((0..50).map(|number| scene.named(&format!("{round}-{number}"))));
        scene.kafka.commit_all(&groups, &scene.name, &[(0, 1)]);
        app.await_api("groups", &[("limit", "1")], &json!({"total": 51}));
        app.watch_polls(10, 0, || drop(app.open_stream("/metrics/kafka-exporter", &[])));
        proxy.drop_connections();
        groups.iter().for_each(|group| scene.kafka.delete_group(group));
    }
    app.await_api("groups", &[], &json!({"groups": [current()]}));
    at_first.await_again(&app);
}
