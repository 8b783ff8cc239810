//! The URL and headers of a receiver that takes HTTP POST requests.

use std::collections::BTreeMap;
use std::time::Duration;

use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{StatusCode, Url};

use crate::http;
use crate::outcome::{SendError, Sent};
use crate::secret::{Secret, SecretSetting};
use crate::table::{SettingsError, Table};

#[derive(Debug)]
pub struct Endpoint {
    pub url: Secret,
    /// Appended to the URL's path, unless the path already ends with it.
    pub path_suffix: &'static str,
    pub headers: Vec<(String, Secret)>,
}

impl Endpoint {
    /// An endpoint with no extra headers.
    pub fn new(url: Secret) -> Self {
        Self { url, path_suffix: "", headers: Vec::new() }
    }

    /// Reads the keys `url` and `headers`. Without a `default_url`, `url` is required.
    pub fn from_table(table: &Table<'_>, default_url: Option<&str>) -> Result<Self, SettingsError> {
        let default_url = default_url.map(|url| Secret::Plain(url.to_owned()));
        let url = table.optional_secret("url")?.or(default_url).ok_or(SettingsError::MissingKey("url"))?;
        Self::with_table_headers(url, table)
    }

    /// Reads the key `headers`.
    pub fn with_table_headers(url: Secret, table: &Table<'_>) -> Result<Self, SettingsError> {
        let headers: BTreeMap<String, SecretSetting> = table.optional("headers")?.unwrap_or_default();
        let headers = headers.into_iter().map(|(name, value)| (name, value.to_secret(table.directory))).collect();
        Ok(Self { headers, ..Self::new(url) })
    }

    /// Reads the secrets, and checks that they make a valid URL and valid headers.
    pub fn check(&self) -> Result<(), SettingsError> {
        self.resolve().map(drop)
    }

    /// Posts `body`, as JSON unless the headers give another content type. A response with one of `final_statuses` is
    /// a refusal of this notification.
    pub async fn post(
        &self,
        body: String,
        final_statuses: &[StatusCode],
        timeout: Duration,
    ) -> Result<Sent, SendError> {
        let (url, mut headers) = self.resolve().map_err(SendError::retryable)?;
        headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static("application/json"));
        let client = http::client_for(&url).map_err(SendError::retryable)?;
        http::execute(client.post(url).headers(headers).body(body), final_statuses, timeout).await
    }

    fn resolve(&self) -> Result<(Url, HeaderMap), SettingsError> {
        let mut url = self.url.as_url()?;
        if !url.path().ends_with(self.path_suffix) {
            url.set_path(&format!("{}{}", url.path().trim_end_matches('/'), self.path_suffix));
        }
        let mut headers = HeaderMap::new();
        for (name, value) in &self.headers {
            let parsed = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value.reveal()?).ok());
            let (name, value) = parsed.ok_or_else(|| SettingsError::InvalidHeader(name.clone()))?;
            headers.append(name, value);
        }
        Ok((url, headers))
    }
}
