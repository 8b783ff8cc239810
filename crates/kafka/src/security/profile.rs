//! The security settings of a connection, as read from the files at one moment.

use std::collections::BTreeMap;

use rdkafka::ClientConfig;
use rdkafka::error::KafkaError;
use rdkafka::types::RDKafkaConfRes;

use super::addresses::normalize_brokers;
use super::error::SecurityError;
use super::login::Issuer;
use super::properties::Properties;
use super::sasl::Sasl;
use super::source::SecuritySource;
use super::tls::Tls;
use super::unsupported::check_supported;

const PROTOCOLS: [&str; 4] = ["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"];
/// Prefixes of librdkafka's connection settings. Its other settings could change what Tidemark reads, or make it commit.
const PASSTHROUGH_PREFIXES: [&str; 11] = [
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
pub struct SecurityProfile {
    pub protocol: String,
    /// The value of `bootstrap.servers`.
    pub brokers: Option<String>,
    /// The settings that have no effect.
    pub unused: Vec<String>,
    tls: Tls,
    sasl: Sasl,
    passthrough: BTreeMap<String, String>,
}

/// Prints only the protocol, because the other fields hold secrets.
impl std::fmt::Debug for SecurityProfile {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.protocol)
    }
}

/// A line that was meant to continue a long value is parsed as a key. It may be part of a secret, and must not be shown.
fn looks_like_setting(key: &str) -> bool {
    (key.contains('.') || ["acks", "retries"].contains(&key))
        && key.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"._-".contains(&byte))
}

fn is_unknown_key(error: &KafkaError) -> bool {
    matches!(error, KafkaError::ClientConfig(RDKafkaConfRes::RD_KAFKA_CONF_UNKNOWN, ..))
}

impl SecurityProfile {
    pub fn read(security: &SecuritySource) -> Result<Self, SecurityError> {
        let mut properties = security.command_config.as_deref().map(Properties::read).transpose()?.unwrap_or_default();
        let protocol = security.protocol.clone().into_iter().chain(properties.take(&["security.protocol"])).next();
        let protocol = protocol
            .map_or(PROTOCOLS[0].to_owned(), |name| name.to_uppercase().replace("PLAINTEXTSASL", "SASL_PLAINTEXT"));
        if !PROTOCOLS.contains(&&*protocol) {
            return Err(SecurityError::UnknownProtocol { allowed: &PROTOCOLS });
        }
        let brokers =
            properties.take(&["metadata.broker.list", "bootstrap.servers"]).map(|brokers| normalize_brokers(&brokers));
        let tls = if protocol.ends_with("SSL") { Tls::take(&mut properties)? } else { Tls::default() };
        let sasl = if protocol.starts_with("SASL") { Sasl::take(&mut properties, security)? } else { Sasl::default() };
        let mut profile =
            Self { protocol, brokers, unused: sasl.unused.clone(), tls, sasl, passthrough: BTreeMap::new() };
        properties.entries.into_iter().try_for_each(|(key, value)| profile.add_remaining_setting(key, value))?;
        profile.unused.dedup();
        Ok(profile)
    }

    /// Records a remaining setting as one to pass to librdkafka, or as unused.
    fn add_remaining_setting(&mut self, key: String, value: String) -> Result<(), SecurityError> {
        let value = match &*key {
            "ssl.endpoint.identification.algorithm" if value.is_empty() => "none".to_owned(),
            _ => value,
        };
        let is_inapplicable =
            (key.starts_with("ssl.") && !self.has_tls()) || (key.starts_with("sasl.") && self.mechanism().is_none());
        if !is_inapplicable && !value.is_empty() && key.contains('.') {
            check_supported(&key, &value)?;
        }
        let is_java_only = value == "-1" || (key == "ssl.cipher.suites" && value.starts_with("TLS_"));
        let is_passthrough =
            PASSTHROUGH_PREFIXES.iter().any(|prefix| key.starts_with(prefix)) && !is_inapplicable && !is_java_only;
        match is_passthrough.then(|| ClientConfig::new().set(&key, &value).create_native_config()) {
            Some(Ok(_)) => drop(self.passthrough.insert(key, value)),
            Some(Err(error)) if !is_unknown_key(&error) => return Err(SecurityError::InvalidValue { key }),
            _ if looks_like_setting(&key) => self.unused.push(key),
            _ => self
                .unused
                .push("a line that is not a setting (is a backslash missing on the line before it?)".to_owned()),
        }
        Ok(())
    }

