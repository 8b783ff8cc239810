//! Requests a token from an OAuth issuer.

use std::path::PathBuf;
use std::time::Duration;

use reqwest::Url;
use reqwest::header::CONTENT_TYPE;
use serde_json::Value;

use super::error::SecurityError;
use super::files::{read_file, read_text};
use super::http_client;
use super::keystore::Keystore;

const JWT_ASSERTION: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";

/// Removes a setting under all of its names, and returns its value.
pub type Take<'a> = &'a mut dyn FnMut(&[&str]) -> Option<String>;

/// A value from the settings, or a file that is read at each login because another program renews it.
#[derive(Clone, PartialEq)]
pub enum Secret {
    Text(String),
    File(PathBuf),
}

impl Secret {
    /// The file wins, as in Strimzi.
    pub fn take(take: Take<'_>, text_name: &str, file_names: &[&str]) -> Option<Self> {
        let text = take(&[text_name]).map(Self::Text);
        take(file_names).map(|path| Self::File(path.into())).or(text)
    }

    pub fn read(&self) -> Result<String, SecurityError> {
        match self {
            Self::Text(text) => Ok(text.clone()),
            Self::File(path) => Ok(read_text(path)?.trim().to_owned()),
        }
    }
}

#[derive(Clone, PartialEq)]
pub struct TokenEndpoint {
    pub url: Url,
    /// The user and password for HTTP basic authentication.
    basic: Option<(String, String)>,
    form: Vec<(&'static str, Secret)>,
    truststore: Option<Keystore>,
}

impl TokenEndpoint {
    pub fn take(address: Option<&str>, take: Take<'_>) -> Result<Self, SecurityError> {
        let url = address
            .and_then(|address| Url::parse(address).ok())
            .filter(|url| ["http", "https"].contains(&url.scheme()))
            .ok_or(SecurityError::NoTokenEndpoint)?;
        let mut endpoint = Self { url, basic: None, form: Vec::new(), truststore: take_truststore(take)? };
        endpoint.take_grant(take)?;
        endpoint.add_field("scope", take(&["scope", "oauth.scope", "sasl.oauthbearer.scope"]));
        endpoint.add_field("audience", take(&["oauth.audience"]));
        if take(&["sasl.oauthbearer.header.urlencode"]).is_some_and(|value| value.eq_ignore_ascii_case("true")) {
            let encode = |text: String| form_urlencoded::byte_serialize(text.as_bytes()).collect();
            endpoint.basic = endpoint.basic.map(|(id, secret)| (encode(id), encode(secret)));
        }
        Ok(endpoint)
    }

    /// If the settings give several grants, it chooses the one that Strimzi's or Kafka's client would.
    fn take_grant(&mut self, take: Take<'_>) -> Result<(), SecurityError> {
        let id = take(&[
            "clientId",
            "oauth.client.id",
            "sasl.oauthbearer.client.id",
            "sasl.oauthbearer.client.credentials.client.id",
        ]);
        let secret = take(&[
            "clientSecret",
            "oauth.client.secret",
            "sasl.oauthbearer.client.secret",
            "sasl.oauthbearer.client.credentials.client.secret",
        ]);
        let refresh_token = Secret::take(take, "oauth.refresh.token", &["oauth.refresh.token.location"]);
        let strimzi_assertion = Secret::take(take, "oauth.client.assertion", &["oauth.client.assertion.location"]);
        let kafka_assertion = take(&["sasl.oauthbearer.assertion.file"]).map(|path| Secret::File(path.into()));
        let client_grant = take(&["oauth.client.credentials.grant.type"]).unwrap_or("client_credentials".to_owned());
        if let Some(refresh_token) = refresh_token {
            self.add_field("grant_type", Some("refresh_token".to_owned()));
            self.form.push(("refresh_token", refresh_token));
            self.add_field("client_id", id.clone());
            self.basic = id.zip(secret);
        } else if let Some(user) = take(&["oauth.password.grant.username"]) {
            let password = take(&["oauth.password.grant.password"]).ok_or(SecurityError::NoGrantPassword)?;
            self.add_field("grant_type", Some("password".to_owned()));
            self.add_field("username", Some(user));
            self.add_field("password", Some(password));
            self.basic = Some((id.ok_or(SecurityError::NoClientCredentials)?, secret.unwrap_or_default()));
        } else if let Some(assertion) = kafka_assertion.or(strimzi_assertion.filter(|_| secret.is_none())) {
            self.add_field("grant_type", Some(client_grant));
            self.add_field("client_id", id);
            self.form.push(("client_assertion", assertion));
            self.add_field(
                "client_assertion_type",
                take(&["oauth.client.assertion.type"]).or(Some(JWT_ASSERTION.to_owned())),
            );
        } else {
            self.add_field("grant_type", Some(client_grant));
            self.basic = Some(id.zip(secret).ok_or(SecurityError::NoClientCredentials)?);
        }
        Ok(())
    }

