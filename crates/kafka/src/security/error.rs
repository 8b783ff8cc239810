//! The errors of security settings and of logins.

use std::path::{Path, PathBuf};

use crate::runtime::RuntimeError;

/// A variant may hold a setting's name, a path, an address or a known word. It must never hold any other value from
/// the settings, because that value may be a secret.
///
/// A library's error is held as text, so that a failed login can be cloned for each client that asks for a token.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum SecurityError {
    // Where another error happened.
    #[error("{}: {cause}", .path.display())]
    InFile { path: PathBuf, cause: Box<SecurityError> },
    #[error("`{key}`: {cause}")]
    InSetting { key: String, cause: Box<SecurityError> },
    #[error("the token issuer at {origin}: {cause}")]
    AtIssuer { origin: String, cause: Box<SecurityError> },

    // Files and their placeholders.
    #[error("cannot read {}: {cause}", .path.display())]
    UnreadableFile { path: PathBuf, cause: String },
    #[error("{} is larger than {max_mebibytes} MiB", .path.display())]
    FileTooLarge { path: PathBuf, max_mebibytes: u64 },
    #[error("line {line} has a malformed \\u escape; write a backslash as \\\\")]
    MalformedEscape { line: usize },
    #[error("a placeholder has no closing `}}`")]
    UnclosedPlaceholder,
    #[error("the placeholder of an environment variable takes only the variable's name")]
    PathInVariablePlaceholder,
    #[error("the variable {0} is not set")]
    VariableNotSet(String),
    #[error("{path} has no `{key}`")]
    ProvidedKeyMissing { path: String, key: String },
    #[error("the config provider `{0}` is not supported; use EnvVar, File or Directory")]
    UnsupportedProvider(String),

    // General settings.
    #[error("the security protocol must be one of {}", .allowed.join(", "))]
    UnknownProtocol { allowed: &'static [&'static str] },
    #[error("`{key}` has a value that librdkafka does not accept")]
    InvalidValue { key: String },

    #[error(
        "`{0}` changes how a client logs in, and Tidemark cannot honour it; remove it if the login works without it"
    )]
    UnsupportedSetting(String),

    // JAAS.
    #[error("the file has no KafkaClient section")]
    NoKafkaClientSection,
    #[error("the JAAS entry must begin with a login module and `required`")]
    NoLoginModule,
    #[error("each option must be written key=\"value\"")]
    MalformedJaasOption,
    #[error("a quote is not closed; in a properties file, write a quote inside a value as \\\\\"")]
    UnclosedQuote,

    // Keystores.
    #[error("the content is not PEM, PKCS#12 or JKS")]
    UnknownKeystoreFormat,
    #[error("its password is wrong or missing, or the file is damaged")]
    WrongKeystorePassword,
    #[error("`ssl.key.password` is wrong or missing")]
    WrongKeyPassword,
    #[error(
        "`{setting}` has no private key, and no other setting gives one; add `ssl.key.location` or `ssl.keystore.key`"
    )]
    NoPrivateKey { setting: &'static str },
    #[error(
        "`{setting}` has no certificate, and no other setting gives one; \
         add `ssl.certificate.location` or `ssl.keystore.certificate.chain`"
    )]
    NoClientCertificate { setting: &'static str },
    #[error("`{setting}` has no certificate")]
    EmptyTruststore { setting: &'static str },

    // SASL settings.
    #[error("SASL needs `sasl.mechanism` and a login, in --command-config or --jaas-config")]
    NoMechanism,
    #[error("`sasl.mechanism` must be PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER, AWS_MSK_IAM or GSSAPI")]
    UnknownMechanism,
    #[error("{mechanism} needs a {option}, in `sasl.jaas.config` or `{key}`")]
    MissingCredential { mechanism: String, option: &'static str, key: &'static str },
    #[error("delegation tokens (`tokenauth`) are not supported; use a SCRAM user")]
    DelegationToken,
    #[error(
        "this build has no Kerberos (GSSAPI); build it with `--features kerberos`, or choose another `sasl.mechanism`"
    )]
    KerberosNotBuilt,
    #[error("OAUTHBEARER needs `sasl.oauthbearer.token.endpoint.url`: https://…, or file:… for a token in a file")]
    NoTokenEndpoint,
    #[error("OAUTHBEARER needs `clientId` and `clientSecret` in `sasl.jaas.config`")]
    NoClientCredentials,
    #[error("`oauth.password.grant.username` needs `oauth.password.grant.password`")]
    NoGrantPassword,

    // Fetching a token.
    #[error("{0}")]
    Http(String),
    #[error("the response was {status}, with {}", .code.as_deref().unwrap_or("no token"))]
    TokenRefused { status: reqwest::StatusCode, code: Option<String> },
    #[error("no token arrived within {seconds} s")]
    TokenTimeout { seconds: u64 },
    #[error("the token has expired")]
    TokenExpired,
    #[error("the brokers' host names contain no AWS region; set AWS_REGION")]
    NoAwsRegion,
    #[error("no AWS credentials are in the environment, a profile or a role")]
    NoAwsCredentials,
    #[error("the AWS profile {profile} gives no credentials: {cause}")]
    AwsProfile { profile: String, cause: String },
    #[error("AWS credentials cannot be read: {0}")]
    AwsCredentials(String),
    #[error("the role {role} cannot be assumed: {cause}")]
    CannotAssumeRole { role: String, cause: String },
    #[error(transparent)]
    Runtime(#[from] RuntimeError),
}

impl SecurityError {
    pub(super) fn in_file(self, path: &Path) -> Self {
        Self::InFile { path: path.into(), cause: Box::new(self) }
    }

    pub(super) fn in_setting(self, key: &str) -> Self {
        Self::InSetting { key: key.to_owned(), cause: Box::new(self) }
    }
}