    pub(crate) fn is_plaintext(&self) -> bool {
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

    /// Returns the settings for librdkafka. This opens the keystores, which is slow.
    pub(crate) fn settings(&self) -> Result<BTreeMap<String, String>, SecurityError> {
        let mut settings = self.tls.settings()?;
        if self.has_tls() && !self.tls.has_truststore() {
            settings.push(("ssl.ca.location", std::env::var("SSL_CERT_FILE").unwrap_or("probe".to_owned())));
        }
        settings.extend(self.sasl.settings.clone());
        settings.push(("security.protocol", self.protocol.clone()));
        Ok(settings.into_iter().map(|(key, value)| (key.to_owned(), value)).chain(self.passthrough.clone()).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &[u8]) -> Result<SecurityProfile, SecurityError> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        SecurityProfile::read(&SecuritySource { command_config: Some(file.path().into()), ..SecuritySource::default() })
    }

    #[test]
    fn a_password_is_the_same_in_every_syntax_and_encoding() {
        let java = "\u{feff}# prod\r\nsecurity.protocol = sasl_plaintext \r\nsasl.mechanism: SCRAM-SHA-512\r\n\
            sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required \\ \r\n  username='u' \\\r\n  password=\"a$b\\\\\"c;dé\";\r\n";
        let librdkafka = "security.protocol=SASL_PLAINTEXT\nsasl.mechanisms=SCRAM-SHA-512\nsasl.username=u\nsasl.password=a$b\"c;d\\u00e9";
        let utf16 = Vec::from_iter(java.encode_utf16().flat_map(u16::to_le_bytes));
        let latin1 = Vec::from_iter(java.chars().skip(1).map(|c| c as u8));
        for text in [java.as_bytes(), librdkafka.as_bytes(), &utf16, &latin1] {
            let profile = read(text).unwrap();
            assert_eq!(
                (&*profile.settings().unwrap()["sasl.password"], profile.user(), &*profile.unused),
                ("a$b\"c;dé", Some("u"), &[][..])
            );
        }
    }

    #[test]
    fn unused_settings_are_named_and_stray_lines_are_not_shown() {
        let profile =
            read(b"group.id=g\nssl.truststore.location=x\nclient.id=me\nenable.auto.commit=true\nCanary123\n").unwrap();
        assert_eq!(profile.unused[1..], ["enable.auto.commit", "group.id", "ssl.truststore.location"]);
        assert!(!profile.unused[0].contains("Canary") && profile.settings().unwrap()["client.id"] == "me");
    }

    #[test]
    fn settings_that_java_accepts_are_accepted() {
        let profile =
            read(b"# from C:\\users\\me\nacks=all\nconnections.max.idle.ms=-1\nreconnect.backoff.ms=5000").unwrap();
        assert_eq!(profile.unused, ["acks", "connections.max.idle.ms", "reconnect.backoff.ms"]);
        let misquoted = read(b"security.protocol=SASL_SSL\nsasl.jaas.config=a.PlainLoginModule required username=u password='a'canary='b';");
        assert_eq!(misquoted.unwrap().unused, ["1 option of the login module"]);
    }

    #[test]
    fn a_setting_that_would_change_the_login_is_refused_by_name() {
        let plain = "security.protocol=SASL_SSL\nsasl.jaas.config=a.PlainLoginModule required username=u password=p";
        for (rest, key) in [
            (";\nsasl.login.callback.handler.class=com.example.Vault", "sasl.login.callback.handler.class"),
            (";\nsasl.oauthbearer.assertion.claim.iss=me", "sasl.oauthbearer.assertion.claim.iss"),
            (" awsShouldUseFips=true;", "awsShouldUseFips"),
        ] {
            let error = read(format!("{plain}{rest}").as_bytes()).unwrap_err();
            assert_eq!(error, SecurityError::UnsupportedSetting(key.to_owned()));
        }
        assert!(read(format!("{plain} awsShouldUseFips=false;").as_bytes()).is_ok());
    }

    #[test]
    fn a_lone_carriage_return_ends_a_line() {
        assert_eq!(read(b"# prod\rbootstrap.servers=SSL://a:1\r").unwrap().brokers.as_deref(), Some("a:1"));
    }

    #[test]
    fn placeholders_are_filled() {
        let text = "config.providers=e\nconfig.providers.e.class=org.apache.kafka.common.config.provider.EnvVarConfigProvider\nclient.id=a-${e:CARGO_PKG_NAME}";
        assert_eq!(read(text.as_bytes()).unwrap().settings().unwrap()["client.id"], "a-tidemark-kafka");
    }

    #[test]
    fn errors_name_the_cause_and_never_the_value() {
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
            let error = read(text.as_bytes()).unwrap_err().to_string();
            assert!(error.contains(cause) && !error.contains("canary"), "{error}");
        }
    }
}