    fn add_field(&mut self, name: &'static str, value: Option<String>) {
        self.form.extend(value.map(|value| (name, Secret::Text(value))));
    }

    fn body(&self) -> Result<String, SecurityError> {
        let fields: Result<Vec<_>, SecurityError> =
            self.form.iter().map(|(name, value)| Ok((name, value.read()?))).collect();
        Ok(form_urlencoded::Serializer::new(String::new()).extend_pairs(fields?).finish())
    }

    /// Returns the token, and its lifetime if the issuer states one.
    pub async fn request_token(&self) -> Result<(String, Option<Duration>), SecurityError> {
        let trusted_pem = self.truststore.as_ref().map(Keystore::trusted_certificates).transpose()?;
        let request = http_client::build(trusted_pem.as_deref())?.post(self.url.clone());
        let request = self.basic.iter().fold(request, |request, (id, secret)| request.basic_auth(id, Some(secret)));
        let request = request.header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(self.body()?);
        let response = request.send().await.map_err(http_client::root_cause)?;
        let status = response.status();
        let body = response.json::<Value>().await.unwrap_or_default();
        let Some(token) = body["access_token"].as_str() else {
            return Err(SecurityError::TokenRefused { status, code: error_code(&body).map(str::to_owned) });
        };
        let seconds = body["expires_in"].as_u64().or_else(|| body["expires_in"].as_str()?.parse().ok());
        Ok((token.to_owned(), seconds.map(Duration::from_secs)))
    }
}

fn take_truststore(take: Take<'_>) -> Result<Option<Keystore>, SecurityError> {
    take(&["ssl.truststore.type", "oauth.ssl.truststore.type"]);
    let password = take(&["ssl.truststore.password", "oauth.ssl.truststore.password"]);
    let path = take(&["ssl.truststore.location", "oauth.ssl.truststore.location", "https.ca.location"]);
    let inline = take(&["ssl.truststore.certificates", "oauth.ssl.truststore.certificates", "https.ca.pem"]);
    let inline = inline.map(|pem| Ok(super::pem::restore_line_breaks(&pem).into()));
    let bytes = inline.or_else(|| path.map(|path| read_file(path.as_ref()))).transpose()?;
    Ok(bytes.map(|bytes| Keystore { setting: "the issuer's truststore", bytes, password, key_password: None }))
}

/// Only a short code such as `invalid_client` is safe to show. An error's description may quote the client secret.
fn error_code(body: &Value) -> Option<&str> {
    body["error"]
        .as_str()
        .filter(|code| code.len() < 40 && code.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_'))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The basic credentials and the body for these settings.
    fn request(settings: &[(&str, &str)]) -> (Option<String>, String) {
        let mut take = |names: &[&str]| {
            settings.iter().find(|(name, _)| names.contains(name)).map(|(_, value)| (*value).to_owned())
        };
        let endpoint = TokenEndpoint::take(Some("https://issuer.example"), &mut take).unwrap();
        (endpoint.basic.clone().map(|(id, secret)| format!("{id}:{secret}")), endpoint.body().unwrap())
    }

    #[test]
    fn each_grant_is_sent_as_strimzi_sends_it() {
        let id = ("oauth.client.id", "me");
        assert_eq!(
            request(&[id, ("oauth.refresh.token", "r")]),
            (None, "grant_type=refresh_token&refresh_token=r&client_id=me".into())
        );
        assert_eq!(
            request(&[id, ("oauth.password.grant.username", "u"), ("oauth.password.grant.password", "p&")]),
            (Some("me:".into()), "grant_type=password&username=u&password=p%26".into())
        );
        let (basic, body) = request(&[id, ("oauth.client.assertion", "a")]);
        assert!(
            basic.is_none()
                && body.starts_with(
                    "grant_type=client_credentials&client_id=me&client_assertion=a&client_assertion_type=urn"
                )
        );
    }

    #[test]
    fn the_secret_is_encoded_only_on_request() {
        let basic = |encode| {
            request(&[("clientId", "me"), ("clientSecret", "a b+"), ("sasl.oauthbearer.header.urlencode", encode)]).0
        };
        assert_eq!([basic("false"), basic("true")], [Some("me:a b+".into()), Some("me:a+b%2B".into())]);
    }
}
