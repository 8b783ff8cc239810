//! A librdkafka handle, set up so that it changes nothing unasked.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rdkafka::ClientConfig;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::metadata::Metadata;
use rdkafka::types::RDKafka;

use crate::connection::{Connection, Route};
use crate::diagnosis::{self, Finding, Step};
use crate::listener::Listener;
use crate::security::{Login, Token};
use crate::{ffi, lock};

/// How long one call may take. A call to a dead broker spins a core until then, so it is short.
pub const TIMEOUT: Duration = Duration::from_secs(5);

const USUAL: [(&str, &str); 9] = [
    ("client.id", "tidemark"),
    ("allow.auto.create.topics", "false"),
    ("enable.auto.commit", "false"),
    ("enable.auto.offset.store", "false"),
    ("enable.metrics.push", "false"),
    ("socket.keepalive.enable", "true"),
    ("reconnect.backoff.max.ms", "2000"),
    // Connections that hang are given up well before the usual half a minute and minute.
    ("socket.connection.setup.timeout.ms", "10000"),
    ("socket.timeout.ms", "15000"),
];

pub struct Client {
    consumer: BaseConsumer<Listener>,
    connection: Connection,
    pub route: Arc<Route>,
    /// The one that the handle was last given.
    token: Mutex<Option<Arc<Token>>>,
}

fn create<'a>(
    settings: &BTreeMap<String, String>,
    more: impl Iterator<Item = (&'a str, &'a str)>,
) -> Result<BaseConsumer<Listener>, String> {
    let mut config = ClientConfig::new();
    for (key, value) in USUAL.into_iter().chain(settings.iter().map(|(key, value)| (&**key, &**value))) {
        config.set(key, value);
    }
    more.for_each(|(key, value)| _ = config.set(key, value));
    // Its log is the only place where librdkafka tells which versions a broker speaks.
    config.set("debug", settings.get("debug").map_or("feature".to_owned(), |more| format!("feature,{more}")));
    config.set_log_level(RDKafkaLogLevel::Debug).create_with_context(Listener::default()).map_err(|error| match error {
        rdkafka::error::KafkaError::ClientConfig(_, _, key, _) => {
            format!("`{key}` has a value that librdkafka does not take")
        }
        other => diagnosis::of_creation(&other.to_string()),
    })
}

/// With no broker, so nothing is connected to.
pub fn try_settings(settings: &BTreeMap<String, String>) -> Result<(), String> {
    create(settings, std::iter::empty()).map(drop)
}

impl Client {
    pub fn new(connection: &Connection, settings: &[(&str, &str)]) -> Result<Self, Finding> {
        let route = connection.route()?;
        let consumer =
            create(&route.settings, settings.iter().copied().chain([("bootstrap.servers", &*route.brokers)]));
        let consumer = consumer.map_err(|cause| Finding::new(Step::Settings, cause))?;
        Ok(Self { consumer, connection: connection.clone(), route, token: Mutex::default() })
    }

    /// Whether the connection has changed since, so that a new handle is needed.
    pub fn is_outdated(&self) -> bool {
        !self.connection.still_leads_by(&self.route)
    }

    pub fn raw(&self) -> *mut RDKafka {
        self.consumer.client().native_ptr()
    }

    /// Gives the handle a token if it needs one, which is for whoever is about to use it to ask.
    pub fn renew_login(&self) -> Result<(), Finding> {
        let Some(login) = &self.route.login else { return Ok(()) };
        let failed = |cause| Finding::new(Step::Login, format!("cannot log in to Kafka: {cause}"));
        let (token, mut given) = (login.token().map_err(failed)?, lock(&self.token));
        if given.as_ref().is_none_or(|given| !Arc::ptr_eq(given, &token)) {
            ffi::set_token(self, &token).map_err(failed)?;
            *given = Some(token);
        }
        Ok(())
    }

    /// Hands background events to the listener; left alone, they would pile up.
    pub fn drain_events(&self) {
        loop {
            let polled = self.consumer.poll(Duration::ZERO).is_some();
            if !self.consumer.context().has_heard() && !polled {
                return;
            }
        }
    }

    /// Also refreshes the leaders that this handle's other calls use.
    pub fn metadata(&self) -> Result<Metadata, Finding> {
        self.renew_login()?;
        let metadata = self.consumer.fetch_metadata(None, TIMEOUT);
        self.drain_events();
        let listener = self.consumer.context();
        listener.versions().check()?;
        let metadata = metadata.inspect(|_| listener.forget_errors()).map_err(|_| self.explain_silence());
        metadata.inspect_err(|failure| {
            self.route.login.iter().filter(|_| failure.step == Step::Login).for_each(Login::discard)
        })
    }

    /// librdkafka leaves the bootstrap address as soon as it has heard of a broker, often before it has answered us.
    /// Its complaint is then the only place where a wrongly advertised address shows.
    fn explain_silence(&self) -> Finding {
        let listener = self.consumer.context();
        let failure = diagnosis::of_silence(&self.route, &listener.errors());
        let advertised = listener.failed_broker().filter(|_| failure.step == Step::Address);
        advertised.and_then(|broker| diagnosis::of_listeners(&[broker], &self.route.brokers)).unwrap_or(failure)
    }
}
