//! Refuses the settings that would change a login, and that Tidemark cannot honour. Ignoring one could log in as
//! someone else, or fail with a message that hides the cause.

use super::error::SecurityError;

/// The start of a setting's name, and the ends of the values that ask for what Tidemark does anyway.
const UNSUPPORTED: [(&str, &[&str]); 16] = [
    ("sasl.login.class", &[".DefaultLogin", ".KerberosLogin", ".OAuthBearerRefreshingLogin"]),
    (
        "sasl.oauthbearer.jwt.retriever.class",
        &[".DefaultJwtRetriever", ".ClientCredentialsJwtRetriever", ".FileJwtRetriever"],
    ),
    ("sasl.oauthbearer.assertion.", &[]),
    ("sasl.oauthbearer.grant.type", &["client_credentials"]),
    ("sasl.oauthbearer.metadata.authentication.type", &["none"]),
    ("enable.sasl.oauthbearer.unsecure.jwt", &["false"]),
    ("ssl.engine.factory.class", &[".DefaultSslEngineFactory"]),
    // Options of a login module.
    ("unsecuredLogin", &[]),
    ("ssl.keystore.location", &[]),
    ("ssl.keystore.key", &[]),
    ("oauth.ssl.keystore.", &[]),
    ("oauth.ssl.endpoint.identification.algorithm", &["https", "HTTPS"]),
    ("awsRoleAccessKeyId", &[]),
    ("awsShouldUseFips", &["false"]),
    ("awsMskRegionProvider", &[]),
    ("ticketCache", &[]),
];

/// Checks a setting, or an option of the login module, that no parser has taken.
pub fn check_supported(key: &str, value: &str) -> Result<(), SecurityError> {
    let is_refused = |(start, harmless): &(&str, &[&str])| {
        key.starts_with(start) && !harmless.iter().any(|end| value.ends_with(end))
    };
    if UNSUPPORTED.iter().any(is_refused) { Err(SecurityError::UnsupportedSetting(key.to_owned())) } else { Ok(()) }
}
