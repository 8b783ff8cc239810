//! A login with Kerberos, against a real KDC and a real broker. Only `./x test --kerberos` builds this test.

use serde_json::json;
use tidemark_testkit::{Cluster, ClusterOptions, Kdc};

use crate::support::fixture::Fixture;
use crate::support::secured_cluster::await_poll_error;

#[test]
fn kerberos_logs_in_with_a_keytab_and_the_path_of_kinit() {
    let kdc = Kdc::start(&["kafka/127.0.0.1", "kafka/localhost", "tidemark"]).unwrap();
    let login = |principal: &str| {
        let keytab = kdc.keytab().display().to_string();
        format!(
            r#"com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true storeKey=true keyTab="{keytab}" principal="{principal}";"#
        )
    };
    let options = ClusterOptions {
        settings: format!(
            "sasl.kerberos.service.name=kafka\nlistener.name.krb.sasl.enabled.mechanisms=GSSAPI\nlistener.name.krb.gssapi.sasl.jaas.config={}",
            login("kafka/127.0.0.1@TIDEMARK.TEST")
        ),
        listeners: vec![("KRB", "SASL_PLAINTEXT")],
        java_options: vec![format!("-Djava.security.krb5.conf={}", kdc.settings().display())],
        ..ClusterOptions::default()
    };
    let cluster = Cluster::start(&options).unwrap();
    let fixture = Fixture::on_cluster(cluster.kafka(), &[10]);
    fixture.commit(&[(0, 7)]);
    let start = |principal: &str| {
        let builder = fixture.builder().flags(&[
            "--brokers",
            &cluster.listener(1, "KRB").address(),
            "--command-config",
            "client",
        ]);
        let properties = "security.protocol=SASL_PLAINTEXT\nsasl.kerberos.service.name=kafka\nsasl.kerberos.kinit.cmd=/usr/bin/kinit";
        std::fs::write(builder.path("client"), format!("{properties}\nsasl.jaas.config={}", login(principal))).unwrap();
        builder.env("KRB5_CONFIG", &kdc.settings().to_string_lossy()).env("KRB5CCNAME", "FILE:tickets").start()
    };
    fixture.expect(&start("tidemark@TIDEMARK.TEST"), json!({"lag": 3, "stale": false}));
    await_poll_error(&start("stranger@TIDEMARK.TEST"), "check the keytab");
}
