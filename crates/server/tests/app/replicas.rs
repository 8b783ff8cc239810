//! Several Tidemarks on one PostgreSQL or MariaDB.

use std::io::{BufRead, BufReader};

use serde_json::{Value, json};
use tidemark_testkit::{App, AppBuilder, Database, DatabaseServer, Hook, Make, eventually};

use crate::alerts::{LAG_RULE, ONLY_GROUPS, lagging, settle};
use crate::changes::{apply, preview};
use crate::command_line::assert_refused;
use crate::scene::{BINARY, Scene, assert_has, now};
use crate::sign_in::token;

macro_rules! on_both_servers {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[test]
            fn postgres() {
                super::$test(super::Make::Postgres);
            }

            #[test]
            fn mariadb() {
                super::$test(super::Make::MariaDb);
            }
        }
    )*};
}

on_both_servers!(
    a_killed_or_frozen_replicas_work_moves_and_nothing_is_doubled,
    any_replica_serves_what_was_done_on_another,
    while_the_database_is_away_lag_stays_live_and_only_safe_pages_go,
    a_replica_stands_in_for_a_holder_that_cannot_store,
    a_sqlite_installation_moves_to_a_server,
);

const REFRESH_MS: i64 = 2_000;
const RULES: [&str; 2] = [LAG_RULE, "fire_after = '1 polls'\nclear_after = '1 polls'\n"];

/// Each scene is a cluster of its own, under its name.
fn replica(database: &Database, scenes: &[Scene], hook: &Hook, settings: &str) -> AppBuilder {
    let cluster = |Scene { kafka, name }: &Scene| {
        let own = format!("['^{name}$']");
        format!(
            "[[cluster]]\nname = '{name}'\nbrokers = '{}'\ninclude_groups = {own}\ninclude_topics = {own}\n",
            kafka.address
        )
    };
    let settings = format!("{settings}{}{}", String::from_iter(scenes.iter().map(cluster)), RULES.concat());
    let refresh = format!("{REFRESH_MS}ms");
    AppBuilder::bare(BINARY).config(&settings).flags(&[
        "--db",
        &database.address,
        "--refresh",
        &refresh,
        "--webhook",
        &hook.url,
    ])
}

fn held_by(database: &Database, app: &App) -> Vec<i64> {
    database.numbers(&format!(
        "SELECT duty FROM leases JOIN replicas ON id = holder WHERE name LIKE '%/{}' ORDER BY duty",
        app.process.id()
    ))
}

fn name_of(app: &App) -> String {
    format!("{}/{}", gethostname::gethostname().display(), app.process.id())
}

fn await_lag(app: &App, scene: &Scene, lag: i64) {
    app.await_api("group", &[("cluster", &scene.name), ("name", &scene.name)], &json!({"lag": lag, "stale": false}));
}

fn times_in_history(app: &App, scene: &Scene, to: i64) -> Vec<i64> {
    let history = app.api("history", &[("cluster", &scene.name), ("group", &scene.name), ("to", &to.to_string())]);
    history["points"].as_array().unwrap().iter().map(|point| point["at"].as_i64().unwrap()).collect()
}

fn pages(hook: &Hook, rule: &str) -> Vec<(String, String)> {
    let of_rule = hook.taken().into_iter().filter(|page| page["rule"] == rule);
    of_rule.map(|page| (page["cluster"].as_str().unwrap().into(), page["state"].as_str().unwrap().into())).collect()
}

fn a_killed_or_frozen_replicas_work_moves_and_nothing_is_doubled(make: Make) {
    let (database, hook, scenes) = (make.new_database(), Hook::start(), [(); 3].map(|()| Scene::new(&[10])));
    scenes.iter().for_each(|scene| scene.commit(&[(0, 10)]));
    // The first holds the alerts, and keeps a cluster when the others take their share.
    let mut replicas = vec![replica(&database, &scenes, &hook, ONLY_GROUPS).start()];
    eventually(|| held_by(&database, &replicas[0]).len(), |held| *held == 4);
    replicas.extend([(); 2].map(|()| replica(&database, &scenes, &hook, ONLY_GROUPS).start()));
    eventually(|| Vec::from_iter(replicas.iter().map(|app| held_by(&database, app).len())), |held| !held.contains(&0));
    scenes[0].commit(&[(0, 0)]);
    hook.await_taken(1);

    let mut victims = Vec::new();
    for (signal, next) in [("KILL", 1), ("STOP", 2)] {
        let judge =
            eventually(|| replicas.iter().position(|app| held_by(&database, app).starts_with(&[0])), Option::is_some);
        let victim = replicas.remove(judge.unwrap());
        settle(&replicas[0]);
        let (duties, struck_at, name) = (held_by(&database, &victim), now(), name_of(&victim));
        victim.process.signal(signal);
        scenes[next].commit(&[(0, 0)]);
        let is_anothers = |cluster: &Value| cluster["last_poll"]["replica"].as_str().is_some_and(|by| by != name);
        eventually(
            || replicas[0].api("clusters", &[]),
            |all| all["clusters"].as_array().unwrap().iter().all(is_anothers),
        );
        println!("{make:?}, {signal}: {duties:?} moved in {:.1} polls", (now() - struck_at) as f64 / REFRESH_MS as f64);
        hook.await_taken(next + 1);
        victims.push(victim);
    }
    victims[1].process.signal("CONT");
    replicas.push(victims.remove(1));
    for scene in &scenes {
        scene.commit(&[(0, 10)]);
    }
    hook.await_taken(6);
    settle(&replicas[1]);

    let until = now();
    for scene in &scenes {
        let states =
            pages(&hook, "lag").into_iter().filter(|(cluster, _)| *cluster == scene.name).map(|(_, state)| state);
        assert_eq!(Vec::from_iter(states), ["firing", "resolved"]);
        replicas.iter().for_each(|app| await_lag(app, scene, 0));
        let both = || [0, 1].map(|index| times_in_history(&replicas[index], scene, until));
        let [times, _] = eventually(both, |[one, other]| one == other);
        assert!(times.len() > 5 && times.is_sorted_by(|one, other| one < other), "{times:?}");
    }
    let out_of_order = "SELECT a.seq FROM frames a JOIN frames b ON a.cluster_id = b.cluster_id AND a.seq < b.seq AND a.epoch > b.epoch";
    assert_eq!(database.numbers(out_of_order), [0; 0]);
}

