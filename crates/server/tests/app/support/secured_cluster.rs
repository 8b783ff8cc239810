//! One broker with real certificates, users and ACLs, and a listener for each way to connect.

use std::sync::LazyLock;

use serde_json::{Value, json};
use tidemark_testkit::{App, AppBuilder, Certificate, Cluster, ClusterOptions, eventually};

use crate::support::fixture::{Fixture, app_builder};

pub const PASSWORD: &str = "a$b\"c;d-canary123";

pub struct SecuredCluster {
    pub cluster: Cluster,
    pub certificate: Certificate,
}

pub static SECURED: LazyLock<SecuredCluster> = LazyLock::new(|| {
    let certificate = Certificate::for_loopback();
    let both = certificate.path("both.pem");
    let ca = certificate.path("ca.pem");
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
    cluster.kafka().run_tool("org.apache.kafka.tools.ConfigCommand", &user);
    SecuredCluster { cluster, certificate }
});

/// A group on the secured broker with a commit of 7 and an end offset of 10.
pub fn lagging_fixture() -> Fixture {
    let fixture = Fixture::on_cluster(SECURED.cluster.kafka(), &[10]);
    fixture.commit(&[(0, 7)]);
    fixture
}

/// A Tidemark that connects through this listener. In `properties`, `@/` stands for the folder of certificates.
pub fn connect_through(listener: &str, fixture: &Fixture, properties: &str) -> AppBuilder {
    let pattern = format!(r"^{}($|\.)", fixture.name);
    let builder = app_builder(&SECURED.cluster.listener(1, listener).address()).flags(&[
        "--include-groups",
        &pattern,
        "--command-config",
        "client.properties",
    ]);
    std::fs::write(
        builder.path("client.properties"),
        properties.replace("@/", &SECURED.certificate.path("").to_string_lossy()),
    )
    .unwrap();
    builder.flags(&["--stall-after", "5m"]).env("AWS_EC2_METADATA_DISABLED", "true")
}

/// The fields that the group of `lagging_fixture` has when its figures are current.
pub fn current_figures() -> Value {
    json!({"lag": 3, "stale": false})
}

#[track_caller]
pub fn await_poll_error(app: &App, cause: &str) {
    eventually(
        || app.cluster()["last_poll"]["error"].as_str().unwrap_or_default().to_owned(),
        |error| error.contains(cause),
    );
}

/// Runs `tidemark check` with the server's flags. Returns its exit code and all its output.
pub fn run_check(builder: &AppBuilder) -> (i32, String) {
    let command = builder.command();
    let (status, report, stderr) =
        builder.run(&Vec::from_iter(["check"].into_iter().chain(command.get_args().flat_map(|word| word.to_str()))));
    (status, Vec::from_iter((report + &stderr).split(' ').filter(|word| !word.is_empty())).join(" "))
}

#[track_caller]
pub fn assert_check(builder: &AppBuilder, expected: i32, phrases: &[&str]) {
    let (status, report) = run_check(builder);
    assert!(
        status == expected && phrases.iter().all(|phrase| report.contains(phrase)) && !report.contains("canary"),
        "{status}: {report}"
    );
}
