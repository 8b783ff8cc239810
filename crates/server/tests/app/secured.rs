//! One broker with real certificates, users and ACLs, and a listener for each way of connecting.

use std::sync::LazyLock;

use serde_json::{Value, json};
use tidemark_testkit::{App, AppBuilder, Certificate, Cluster, ClusterOptions, eventually};

use crate::scene::{Scene, tidemark};

pub const PASSWORD: &str = "a$b\"c;d-canary123";

pub struct Secured {
    pub cluster: Cluster,
    pub certificate: Certificate,
}

pub static SECURED: LazyLock<Secured> = LazyLock::new(|| {
    let certificate = Certificate::for_loopback();
    let (both, ca) = (certificate.path("both.pem"), certificate.path("ca.pem"));
    let module = "org.apache.kafka.common.security";
    let bearer = |name| {
        format!(
            "listener.name.{name}.sasl.enabled.mechanisms=OAUTHBEARER\nlistener.name.{name}.connections.max.reauth.ms=600000\n\
            listener.name.{name}.oauthbearer.sasl.jaas.config={module}.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub=\"admin\";"
        )
    };
    let settings = format!(
        "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer\nsuper.users=User:ANONYMOUS;User:admin;User:CN=loopback
        ssl.keystore.type=PEM\nssl.keystore.location={}\nssl.truststore.type=PEM\nssl.truststore.location={}
        listener.name.mutual.ssl.client.auth=required\nlistener.name.rotated.ssl.client.auth=required
        listener.name.scram.sasl.enabled.mechanisms=SCRAM-SHA-512
        listener.name.scram.scram-sha-512.sasl.jaas.config={module}.scram.ScramLoginModule required;
        listener.name.plain.sasl.enabled.mechanisms=PLAIN
        listener.name.plain.plain.sasl.jaas.config={module}.plain.PlainLoginModule required user_admin=\"canary123\" user_few=\"x\" user_least=\"x\" user_hosted=\"x\";
        offsets.topic.num.partitions=2\n{}\n{}",
        both.display(), ca.display(), bearer("oauth"), bearer("iam"),
    );
    let listeners = vec![
        ("TLS", "SSL"),
        ("MUTUAL", "SSL"),
        ("ROTATED", "SSL"),
        ("SCRAM", "SASL_SSL"),
        ("PLAIN", "SASL_PLAINTEXT"),
        ("OAUTH", "SASL_PLAINTEXT"),
        ("IAM", "SASL_PLAINTEXT"),
        ("NEWER", "PLAINTEXT"),
        ("BASIC", "PLAINTEXT"),
        ("UNLISTED", "PLAINTEXT"),
        ("CHURN", "PLAINTEXT"),
        (Cluster::MISADVERTISED, "PLAINTEXT"),
    ];
    let cluster = Cluster::start(&ClusterOptions { settings, listeners, ..ClusterOptions::default() }).unwrap();
    let user = [
        "--alter",
        "--entity-type",
        "users",
        "--entity-name",
        "admin",
        "--add-config",
        &format!("SCRAM-SHA-512=[password={PASSWORD}]"),
    ];
    cluster.kafka().tool("org.apache.kafka.tools.ConfigCommand", &user);
    Secured { cluster, certificate }
});

/// A group with a commit of 7 and an end of 10.
pub fn lagging() -> Scene {
    let scene = Scene::on(SECURED.cluster.kafka(), &[10]);
    scene.commit(&[(0, 7)]);
    scene
}

/// In `properties`, `@/` is the folder of certificates.
pub fn through(listener: &str, scene: &Scene, properties: &str) -> AppBuilder {
    let own = format!(r"^{}($|\.)", scene.name);
    let setup = tidemark(&SECURED.cluster.listener(1, listener).address()).flags(&[
        "--include-groups",
        &own,
        "--command-config",
        "client.properties",
    ]);
    std::fs::write(
        setup.path("client.properties"),
        properties.replace("@/", &SECURED.certificate.path("").to_string_lossy()),
    )
    .unwrap();
    setup.flags(&["--stall-after", "5m"]).variable("AWS_EC2_METADATA_DISABLED", "true")
}

pub fn current() -> Value {
    json!({"lag": 3, "stale": false})
}

#[track_caller]
pub fn await_failure(app: &App, cause: &str) {
    eventually(
        || app.cluster()["last_poll"]["error"].as_str().unwrap_or_default().to_owned(),
        |error| error.contains(cause),
    );
}

/// `tidemark check` with the server's flags: its exit status, and all that it printed.
pub fn check(setup: &AppBuilder) -> (i32, String) {
    let command = setup.command();
    let (status, report, complaints) =
        setup.run(&Vec::from_iter(["check"].into_iter().chain(command.get_args().flat_map(|word| word.to_str()))));
    (status, Vec::from_iter((report + &complaints).split(' ').filter(|word| !word.is_empty())).join(" "))
}

#[track_caller]
pub fn assert_check(setup: &AppBuilder, expected: i32, phrases: &[&str]) {
    let (status, report) = check(setup);
    assert!(
        status == expected && phrases.iter().all(|phrase| report.contains(phrase)) && !report.contains("canary"),
        "{status}: {report}"
    );
}
