//! SASL, and the rights that a login has.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::json;
use tidemark_testkit::{Issuer, eventually};

use crate::scene::{Scene, now};
use crate::secured::{SECURED, assert_check, await_failure, check, current, lagging, through};

fn scram(mechanism: &str, password: &str) -> String {
    format!(
        "security.protocol=SASL_SSL\nssl.truststore.location=@/ca.pem\nsasl.mechanism={mechanism}\nrequest.timeout.ms=1\n\
        sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \\\n  username=\"admin\" password=\"{password}\";"
    )
}

fn plain(user: &str) -> String {
    format!("security.protocol=SASL_PLAINTEXT\nsasl.mechanisms=PLAIN\nsasl.username={user}\nsasl.password=x")
}

fn allow(scene: &Scene, user: &str, rights: &str) {
    let rule = format!("--add --allow-principal User:{user} {rights}");
    scene.kafka.tool("org.apache.kafka.tools.AclCommand", &Vec::from_iter(rule.split(' ')));
}

#[test]
fn scram_takes_an_odd_password_and_a_failed_login_is_explained_without_it() {
    let scene = lagging();
    let app = through("SCRAM", &scene, &scram("SCRAM-SHA-512", r#"a$b\\"c;d-canary123"#)).start();
    scene.expect(&app, json!({"lag": 3, "exact": true}));
    assert!(app.setup.log().contains("these settings have no effect: request.timeout.ms"));
    assert_check(
        &through("SCRAM", &scene, &scram("PLAIN", "canary123")),
        1,
        &["ok TLS", "FAILED login", "SCRAM-SHA-512"],
    );

    let wrong = scram("SCRAM-SHA-512", "canary123") + "\ndebug=all";
    let app = through("SCRAM", &scene, &wrong).variable("TIDEMARK_LOG", "trace").start();
    await_failure(&app, "the user name or the password is wrong");
    let shown = ["/", "/api/v1/clusters", "/api/v1/alerts", "/metrics", "/v3/kafka/default"]
        .map(|path| app.get(path, &[]).text);
    assert!(
        shown[0].contains("the user name or the password is wrong")
            && !(shown.concat() + &app.setup.log()).contains("canary")
    );
}

#[test]
fn the_predecessors_protocol_flag_and_jaas_file_log_in() {
    let scene = lagging();
    let setup = through("PLAIN", &scene, "").flags(&["--kafkaSecurityProtocol", "SASL_PLAINTEXT"]);
    let jaas = "Client { a.Other required; };\n/* ours */ KafkaClient {\n org.apache.kafka.common.security.plain.PlainLoginModule required // me\n username=admin\n password=\"canary123\";\n};";
    std::fs::write(setup.path("jaas.conf"), jaas).unwrap();
    scene.expect(&setup.variable("JAVA_OPTS", "-Xmx1g -Djava.security.auth.login.config=jaas.conf").start(), current());
}

#[test]
fn oauth_tokens_are_renewed_in_time_and_an_issuer_that_is_down_is_named() {
    let (scene, issuer) = (lagging(), Issuer::start("me:canary123", 8));
    let login = |secret: &str| {
        let jaas = format!(
            "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required clientId='me' clientSecret='{secret}' extension_pool='p1';"
        );
        let properties = format!(
            "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url={}\nsasl.jaas.config={jaas}",
            issuer.url
        );
        through("OAUTH", &scene, &properties)
    };
    assert_check(&login("canary"), 1, &["FAILED login", "401 Unauthorized, with invalid_client"]);
    let app = login("canary123").start();
    scene.expect(&app, current());
    eventually(|| issuer.issued.load(Ordering::Relaxed), |issued| *issued >= 5);
    assert_eq!(app.cluster()["counts"]["failures"], 0, "{}", app.setup.log());

    issuer.is_down.store(true, Ordering::Relaxed);
    await_failure(&app, "cannot log in to Kafka: the token issuer at");
    scene.expect(&app, json!({"lag": 3, "stale": true}));
    issuer.is_down.store(false, Ordering::Relaxed);
    scene.expect(&app, current());
}

/// The proxy notes each login's signed address, and gives the broker a token that it can check instead.
#[test]
fn each_iam_login_is_signed_with_credentials_that_still_hold() {
    const SASL_AUTHENTICATE: i16 = 36;
    let (scene, proxy, logins) = (lagging(), SECURED.cluster.listener(1, "IAM"), Arc::new(Mutex::new(Vec::new())));
    let noted = logins.clone();
    proxy.edit(move |key, message, is_answer| {
        let Some(start) =
            message.windows(3).position(|bytes| bytes == b"n,,").filter(|_| key == SASL_AUTHENTICATE && !is_answer)
        else {
            return;
        };
        let sent = String::from_utf8(message.split_off(start)).unwrap();
        let address =
            BASE64_URL_SAFE_NO_PAD.decode(sent.split("Bearer ").nth(1).unwrap().trim_end_matches('\x01')).unwrap();
        noted.lock().unwrap().push((now() / 1_000, String::from_utf8(address).unwrap()));
        let other = format!("n,,\x01auth=Bearer {}\x01\x01", Issuer::token(600));
        message.splice(start - 4.., (other.len() as u32).to_be_bytes().into_iter().chain(other.bytes()));
    });
    let properties = "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=AWS_MSK_IAM\nsasl.jaas.config=software.amazon.msk.auth.iam.IAMLoginModule required;";
    let setup = through("IAM", &scene, properties);
    // Each key is named after the second at which it expires.
    let source = r#"end=$(($(date +%s) + 8)); time=$(date -u -d @$end +%FT%TZ 2>/dev/null || date -u -r $end +%FT%TZ)
        echo "{\"Version\":1,\"AccessKeyId\":\"K$end\",\"SecretAccessKey\":\"canary\",\"Expiration\":\"$time\"}""#;
    std::fs::write(setup.path("source.sh"), source).unwrap();
    std::fs::write(setup.path("config"), "[default]\ncredential_process = sh source.sh\n").unwrap();
    let variables = [
        ("AWS_REGION", "eu-west-1"),
        ("AWS_CONFIG_FILE", "config"),
        ("AWS_SHARED_CREDENTIALS_FILE", "none"),
        ("AWS_PROFILE", "default"),
    ];
    let app = variables.into_iter().fold(setup, |setup, (name, value)| setup.variable(name, value)).start();
    // With no lag left the prober is idle, and its handle must not be left with a key that has expired.
    for (lag, quiet_for) in [(3, 5_000), (0, 9_000)] {
        scene.commit(&[(0, 10 - lag)]);
        scene.expect(&app, json!({"lag": lag, "stale": false}));
        app.watch_polls(1, now() + quiet_for, || {});
        proxy.drop_connections();
    }
    app.watch_polls(2, now() + 3_000, || {});
    scene.expect(&app, json!({"lag": 0, "stale": false}));
    let expiry = |address: &str| address.split("X-Amz-Credential=K").nth(1).unwrap()[..10].parse::<i64>().unwrap();
    let logins = logins.lock().unwrap().clone();
    assert!(
        logins.iter().all(|(at, address)| *at <= expiry(address)
            && address.starts_with("https://kafka.eu-west-1.amazonaws.com/?Action=")),
        "{logins:?}"
    );
    assert!(logins[logins.len() - 1].0 > expiry(&logins[0].1));
}

#[test]
fn with_describe_on_two_groups_of_three_the_third_names_the_right_that_it_lacks() {
    let scene = lagging();
    let (name, second, third) = (&scene.name, scene.named("b"), scene.named("c"));
    scene.kafka.commit_all(&[second.clone(), third.clone()], name, &[(0, 7)]);
    allow(&scene, "few", &format!("--operation Describe --cluster --topic * --group {name} --group {second}"));
    let app = through("PLAIN", &scene, &plain("few")).start();
    app.await_group(&second, &current());
    app.await_group(
        &third,
        &json!({"lag": null, "error": "not authorised: Tidemark needs the Describe right on this group"}),
    );
    let lacks = [
        "ok rights Describe on the cluster",
        "lacks rights Read on __consumer_offsets",
        "FAILED groups 1 group cannot be read",
    ];
    assert_check(&app.setup, 1, &lacks);
}

#[test]
fn the_least_acls_that_check_prints_are_enough() {
    let scene = lagging();
    let setup = through("PLAIN", &scene, &plain("least"));
    let (_, report) = check(&setup);
    assert!(report.contains("lacks rights Describe on the cluster"), "{report}");
    allow(&scene, "least", &report.split("User:least ").nth(1).unwrap().lines().next().unwrap().replace('\'', ""));
    scene.expect(&setup.start(), current());
}

#[test]
fn a_service_that_hides_its_offsets_topic_is_healthy() {
    let scene = lagging();
    allow(&scene, "hosted", &format!("--operation Describe --operation Read --topic {0} --group {0}", scene.name));
    let app = through("PLAIN", &scene, &plain("hosted")).start();
    scene.expect(&app, json!({"lag": 3, "stale": false, "status": "ok", "offsets_partition": null}));
    assert_eq!(app.api("alerts", &[])["firing"], json!([]));
}
