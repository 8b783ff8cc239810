//! Gets a token from an OAuth issuer, from the settings, or from a file that another program renews.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::Value;

use super::error::SecurityError;
use super::properties::Properties;
use super::token::Token;
use super::token_endpoint::{Secret, TokenEndpoint};

/// Used when neither the issuer nor the token states a lifetime.
const DEFAULT_LIFETIME: Duration = Duration::from_secs(300);

#[derive(Clone, PartialEq)]
pub struct OAuth {
    source: TokenSource,
    extensions: Vec<String>,
}

#[derive(Clone, PartialEq)]
enum TokenSource {
    Given(Secret),
    Endpoint(Box<TokenEndpoint>),
}

impl OAuth {
    /// Removes the OAuth settings from `properties` and from the login module's `options`. Accepts the names that
    /// Kafka, Strimzi and librdkafka use for each setting.
    pub fn take(properties: &mut Properties, options: &mut BTreeMap<String, String>) -> Result<Self, SecurityError> {
        let extensions = take_extensions(properties, options);
        properties.take(&["sasl.oauthbearer.method"]);
        let mut take =
            |names: &[&str]| names.iter().filter_map(|name| options.remove(*name)).chain(properties.take(names)).last();
        let given = Secret::take(&mut take, "oauth.access.token", &["oauth.access.token.location"]);
        let address = take(&["oauth.token.endpoint.uri", "sasl.oauthbearer.token.endpoint.url"]);
        let file_in_address =
            address.as_deref().and_then(|url| url.strip_prefix("file://").or(url.strip_prefix("file:")));
        let source = match given.or(file_in_address.map(|path| Secret::File(path.into()))) {
            Some(token) => TokenSource::Given(token),
            None => TokenSource::Endpoint(Box::new(TokenEndpoint::take(address.as_deref(), &mut take)?)),
        };
        Ok(Self { source, extensions })
    }

    pub async fn fetch_token(&self) -> Result<Token, SecurityError> {
        let (value, stated_lifetime) = match &self.source {
            TokenSource::Given(token) => (token.read()?, None),
            TokenSource::Endpoint(endpoint) => endpoint.request_token().await.map_err(|error| {
                SecurityError::AtIssuer { origin: endpoint.url.origin().ascii_serialization(), cause: Box::new(error) }
            })?,
        };
        let lifetime = stated_lifetime.or_else(|| jwt_time_left(&value)).unwrap_or(DEFAULT_LIFETIME);
        Ok(Token::new(value, lifetime, self.extensions.clone()))
    }
}

/// Returns the SASL extensions as key, value, key, value.
fn take_extensions(properties: &mut Properties, options: &mut BTreeMap<String, String>) -> Vec<String> {
    let mut extensions = Vec::new();
    for prefix in ["extension_", "oauth.sasl.extension."] {
        let from_options = options.extract_if(.., |key, _| key.starts_with(prefix));
        extensions.extend(from_options.flat_map(|(key, value)| [key[prefix.len()..].to_owned(), value]));
    }
    let list = properties.take(&["sasl.oauthbearer.extensions"]).unwrap_or_default();
    for (key, value) in list.split(',').filter_map(|pair| pair.split_once('=')) {
        extensions.extend([key.trim().to_owned(), value.trim().to_owned()]);
    }
    extensions
}

/// Returns the time until the `exp` claim, or `None` if the token is not a JWT with that claim.
fn jwt_time_left(token: &str) -> Option<Duration> {
    let payload = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?;
    let claims: Value = serde_json::from_slice(&payload).ok()?;
    let expires_at = Duration::try_from_secs_f64(claims["exp"].as_f64()?).ok()?;
    Some(expires_at.saturating_sub(SystemTime::now().duration_since(UNIX_EPOCH).ok()?))
}
