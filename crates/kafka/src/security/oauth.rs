//! A token from an OAuth issuer, by client credentials, or from a file that something else renews.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use reqwest::Url;
use reqwest::header::CONTENT_TYPE;
use serde_json::Value;

use super::keystore::Keystore;
use super::login::Token;
use super::properties::{Properties, read_file, text_of};
use super::{tls, web};

/// For a token that does not say.
const USUAL_LIFE: Duration = Duration::from_secs(300);

#[derive(Clone, PartialEq)]
pub struct OAuth {
    source: Source,
    extensions: Vec<String>,
}

#[derive(Clone, PartialEq)]
enum Source {
    File(PathBuf),
    Endpoint { url: Url, client: [String; 2], form: Vec<(&'static str, String)>, trust: Option<Box<Keystore>> },
}

impl OAuth {
    /// Kafka's, Strimzi's and librdkafka's names for each setting are all taken.
    pub fn take(properties: &mut Properties, options: &mut BTreeMap<String, String>) -> Result<Self, String> {
        let named = options.extract_if(.., |key, _| key.starts_with("extension_"));
        let mut extensions =
            Vec::from_iter(named.flat_map(|(key, value)| [key["extension_".len()..].to_owned(), value]));
        let listed = properties.take(&["sasl.oauthbearer.extensions"]).unwrap_or_default();
        extensions.extend(
            listed
                .split(',')
                .filter_map(|pair| pair.split_once('='))
                .flat_map(|(key, value)| [key, value].map(|text| text.trim().to_owned())),
        );
        properties.take(&["sasl.oauthbearer.method"]);
        let mut take =
            |names: &[&str]| names.iter().filter_map(|name| options.remove(*name)).chain(properties.take(names)).last();
        let file = take(&["oauth.access.token.location"]);
        let address = take(&["oauth.token.endpoint.uri", "sasl.oauthbearer.token.endpoint.url"]);
        if let Some(path) = file
            .as_deref()
            .or(address.as_deref().and_then(|url| url.strip_prefix("file://").or(url.strip_prefix("file:"))))
        {
            return Ok(Self { source: Source::File(path.into()), extensions });
        }
        let url = address.and_then(|url| Url::parse(&url).ok()).filter(|url| ["http", "https"].contains(&url.scheme()));
        let url = url.ok_or(
            "OAUTHBEARER needs `sasl.oauthbearer.token.endpoint.url`: https://…, or file:… for a token in a file",
        )?;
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
        let client =
            id.zip(secret).ok_or("OAUTHBEARER needs `clientId` and `clientSecret` in `sasl.jaas.config`")?.into();
        let form = [
            ("grant_type", Some("client_credentials".to_owned())),
            ("scope", take(&["scope", "oauth.scope", "sasl.oauthbearer.scope"])),
            ("audience", take(&["oauth.audience"])),
        ];
        take(&["ssl.truststore.type", "oauth.ssl.truststore.type"]);
        let password = take(&["ssl.truststore.password", "oauth.ssl.truststore.password"]);
        let trust = take(&["ssl.truststore.location", "oauth.ssl.truststore.location", "https.ca.location"])
            .map(|path| read_file(path.as_ref()));
        let trust = trust.transpose()?.map(|bytes| {
            Box::new(Keystore { setting: "the issuer's truststore", bytes, password, key_password: None })
        });
        let form = form.into_iter().filter_map(|(key, value)| Some((key, value?))).collect();
        Ok(Self { source: Source::Endpoint { url, client, form, trust }, extensions })
    }

    pub async fn token(&self) -> Result<Token, String> {
        let (value, stated_life) = match &self.source {
            Source::File(path) => (text_of(&read_file(path)?).trim().to_owned(), None),
            Source::Endpoint { url, client, form, trust } => {
                let answer = ask(url, client, form, trust.as_deref()).await;
                answer
                    .map_err(|cause| format!("the token issuer at {}: {cause}", url.origin().ascii_serialization()))?
            }
        };
        let lasts = stated_life.or_else(|| life_in(&value)).unwrap_or(USUAL_LIFE);
        Ok(Token::new(value, lasts, self.extensions.clone()))
    }
}

async fn ask(
    url: &Url,
    [id, secret]: &[String; 2],
    form: &[(&str, String)],
    trust: Option<&Keystore>,
) -> Result<(String, Option<Duration>), String> {
    let request = web::client(trust.map(tls::authorities).transpose()?.as_deref())?
        .post(url.clone())
        .basic_auth(id, Some(secret));
    let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish();
    let response = request
        .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
        .body(body)
        .send()
        .await
        .map_err(web::root_cause)?;
    let (status, answer) = (response.status(), response.json::<Value>().await.unwrap_or_default());
    // Only the code of an error is repeated: its description may quote the request.
    let code = answer["error"]
        .as_str()
        .filter(|code| code.len() < 40 && code.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_'));
    let refused = || format!("it answered {status}, with {}", code.unwrap_or("no token"));
    let life = answer["expires_in"].as_u64().or_else(|| answer["expires_in"].as_str()?.parse().ok());
    Ok((answer["access_token"].as_str().ok_or_else(refused)?.to_owned(), life.map(Duration::from_secs)))
}

/// What a JWT says is left of its life.
fn life_in(token: &str) -> Option<Duration> {
    let claims: Value = serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?).ok()?;
    Some(
        Duration::try_from_secs_f64(claims["exp"].as_f64()?)
            .ok()?
            .saturating_sub(SystemTime::now().duration_since(UNIX_EPOCH).ok()?),
    )
}
