//! TLS to Kafka: certificate formats, errors and renewal.

use std::time::{Duration, SystemTime};

use tidemark_testkit::eventually;

use crate::support::fixture::now_ms;
use crate::support::secured_cluster::{SECURED, assert_check, connect_through, current_figures, lagging_fixture};

#[test]
fn the_same_key_connects_as_pem_pkcs12_and_jks() {
    let fixture = lagging_fixture();
    let certificate = &SECURED.certificate;
    for command in [
        "openssl pkcs12 -export -in cert.pem -inkey key.pem -name me -out key.p12 -passout pass:canary123",
        "openssl pkcs8 -topk8 -in key.pem -out locked.pem -passout pass:canary123",
        "keytool -importkeystore -srckeystore key.p12 -srcstorepass canary123 -srcalias me -destkeystore key.jks -deststoretype JKS -deststorepass canary456 -destkeypass canary789",
        "keytool -importcert -noprompt -file ca.pem -keystore trust.jks -storetype JKS -storepass canary123",
        "keytool -importcert -noprompt -file ca.pem -keystore trust.p12 -storetype PKCS12 -storepass canary123",
    ] {
        certificate.run_tool(command);
    }
    let inline = |name| std::fs::read_to_string(certificate.path(name)).unwrap().trim().replace('\n', " \\\n  ");
    for (listener, properties) in [
        ("TLS", "ssl.ca.location=@/ca.pem"),
        (
            "MUTUAL",
            "ssl.ca.location=@/ca.pem\nssl.certificate.location=@/cert.pem\nssl.key.location=@/locked.pem\nssl.key.password=canary123",
        ),
        ("MUTUAL", "ssl.truststore.type=PEM\nssl.truststore.location=@/ca.pem\nssl.keystore.location=@/both.pem"),
        (
            "MUTUAL",
            &format!(
                "ssl.truststore.certificates={}\nssl.keystore.key={}\nssl.keystore.certificate.chain={}",
                inline("ca.pem"),
                inline("key.pem"),
                inline("cert.pem")
            ),
        ),
        (
            "MUTUAL",
            "ssl.truststore.location=@/trust.p12\nssl.truststore.password=canary123\nssl.keystore.location=@/key.p12\nssl.keystore.password=canary123",
        ),
        (
            "MUTUAL",
            "ssl.truststore.location=@/trust.jks\nssl.keystore.location=@/key.jks\nssl.keystore.password=canary456\nssl.key.password=canary789",
        ),
    ] {
        let builder = connect_through(listener, &fixture, &format!("security.protocol=SSL\n{properties}"));
        assert_check(&builder, 0, &["ok TLS the broker's certificate is trusted", "and 1 group"]);
    }
    for (properties, cause) in [
        (
            "ssl.certificate.location=@/cert.pem",
            "has no private key, and no other setting gives one; add `ssl.key.location`",
        ),
        (
            "ssl.keystore.location=@/key.jks\nssl.keystore.password=canary",
            "`ssl.keystore.location`: its password is wrong",
        ),
        (
            "ssl.certificate.location=@/cert.pem\nssl.key.location=@/locked.pem",
            "is `ssl.key.password` wrong or missing?",
        ),
    ] {
        assert_check(
            &connect_through("MUTUAL", &fixture, &format!("security.protocol=SSL\n{properties}")),
            2,
            &[cause],
        );
    }
}

#[test]
fn each_tls_failure_says_what_to_change() {
    let fixture = lagging_fixture();
    std::thread::scope(|scope| {
        for (listener, properties, advice) in [
            ("TLS", "security.protocol=SSL", "give the broker's root authority in `ssl.truststore.location`"),
            ("TLS", "", "check `security.protocol` and the port"),
            ("MUTUAL", "security.protocol=SSL\nssl.ca.location=@/ca.pem", "client"),
        ] {
            let builder = connect_through(listener, &fixture, properties);
            scope.spawn(move || assert_check(&builder, 1, &["ok address", "FAILED", advice]));
        }
    });
}

#[test]
fn a_renewed_certificate_is_in_use_before_the_old_one_expires() {
    let fixture = lagging_fixture();
    let builder = connect_through(
        "ROTATED",
        &fixture,
        "security.protocol=SSL\nssl.ca.location=@/ca.pem\nssl.certificate.location=cert\nssl.key.location=key",
    );
    let old = SECURED.certificate.issue(Some(SystemTime::now() + Duration::from_secs(15)));
    let expiry = now_ms() + 16_000;
    ["cert", "key"].into_iter().zip(old).for_each(|(name, pem)| std::fs::write(builder.path(name), pem).unwrap());
    let app = builder.start();
    fixture.expect(&app, current_figures());

    let [certificate, key] = SECURED.certificate.issue(None);
    std::fs::write(app.builder.path("cert"), certificate).unwrap();
    eventually(|| app.cluster()["notices"].to_string(), |notices| notices.contains("do not belong together"));
    std::fs::write(app.builder.path("key"), key).unwrap();
    app.watch_polls(2, expiry, || {});
    assert_eq!(app.cluster()["counts"]["failures"], 0);
    SECURED.cluster.listener(1, "ROTATED").drop_connections();
    fixture.commit(&[(0, 9)]);
    fixture.expect(&app, serde_json::json!({"lag": 1, "stale": false}));
}
