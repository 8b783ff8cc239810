//! Where messages go.

use std::path::PathBuf;

use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use tidemark_types::Name;

use crate::{Email, Template};

#[derive(Clone, Debug)]
pub struct Receiver {
    pub name: Name,
    pub channel: Channel,
}

#[derive(Clone, Debug)]
pub enum Channel {
    Webhook { endpoint: Endpoint, template: Option<Template> },
    Slack(Endpoint),
    PagerDuty { endpoint: Endpoint, routing_key: Secret },
    Alertmanager(Endpoint),
    Email(Box<Email>),
}

impl Channel {
    pub fn kind(&self) -> &'static str {
        match self {
            Channel::Webhook { .. } => "webhook",
            Channel::Slack(_) => "slack",
            Channel::PagerDuty { .. } => "pagerduty",
            Channel::Alertmanager(_) => "alertmanager",
            Channel::Email(_) => "email",
        }
    }

    /// Whether what is sent to it stays open until it is resolved.
    pub fn keeps_incidents(&self) -> bool {
        matches!(self, Channel::PagerDuty { .. } | Channel::Alertmanager(_))
    }

    /// Finds what would fail at the first message, without sending one.
    pub fn check(&self) -> Result<(), String> {
        match self {
            Channel::Webhook { endpoint, .. } | Channel::Slack(endpoint) | Channel::Alertmanager(endpoint) => {
                endpoint.resolve().map(drop)
            }
            Channel::PagerDuty { endpoint, routing_key } => endpoint.resolve().and(routing_key.reveal()).map(drop),
            Channel::Email(email) => email.login.iter().try_for_each(|(_, password)| password.reveal().map(drop)),
        }
    }
}

/// It is read at each use, so that a file can be rotated.
#[derive(Clone)]
pub enum Secret {
    Plain(String),
    File(PathBuf),
    Variable(String),
}

impl std::fmt::Debug for Secret {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("(secret)")
    }
}

impl Secret {
    pub fn reveal(&self) -> Result<String, String> {
        match self {
            Secret::Plain(text) => Ok(text.clone()),
            Secret::File(path) => std::fs::read_to_string(path)
                .map(|text| text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']).to_owned())
                .map_err(|error| format!("cannot read the secret in {}: {error}", path.display())),
            Secret::Variable(name) => std::env::var(name).map_err(|_| format!("the variable {name} is not set")),
        }
    }

    /// The address is the secret, so a complaint does not repeat it.
    pub fn as_url(&self) -> Result<Url, String> {
        let url = Url::parse(self.reveal()?.trim()).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        url.ok_or_else(|| "the address must be a URL that begins with https:// or http://".to_owned())
    }
}

#[derive(Clone, Debug)]
pub struct Endpoint {
    pub url: Secret,
    /// Added to the address's path, unless that ends with it.
    pub path: &'static str,
    pub headers: Vec<(String, Secret)>,
}

impl Endpoint {
    pub(crate) fn resolve(&self) -> Result<(Url, HeaderMap), String> {
        let mut url = self.url.as_url()?;
        if !url.path().ends_with(self.path) {
            url.set_path(&format!("{}{}", url.path().trim_end_matches('/'), self.path));
        }
        let header = |(name, value): &(String, Secret)| {
            let parsed = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value.reveal()?).ok());
            parsed.ok_or_else(|| format!("the header `{name}` has a character that HTTP does not allow"))
        };
        Ok((url, self.headers.iter().map(header).collect::<Result<_, String>>()?))
    }
}
