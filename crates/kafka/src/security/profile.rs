//! The settings of a connection, as the files have them now.

use std::collections::BTreeMap;

use rdkafka::ClientConfig;

use super::Security;
use super::login::Issuer;
use super::properties::Properties;
use super::sasl::Sasl;
use super::tls::Tls;

const PROTOCOLS: [&str; 4] = ["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"];
/// librdkafka's keys about connecting. Its others would change what Tidemark reads, or make it commit.
const PASSED_ON: [&str; 11] = [
    "ssl.",
    "sasl.",
    "enable.ssl.",
    "socket.",
    "client.id",
    "client.rack",
    "client.dns.",
    "broker.address.",
    "connections.",
    "receive.message.max.bytes",
    "debug",
];

#[derive(Clone, PartialEq)]
pub struct Profile {
    pub protocol: String,
    /// `bootstrap.servers`
    pub brokers: Option<String>,
    /// The settings that have no effect.
    pub unused: Vec<String>,
    tls: Tls,
    sasl: Sasl,
    passed_on: BTreeMap<String, String>,
}

impl std::fmt::Debug for Profile {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.protocol)
    }
}

fn without_protocols(brokers: &str) -> String {
    Vec::from_iter(
        brokers
            .split(',')
            .filter_map(|address| address.rsplit("://").next())
            .map(str::trim)
            .filter(|address| !address.is_empty()),
    )
    .join(",")
}

/// A line that has come loose from a long value may be part of a secret.
fn is_a_setting(key: &str) -> bool {
    (key.contains('.') || ["acks", "retries"].contains(&key))
        && key.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"._-".contains(&byte))
}

impl Profile {
    pub fn read(security: &Security) -> Result<Self, String> {
        let mut properties = security.command_config.as_deref().map(Properties::read).transpose()?.unwrap_or_default();
        let protocol = security.protocol.clone().into_iter().chain(properties.take(&["security.protocol"])).next();
        let protocol = protocol
            .map_or(PROTOCOLS[0].to_owned(), |word| word.to_uppercase().replace("PLAINTEXTSASL", "SASL_PLAINTEXT"));
        if !PROTOCOLS.contains(&&*protocol) {
            return Err(format!("the security protocol must be one of {}", PROTOCOLS.join(", ")));
        }
        let brokers =
            properties.take(&["metadata.broker.list", "bootstrap.servers"]).map(|listed| without_protocols(&listed));
        let tls = if protocol.ends_with("SSL") { Tls::take(&mut properties)? } else { Tls::default() };
        let sasl = if protocol.starts_with("SASL") { Sasl::take(&mut properties, security)? } else { Sasl::default() };
        let mut profile =
            Self { protocol, brokers, unused: sasl.unused.clone(), tls, sasl, passed_on: BTreeMap::new() };
        properties.entries.into_iter().try_for_each(|(key, value)| profile.pass_on(key, value))?;
        profile.unused.dedup();
        Ok(profile)
    }

    fn pass_on(&mut self, key: String, value: String) -> Result<(), String> {
        let value = match &*key {
            "ssl.endpoint.identification.algorithm" if value.is_empty() => "none".to_owned(),
            _ => value,
        };
        let is_idle =
            (key.starts_with("ssl.") && !self.has_tls()) || (key.starts_with("sasl.") && self.mechanism().is_none());
        let is_javas_own = value == "-1" || (key == "ssl.cipher.suites" && value.starts_with("TLS_"));
        let is_wanted = PASSED_ON.iter().any(|start| key.starts_with(start)) && !is_idle && !is_javas_own;
        match is_wanted.then(|| ClientConfig::new().set(&key, &value).create_native_config()) {
            Some(Ok(_)) => drop(self.passed_on.insert(key, value)),
            Some(Err(error)) if !error.to_string().contains("No such configuration") => {
                return Err(format!("`{key}` has a value that librdkafka does not take"));
            }
            _ if is_a_setting(&key) => self.unused.push(key),
            _ => self.unused.push("a line that is no setting (does the one before lack its backslash?)".to_owned()),
        }
        Ok(())
    }

    pub(crate) fn is_plain(&self) -> bool {
        self.protocol == PROTOCOLS[0]
    }

    pub fn has_tls(&self) -> bool {
        self.protocol.ends_with("SSL")
    }

    pub fn mechanism(&self) -> Option<&str> {
        Some(&*self.sasl.mechanism).filter(|mechanism| !mechanism.is_empty())
    }

