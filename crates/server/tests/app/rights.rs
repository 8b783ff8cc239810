//! A cluster whose ACLs allow little.

use serde_json::json;
use tidemark_testkit::{Cluster, ClusterOptions, eventually};

use crate::scene::Scene;

#[test]
fn with_only_describe_rights_lag_is_right_and_the_page_names_what_is_missing() {
    let cluster = Cluster::start(&ClusterOptions::with_acls()).unwrap();
    let scene = Scene::on(cluster.kafka(), &[10, 10]);
    let secret = scene.named("secret");
    scene.kafka.commit_all(&[scene.name.clone(), secret.clone()], &scene.name, &[(0, 7), (1, 10)]);
    scene.kafka.add_acl("allow", "All", ["--topic", "*"]);
    scene.kafka.add_acl("deny", "Read", ["--topic", "*"]);
    scene.kafka.add_acl("deny", "Describe", ["--group", &secret]);

    let app = scene.watch();
    scene.expect(&app, json!({"lag": 3, "backlog": 3, "exact": false, "time_lag_certainty": "lower_bound"}));
    scene.produce(1, 4);
    let arrived = json!({"lag": 4, "time_lag_certainty": "measured", "status": "stopped", "last_commit_at": null});
    scene.expect(&app, json!({"lag": 7, "partitions": [{}, arrived]}));
    let error = "not authorised: Tidemark needs the Describe right on this group";
    app.await_group(&secret, &json!({"status": "unknown", "lag": null, "error": error}));
    for topic in ["__consumer_offsets", &scene.name] {
        eventually(
            || app.get("/", &[]).text,
            |page| page.contains(&format!("needs the Read right on the topic {topic}")),
        );
    }
}