fn any_replica_serves_what_was_done_on_another(make: Make) {
    let (database, hook, scenes) = (make.new_database(), Hook::start(), [Scene::new(&[10])]);
    let (scene, name) = (&scenes[0], scenes[0].name.as_str());
    scene.commit(&[(0, 9)]);
    let start = || replica(&database, &scenes, &hook, ONLY_GROUPS).flags(&["--allow-changes"]).start();
    let holder = start();
    await_lag(&holder, scene, 1);
    let others = [start(), start()];
    let mut beats = BufReader::new(others[0].open_stream("/api/v1/stream", &[])).lines().map(Result::unwrap);
    assert!(beats.by_ref().take(100).filter(|line| line.contains(r#""changed":true"#)).nth(2).is_some());
    for app in &others {
        eventually(|| app.group(name), |group| group["partitions"][0]["last_commit_at"].is_i64());
        assert_eq!(app.get("/readyz", &[]).status, 200);
    }

    let silence =
        others[0].post("silences", &json!({"group": name, "duration_ms": 600_000, "comment": "replay"})).json();
    let previewed = preview(&others[0], name, json!({"action": "to_earliest"}));
    assert_eq!([&others[1], &holder].map(|app| apply(app, &previewed).status), [200, 404]);
    assert_has(
        &holder.api("audit", &[]),
        &json!({"entries": [{"kind": "offsets", "outcome": "done"}, {"kind": "alerts"}]}),
    );
    others[1].await_api("alerts", &[], &json!({"firing": [{"silenced": true, "lag": 10}], "silences": [{}]}));
    scene.produce(0, 5);
    others[1].await_api("alerts", &[], &json!({"firing": [{"lag": 15}]}));
    assert_eq!(hook.taken(), [Value::Null; 0]);
    assert_eq!(others[1].post("silences/expire", &json!({"id": silence["id"]})).status, 200);
    assert_has(&hook.await_taken(1).into(), &json!([{"group": name, "state": "firing"}]));
}

fn over_tls(server: &DatabaseServer, make: Make) -> Database {
    let (database, authority) =
        (server.new_database().address.replace("127.0.0.1", "localhost"), server.certificate.path("ca.pem"));
    let parameters =
        if make == Make::Postgres { "sslmode=verify-full&sslrootcert" } else { "ssl-mode=verify_identity&ssl-ca" };
    Database { address: format!("{database}?{parameters}={}", authority.display()) }
}

fn while_the_database_is_away_lag_stays_live_and_only_safe_pages_go(make: Make) {
    let mut server = DatabaseServer::start(make).unwrap();
    let (database, hook, scenes) = (over_tls(&server, make), Hook::start(), [Scene::new(&[10])]);
    let (scene, start) = (&scenes[0], || replica(&database, &scenes, &hook, "").start());
    let untrusted = Database { address: database.address.rsplit_once('&').unwrap().0.to_owned() };
    assert_refused(replica(&untrusted, &scenes, &hook, "").command(), 1, "certificate");
    scene.commit(&[(0, 9)]);
    let first = start();
    await_lag(&first, scene, 1);
    let second = start();
    // The first keeps the alerts, and hands the cluster over.
    eventually(|| held_by(&database, &second), |held| *held == [1]);
    let bearer = format!("Bearer {}", token(&first.setup, "ci", &["--role", "admin", "--db", &database.address]));
    let as_token =
        |route: &str| second.request("GET", &format!("/api/v1/{route}"), &[("authorization", &bearer)], "").status;
    second.watch_polls(2, 0, || assert_eq!([as_token("groups"), as_token("people")], [200, 200]));
    let stored_until = second.cluster()["as_of"].as_i64().unwrap();
    let stored = times_in_history(&second, scene, stored_until);

    server.kill();
    let is_held = |page: &Value| page["rule"] == "store-failing" && page["state"] == "firing";
    eventually(|| hook.taken(), |taken| taken.iter().any(is_held));
    scene.commit(&[(0, 0)]);
    for app in [&first, &second] {
        await_lag(app, scene, 10);
        assert_has(&app.cluster(), &json!({"saved": false, "store_error": "the database does not answer"}));
    }
    first.await_api("alerts", &[], &json!({"receivers": [{"undelivered": 1}]}));
    assert_eq!(([as_token("groups"), as_token("people")], pages(&hook, "lag")), ([200, 403], vec![]));
    let unsaved_at = second.cluster()["as_of"].as_i64().unwrap();

    server.resume().unwrap();
    eventually(|| pages(&hook, "store-failing"), |pages| pages.last().unwrap().1 == "resolved");
    eventually(|| pages(&hook, "lag").len(), |pages| *pages == 1);
    let times = eventually(|| times_in_history(&first, scene, now()), |times| times.contains(&unsaved_at));
    assert!(times.starts_with(&stored), "{stored:?} {times:?}");

    // Alone, it has nobody to page twice with.
    second.process.signal("TERM");
    eventually(|| database.numbers("SELECT id FROM replicas").len(), |replicas| *replicas == 1);
    first.watch_polls(2, 0, || ());
    server.kill();
    first.await_api("clusters", &[], &json!({"clusters": [{"store_error": "the database does not answer"}]}));
    first.watch_polls(2, 0, || ());
    scene.commit(&[(0, 10)]);
    eventually(|| pages(&hook, "lag"), |pages| pages.len() == 2 && pages[1].1 == "resolved");
}

fn a_replica_stands_in_for_a_holder_that_cannot_store(make: Make) {
    let (database, hook, scenes) = (make.new_database(), Hook::start(), [Scene::new(&[10])]);
    let (scene, start) = (&scenes[0], || replica(&database, &scenes, &hook, ONLY_GROUPS).start());
    scene.commit(&[(0, 9)]);
    let first = start();
    await_lag(&first, scene, 1);
    let second = start();
    let polled_by = |app: &App| json!({"clusters": [{"stale": false, "last_poll": {"replica": name_of(app)}}]});
    first.await_api("clusters", &[], &polled_by(&second));

    let last = database.numbers("SELECT MAX(seq) FROM frames")[0] + 5;
    database.run(&format!("ALTER TABLE frames ADD CONSTRAINT is_full CHECK (seq <= {last})"));
    first.await_api("clusters", &[], &polled_by(&first));
    scene.commit(&[(0, 4)]);
    await_lag(&first, scene, 6);
    first.watch_polls(5, 0, || assert_has(&first.api("clusters", &[]), &polled_by(&first)));
    let cause = first.cluster()["store_error"].to_string();
    assert!(cause.contains("the replica that holds this cluster stores no polls"), "{cause}");

    database.run("ALTER TABLE frames DROP CONSTRAINT is_full");
    first.await_api("clusters", &[], &polled_by(&second));
    first.await_api("clusters", &[], &json!({"clusters": [{"saved": true, "store_error": null}]}));
    assert!(first.get("/cluster", &[]).text.contains(&name_of(&second)));
}

fn a_sqlite_installation_moves_to_a_server(make: Make) {
    let (scene, hook, database) = (lagging(), Hook::start(), make.new_database());
    let app =
        scene.setup().config(&format!("{ONLY_GROUPS}{}", RULES.concat())).flags(&["--webhook", &hook.url]).start();
    hook.await_taken(1);
    settle(&app);
    let (copy, until) =
        (["copy", "--to", &database.address], (app.cluster()["as_of"].as_i64().unwrap() - 1_000).to_string());
    assert_refused(app.setup.subcommand(&copy), 1, "another Tidemark is already collecting");
    let history = |app: &App| app.api("history", &[("group", &scene.name), ("to", &until)]);
    let (before, setup) = (history(&app), app.kill());
    assert!(setup.run(&copy).1.starts_with("Copied "));
    assert_refused(setup.subcommand(&copy), 1, "already used");

    let app = setup.flags(&["--db", &database.address, "--log-format", "json"]).start();
    assert_eq!(history(&app), before);
    scene.commit(&[(0, 10)]);
    assert_has(&hook.await_taken(2).into(), &json!([{"state": "firing"}, {"state": "resolved"}]));
    let line: Value = serde_json::from_str(app.setup.log().lines().last().unwrap()).unwrap();
    assert!(line["timestamp"].is_string() && line["level"].is_string() && line["message"].is_string(), "{line}");
}
