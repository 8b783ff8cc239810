//! SASL logins, and logins with limited ACLs.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::json;
use tidemark_testkit::{OAuthIssuer, eventually};

use crate::support::fixture::{Fixture, now_ms};
use crate::support::secured_cluster::{
    SECURED, assert_check, await_poll_error, connect_through, current_figures, lagging_fixture, run_check,
};

fn scram_properties(mechanism: &str, password: &str) -> String {
    format!(
        "security.protocol=SASL_SSL\nssl.truststore.location=@/ca.pem\nsasl.mechanism={mechanism}\nrequest.timeout.ms=1\n\
        sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \\\n  username=\"admin\" password=\"{password}\";"
    )
}

fn plain_properties(user: &str) -> String {
    format!("security.protocol=SASL_PLAINTEXT\nsasl.mechanisms=PLAIN\nsasl.username={user}\nsasl.password=x")
}

fn add_allow_acl(fixture: &Fixture, user: &str, acl_flags: &str) {
    let rule = format!("--add --allow-principal User:{user} {acl_flags}");
    fixture.kafka.run_tool("org.apache.kafka.tools.AclCommand", &Vec::from_iter(rule.split(' ')));
}

#[test]
fn scram_accepts_special_characters_and_a_failed_login_never_shows_the_password() {
    let fixture = lagging_fixture();
    let app = connect_through("SCRAM", &fixture, &scram_properties("SCRAM-SHA-512", r#"a$b\\"c;d-canary123"#)).start();
    fixture.expect(&app, json!({"lag": 3, "exact": true}));
    assert!(app.builder.log().contains("these settings have no effect: request.timeout.ms"));
    assert_check(
        &connect_through("SCRAM", &fixture, &scram_properties("PLAIN", "canary123")),
        1,
        &["ok TLS", "FAILED login", "SCRAM-SHA-512"],
    );

    let wrong = scram_properties("SCRAM-SHA-512", "canary123") + "\ndebug=all";
    let app = connect_through("SCRAM", &fixture, &wrong).env("TIDEMARK_LOG", "trace").start();
    await_poll_error(&app, "the user name or the password is wrong");
    let responses = ["/", "/api/v1/clusters", "/api/v1/alerts", "/metrics", "/v3/kafka/default"]
        .map(|path| app.get(path, &[]).text);
    assert!(
        responses[0].contains("the user name or the password is wrong")
            && !(responses.concat() + &app.builder.log()).contains("canary")
    );
}

#[test]
fn offset_monitors_protocol_flag_and_jaas_file_log_in() {
    let fixture = lagging_fixture();
    let builder = connect_through("PLAIN", &fixture, "").flags(&["--kafkaSecurityProtocol", "SASL_PLAINTEXT"]);
    let jaas = "Client { a.Other required; };\n/* ours */ KafkaClient {\n org.apache.kafka.common.security.plain.PlainLoginModule required // me\n username=admin\n password=\"canary123\";\n};";
    std::fs::write(builder.path("jaas.conf"), jaas).unwrap();
    fixture.expect(
        &builder.env("JAVA_OPTS", "-Xmx1g -Djava.security.auth.login.config=jaas.conf").start(),
        current_figures(),
    );
}

#[test]
fn oauth_tokens_are_renewed_in_time_and_an_issuer_outage_is_reported() {
    let fixture = lagging_fixture();
    let issuer = OAuthIssuer::start("me:canary123", 8);
    let login = |secret: &str| {
        let jaas = format!(
            "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required clientId='me' clientSecret='{secret}' extension_pool='p1';"
        );
        let properties = format!(
            "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url={}\nsasl.jaas.config={jaas}",
            issuer.url
        );
        connect_through("OAUTH", &fixture, &properties)
    };
    assert_check(&login("canary"), 1, &["FAILED login", "401 Unauthorized, with invalid_client"]);
    let app = login("canary123").start();
    fixture.expect(&app, current_figures());
    eventually(|| issuer.tokens_issued.load(Ordering::Relaxed), |issued| *issued >= 5);
    assert_eq!(app.cluster()["counts"]["failures"], 0, "{}", app.builder.log());

    issuer.is_down.store(true, Ordering::Relaxed);
    await_poll_error(&app, "cannot log in to Kafka: the token issuer at");
    fixture.expect(&app, json!({"lag": 3, "stale": true}));
    issuer.is_down.store(false, Ordering::Relaxed);
    fixture.expect(&app, current_figures());
}

#[test]
fn a_token_that_the_broker_refuses_is_reported_as_such() {
    let fixture = lagging_fixture();
    let login = |token: &str| {
        let jaas =
            format!("a.OAuthBearerLoginModule required oauth.access.token='{token}' oauth.sasl.extension.pool='p1';");
        connect_through("OAUTH", &fixture, &format!("security.protocol=SASL_PLAINTEXT\nsasl.jaas.config={jaas}"))
    };
    await_poll_error(&login("canary").start(), "the broker refuses the token");
    let app = login(&OAuthIssuer::token(600)).start();
    fixture.expect(&app, current_figures());
    assert!(!app.builder.log().contains("no effect"), "{}", app.builder.log());
}

#[test]
fn a_named_aws_profile_comes_before_the_environment_and_its_failure_has_a_cause() {
    let fixture = lagging_fixture();
    let jaas = "a.IAMLoginModule required awsProfileName='prod' awsAddDefaultProviders='false';";
    let builder =
        connect_through("IAM", &fixture, &format!("security.protocol=SASL_PLAINTEXT\nsasl.jaas.config={jaas}"));
    std::fs::write(builder.path("source.sh"), "echo the session has expired >&2; exit 1").unwrap();
    std::fs::write(builder.path("config"), "[profile prod]\ncredential_process = sh source.sh\n").unwrap();
    let variables = [
        ("AWS_REGION", "eu-west-1"),
        ("AWS_CONFIG_FILE", "config"),
        ("AWS_SHARED_CREDENTIALS_FILE", "none"),
        ("AWS_ACCESS_KEY_ID", "other"),
        ("AWS_SECRET_ACCESS_KEY", "other"),
    ];
    let app = variables.into_iter().fold(builder, |builder, (name, value)| builder.env(name, value)).start();
    await_poll_error(&app, "the AWS profile prod gives no credentials: credential process");
}

/// The proxy records each login's signed URL, and replaces it with a token that the broker can check.
#[test]
fn each_iam_login_is_signed_with_unexpired_credentials() {
    const SASL_AUTHENTICATE: i16 = 36;
    let fixture = lagging_fixture();
    let proxy = SECURED.cluster.listener(1, "IAM");
    let logins = Arc::new(Mutex::new(Vec::new()));
    let recorded = logins.clone();
    proxy.intercept(move |key, message, is_response| {
        let Some(start) =
            message.windows(3).position(|bytes| bytes == b"n,,").filter(|_| key == SASL_AUTHENTICATE && !is_response)
        else {
            return;
        };
        let sent = String::from_utf8(message.split_off(start)).unwrap();
        let address =
            BASE64_URL_SAFE_NO_PAD.decode(sent.split("Bearer ").nth(1).unwrap().trim_end_matches('\x01')).unwrap();
        recorded.lock().unwrap().push((now_ms() / 1_000, String::from_utf8(address).unwrap()));
        let replacement = format!("n,,\x01auth=Bearer {}\x01\x01", OAuthIssuer::token(600));
        message.splice(start - 4.., (replacement.len() as u32).to_be_bytes().into_iter().chain(replacement.bytes()));
    });
    let properties = "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=AWS_MSK_IAM\nsasl.jaas.config=software.amazon.msk.auth.iam.IAMLoginModule required;";
    let builder = connect_through("IAM", &fixture, properties);
    // Each key is named after the second at which it expires.
    let source = r#"end=$(($(date +%s) + 8)); time=$(date -u -d @$end +%FT%TZ 2>/dev/null || date -u -r $end +%FT%TZ)
        echo "{\"Version\":1,\"AccessKeyId\":\"K$end\",\"SecretAccessKey\":\"canary\",\"Expiration\":\"$time\"}""#;
    std::fs::write(builder.path("source.sh"), source).unwrap();
    std::fs::write(builder.path("config"), "[default]\ncredential_process = sh source.sh\n").unwrap();
    let variables = [
        ("AWS_REGION", "eu-west-1"),
        ("AWS_CONFIG_FILE", "config"),
        ("AWS_SHARED_CREDENTIALS_FILE", "none"),
        ("AWS_PROFILE", "default"),
    ];
    let app = variables.into_iter().fold(builder, |builder, (name, value)| builder.env(name, value)).start();
    // With no lag the prober is idle. Its client must still not log in with an expired key.
    for (lag, quiet_for) in [(3, 5_000), (0, 9_000)] {
        fixture.commit(&[(0, 10 - lag)]);
        fixture.expect(&app, json!({"lag": lag, "stale": false}));
        app.watch_polls(1, now_ms() + quiet_for, || {});
        proxy.drop_connections();
    }
    app.watch_polls(2, now_ms() + 3_000, || {});
    fixture.expect(&app, json!({"lag": 0, "stale": false}));
    let expiry = |address: &str| address.split("X-Amz-Credential=K").nth(1).unwrap()[..10].parse::<i64>().unwrap();
    let logins = logins.lock().unwrap().clone();
    assert!(!logins.is_empty(), "the proxy saw no login");
    assert!(
        logins.iter().all(|(at, address)| *at <= expiry(address)
            && address.starts_with("https://kafka.eu-west-1.amazonaws.com/?Action=")),
        "{logins:?}"
    );
    assert!(logins[logins.len() - 1].0 > expiry(&logins[0].1));
}

#[test]
fn a_group_without_the_describe_acl_reports_the_missing_acl() {
    let fixture = lagging_fixture();
    let name = &fixture.name;
    let second = fixture.name_with_suffix("b");
    let third = fixture.name_with_suffix("c");
    fixture.kafka.commit_all(&[second.clone(), third.clone()], name, &[(0, 7)]);
    add_allow_acl(
        &fixture,
        "few",
        &format!("--operation Describe --cluster --topic * --group {name} --group {second}"),
    );
    let app = connect_through("PLAIN", &fixture, &plain_properties("few")).start();
    app.await_group(&second, &current_figures());
    app.await_group(
        &third,
        &json!({"lag": null, "error": "not authorised: Tidemark needs the Describe right on this group"}),
    );
    let expected = [
        "ok rights Describe on the cluster",
        "lacks rights Read on __consumer_offsets",
        "FAILED groups 1 group cannot be read",
    ];
    assert_check(&app.builder, 1, &expected);
}

#[test]
fn the_minimal_acls_that_check_prints_are_enough() {
    let fixture = lagging_fixture();
    let builder = connect_through("PLAIN", &fixture, &plain_properties("least"));
    let (_, report) = run_check(&builder);
    assert!(report.contains("lacks rights Describe on the cluster"), "{report}");
    add_allow_acl(
        &fixture,
        "least",
        &report.split("User:least ").nth(1).unwrap().lines().next().unwrap().replace('\'', ""),
    );
    fixture.expect(&builder.start(), current_figures());
}

#[test]
fn a_service_that_hides_its_offsets_topic_is_healthy() {
    let fixture = lagging_fixture();
    add_allow_acl(
        &fixture,
        "hosted",
        &format!("--operation Describe --operation Read --topic {0} --group {0}", fixture.name),
    );
    let app = connect_through("PLAIN", &fixture, &plain_properties("hosted")).start();
    fixture.expect(&app, json!({"lag": 3, "stale": false, "status": "ok", "offsets_partition": null}));
    assert_eq!(app.api("alerts", &[])["firing"], json!([]));
}
