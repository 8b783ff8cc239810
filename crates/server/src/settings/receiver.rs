//! A `[[receiver]]` table.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use tidemark_notify::{Channel, Email, Encryption, Endpoint, Mailbox, Secret, Template};

use super::source::{Source, Text, all, given};

const PAGERDUTY: &str = "https://events.pagerduty.com/v2/enqueue";

#[derive(Debug, Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "expected text, { file = \"…\" } or { env = \"…\" }")]
pub enum SecretSetting {
    Plain(String),
    File { file: PathBuf },
    Variable { env: String },
}

impl SecretSetting {
    pub fn build(&self, source: &Source) -> Secret {
        match self {
            SecretSetting::Plain(text) => Secret::Plain(text.clone()),
            SecretSetting::File { file } => Secret::File(source.beside(file)),
            SecretSetting::Variable { env } => Secret::Variable(env.clone()),
        }
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    Webhook,
    Slack,
    PagerDuty,
    Alertmanager,
    Email,
}

/// One table for every type, since TOML gives the line of a bad field only outside an enum.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Receiver {
    pub name: String,
    #[serde(rename = "type")]
    kind: Kind,
    url: Option<SecretSetting>,
    headers: Option<BTreeMap<String, SecretSetting>>,
    template: Option<String>,
    routing_key: Option<SecretSetting>,
    host: Option<String>,
    port: Option<u16>,
    tls: Option<Encryption>,
    username: Option<String>,
    password: Option<SecretSetting>,
    from: Option<Text<Mailbox>>,
    to: Option<Vec<Text<Mailbox>>>,
}

fn needed<T>(value: Option<T>, field: &str) -> Result<T, String> {
    value.ok_or_else(|| format!("it needs `{field}`"))
}

impl Receiver {
    pub fn build(&self, source: &Source, tries_secrets: bool) -> Result<Channel, String> {
        let channel = self.refuse_strays().and_then(|()| self.channel(source));
        channel
            .and_then(|channel| if tries_secrets { channel.check().map(|()| channel) } else { Ok(channel) })
            .map_err(|cause| format!("receiver `{}`: {cause}", self.name))
    }

    fn refuse_strays(&self) -> Result<(), String> {
        let own: &[&str] = match self.kind {
            Kind::Webhook => &["url", "headers", "template"],
            Kind::Slack | Kind::Alertmanager => &["url", "headers"],
            Kind::PagerDuty => &["url", "headers", "routing_key"],
            Kind::Email => &["host", "port", "tls", "username", "password", "from", "to"],
        };
        macro_rules! present {
            ($($field:ident)*) => { [$(self.$field.is_some().then_some(stringify!($field))),*].into_iter().flatten() };
        }
        match present!(url headers template routing_key host port tls username password from to)
            .find(|f| !own.contains(f))
        {
            Some(stray) => Err(format!("its type has no `{stray}`, only {}", own.join(", "))),
            None => Ok(()),
        }
    }

    fn channel(&self, source: &Source) -> Result<Channel, String> {
        let url = self.url.as_ref().map(|url| url.build(source));
        let headers = self.headers.iter().flatten().map(|(name, value)| (name.clone(), value.build(source))).collect();
        let endpoint = |url, path| Ok::<_, String>(Endpoint { url: needed(url, "url")?, path, headers });
        Ok(match self.kind {
            Kind::Webhook => {
                let template = self.template.clone().map(|template| Template::new(template, self.sends_json()));
                Channel::Webhook { endpoint: endpoint(url, "")?, template: template.transpose()? }
            }
            Kind::Slack => Channel::Slack(endpoint(url, "")?),
            Kind::Alertmanager => Channel::Alertmanager(endpoint(url, "/api/v2/alerts")?),
            Kind::PagerDuty => Channel::PagerDuty {
                endpoint: endpoint(url.or(Some(Secret::Plain(PAGERDUTY.to_owned()))), "")?,
                routing_key: needed(self.routing_key.as_ref(), "routing_key")?.build(source),
            },
            Kind::Email => Channel::Email(Box::new(self.email(source)?)),
        })
    }

    fn sends_json(&self) -> bool {
        let content_type = self.headers.iter().flatten().find(|(name, _)| name.eq_ignore_ascii_case("content-type"));
        !matches!(content_type, Some((_, SecretSetting::Plain(kind))) if !kind.contains("json"))
    }

    fn email(&self, source: &Source) -> Result<Email, String> {
        let login = match (&self.username, &self.password) {
            (None, None) => None,
            (user, password) => {
                Some((needed(user.clone(), "username")?, needed(password.as_ref(), "password")?.build(source)))
            }
        };
        Ok(Email {
            host: needed(self.host.clone(), "host")?,
            port: self.port,
            encryption: self.tls.unwrap_or_default(),
            login,
            from: needed(given(&self.from), "from")?,
            to: needed(self.to.as_deref().map(all).filter(|to| !to.is_empty()), "to")?,
        })
    }
}