    pub fn user(&self) -> Option<&str> {
        self.sasl.settings.get("sasl.username").map(String::as_str)
    }

    pub(crate) fn issuer(&self) -> Option<&Issuer> {
        self.sasl.issuer.as_ref()
    }

    /// For librdkafka. Opening a keystore takes a while.
    pub(crate) fn settings(&self) -> Result<BTreeMap<String, String>, String> {
        let system = (self.has_tls() && !self.tls.has_trust())
            .then(|| ("ssl.ca.location", std::env::var("SSL_CERT_FILE").unwrap_or("probe".to_owned())));
        let own = self
            .tls
            .settings()?
            .into_iter()
            .chain(system)
            .chain(self.sasl.settings.clone())
            .chain([("security.protocol", self.protocol.clone())]);
        Ok(own.map(|(key, value)| (key.to_owned(), value)).chain(self.passed_on.clone()).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &[u8]) -> Result<Profile, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        Profile::read(&Security { command_config: Some(file.path().into()), ..Security::default() })
    }

    #[test]
    fn a_password_survives_each_way_of_writing_it() {
        let java = "\u{feff}# prod\r\nsecurity.protocol = sasl_plaintext \r\nsasl.mechanism: SCRAM-SHA-512\r\n\
            sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \\ \r\n  username='u' \\\r\n  password=\"a$b\\\\\"c;dé\";\r\n";
        let native = "security.protocol=SASL_PLAINTEXT\nsasl.mechanisms=SCRAM-SHA-512\nsasl.username=u\nsasl.password=a$b\"c;d\\u00e9";
        let wide = Vec::from_iter(java.encode_utf16().flat_map(u16::to_le_bytes));
        let latin = Vec::from_iter(java.chars().skip(1).map(|c| c as u8));
        for text in [java.as_bytes(), native.as_bytes(), &wide, &latin] {
            let profile = read(text).unwrap();
            assert_eq!(
                (&*profile.settings().unwrap()["sasl.password"], profile.user(), &*profile.unused),
                ("a$b\"c;dé", Some("u"), &[][..])
            );
        }
    }

    #[test]
    fn what_has_no_effect_is_named_but_no_stray_secret() {
        let profile =
            read(b"group.id=g\nssl.truststore.location=x\nclient.id=me\nenable.auto.commit=true\nCanary123\n").unwrap();
        assert_eq!(profile.unused[1..], ["enable.auto.commit", "group.id", "ssl.truststore.location"]);
        assert!(!profile.unused[0].contains("Canary") && profile.settings().unwrap()["client.id"] == "me");
    }

    #[test]
    fn what_java_takes_is_never_refused() {
        let profile =
            read(b"# from C:\\users\\me\nacks=all\nconnections.max.idle.ms=-1\nreconnect.backoff.ms=5000").unwrap();
        assert_eq!(profile.unused, ["acks", "connections.max.idle.ms", "reconnect.backoff.ms"]);
        let torn = read(b"security.protocol=SASL_SSL\nsasl.jaas.config=a.PlainLoginModule required username=u password='a'canary='b';");
        assert_eq!(torn.unwrap().unused, ["1 option of the login module"]);
    }

    #[test]
    fn placeholders_are_filled() {
        let text = "config.providers=e\nconfig.providers.e.class=org.apache.kafka.common.config.provider.EnvVarConfigProvider\nclient.id=a-${e:CARGO_PKG_NAME}";
        assert_eq!(read(text.as_bytes()).unwrap().settings().unwrap()["client.id"], "a-tidemark-kafka");
    }

    #[test]
    fn each_refusal_names_its_cause_and_no_value() {
        for (text, cause) in [
            ("security.protocol=canary", "must be one of PLAINTEXT"),
            ("security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\nsasl.username=canary", "PLAIN needs a password"),
            (
                "security.protocol=SASL_SSL\nsasl.jaas.config=a.PlainLoginModule required password=\"canary;",
                "a quote is not closed",
            ),
            ("security.protocol=SASL_SSL\nsasl.mechanism=OAUTHBEARER", "needs `sasl.oauthbearer.token.endpoint.url`"),
            ("socket.timeout.ms=canary", "`socket.timeout.ms` has a value"),
            ("a=1\nb=C:\\users\\canary", "line 2 has a malformed"),
        ] {
            let error = read(text.as_bytes()).unwrap_err();
            assert!(error.contains(cause) && !error.contains("canary"), "{error}");
        }
    }
}
