//! Gets a token from an OAuth issuer with client credentials, or from a file that another program renews.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use reqwest::Url;
use reqwest::header::CONTENT_TYPE;
use serde_json::Value;

use super::error::SecurityError;
use super::files::{read_file, read_text};
use super::http_client;
use super::keystore::Keystore;
use super::properties::Properties;
use super::token::Token;

/// Used when neither the issuer nor the token states a lifetime.
const DEFAULT_LIFETIME: Duration = Duration::from_secs(300);

#[derive(Clone, PartialEq)]
pub struct OAuth {
    source: TokenSource,
    extensions: Vec<String>,
}

#[derive(Clone, PartialEq)]
enum TokenSource {
    File(PathBuf),
    Endpoint(Box<TokenEndpoint>),
}

#[derive(Clone, PartialEq)]
struct TokenEndpoint {
    url: Url,
    client_id: String,
    client_secret: String,
    form: Vec<(&'static str, String)>,
    truststore: Option<Keystore>,
}

impl OAuth {
    /// Removes the OAuth settings from `properties` and from the login module's `options`. Accepts the names that
    /// Kafka, Strimzi and librdkafka use for each setting.
    pub fn take(properties: &mut Properties, options: &mut BTreeMap<String, String>) -> Result<Self, SecurityError> {
        let extensions = take_extensions(properties, options);
        properties.take(&["sasl.oauthbearer.method"]);
        let mut take =
            |names: &[&str]| names.iter().filter_map(|name| options.remove(*name)).chain(properties.take(names)).last();
        let file = take(&["oauth.access.token.location"]);
        let address = take(&["oauth.token.endpoint.uri", "sasl.oauthbearer.token.endpoint.url"]);
        let file_in_address =
            address.as_deref().and_then(|url| url.strip_prefix("file://").or(url.strip_prefix("file:")));
        let source = match file.as_deref().or(file_in_address) {
            Some(path) => TokenSource::File(path.into()),
            None => TokenSource::Endpoint(Box::new(TokenEndpoint::take(address.as_deref(), take)?)),
        };
        Ok(Self { source, extensions })
    }

    pub async fn fetch_token(&self) -> Result<Token, SecurityError> {
        let (value, stated_lifetime) = match &self.source {
            TokenSource::File(path) => (read_text(path)?.trim().to_owned(), None),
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
    let from_options = options.extract_if(.., |key, _| key.starts_with("extension_"));
    let mut extensions =
        Vec::from_iter(from_options.flat_map(|(key, value)| [key["extension_".len()..].to_owned(), value]));
    let list = properties.take(&["sasl.oauthbearer.extensions"]).unwrap_or_default();
    for (key, value) in list.split(',').filter_map(|pair| pair.split_once('=')) {
        extensions.extend([key.trim().to_owned(), value.trim().to_owned()]);
    }
    extensions
}

impl TokenEndpoint {
    /// `take` removes a setting under all of its names, and returns its value.
    fn take(address: Option<&str>, mut take: impl FnMut(&[&str]) -> Option<String>) -> Result<Self, SecurityError> {
        let url = address
            .and_then(|address| Url::parse(address).ok())
            .filter(|url| ["http", "https"].contains(&url.scheme()))
            .ok_or(SecurityError::NoTokenEndpoint)?;
        let client_id = take(&[
            "clientId",
            "oauth.client.id",
            "sasl.oauthbearer.client.id",
            "sasl.oauthbearer.client.credentials.client.id",
        ]);
        let client_secret = take(&[
            "clientSecret",
            "oauth.client.secret",
            "sasl.oauthbearer.client.secret",
            "sasl.oauthbearer.client.credentials.client.secret",
        ]);
        let (client_id, client_secret) = client_id.zip(client_secret).ok_or(SecurityError::NoClientCredentials)?;

        let mut form = vec![("grant_type", "client_credentials".to_owned())];
        form.extend(take(&["scope", "oauth.scope", "sasl.oauthbearer.scope"]).map(|scope| ("scope", scope)));
        form.extend(take(&["oauth.audience"]).map(|audience| ("audience", audience)));

        take(&["ssl.truststore.type", "oauth.ssl.truststore.type"]);
        let password = take(&["ssl.truststore.password", "oauth.ssl.truststore.password"]);
        let truststore = take(&["ssl.truststore.location", "oauth.ssl.truststore.location", "https.ca.location"])
            .map(|path| read_file(path.as_ref()))
            .transpose()?
            .map(|bytes| Keystore { setting: "the issuer's truststore", bytes, password, key_password: None });
        Ok(Self { url, client_id, client_secret, form, truststore })
    }

    /// Returns the token, and its lifetime if the issuer states one.
    async fn request_token(&self) -> Result<(String, Option<Duration>), SecurityError> {
        let trusted_pem = self.truststore.as_ref().map(Keystore::trusted_certificates).transpose()?;
        let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(&self.form).finish();
        let response = http_client::build(trusted_pem.as_deref())?
            .post(self.url.clone())
            .basic_auth(&self.client_id, Some(&self.client_secret))
            .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
            .body(form)
            .send()
            .await
            .map_err(http_client::root_cause)?;
        let status = response.status();
        let body = response.json::<Value>().await.unwrap_or_default();
        let Some(token) = body["access_token"].as_str() else {
            return Err(SecurityError::TokenRefused { status, code: error_code(&body).map(str::to_owned) });
        };
        let seconds = body["expires_in"].as_u64().or_else(|| body["expires_in"].as_str()?.parse().ok());
        Ok((token.to_owned(), seconds.map(Duration::from_secs)))
    }
}

/// Only a short code such as `invalid_client` is safe to show. An error's description may quote the client secret.
fn error_code(body: &Value) -> Option<&str> {
    body["error"]
        .as_str()
        .filter(|code| code.len() < 40 && code.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_'))
}

/// Returns the time until the `exp` claim, or `None` if the token is not a JWT with that claim.
fn jwt_time_left(token: &str) -> Option<Duration> {
    let payload = BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?;
    let claims: Value = serde_json::from_slice(&payload).ok()?;
    let expires_at = Duration::try_from_secs_f64(claims["exp"].as_f64()?).ok()?;
    Some(expires_at.saturating_sub(SystemTime::now().duration_since(UNIX_EPOCH).ok()?))
}
