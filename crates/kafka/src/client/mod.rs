//! A librdkafka client that keeps its login fresh and explains why it cannot connect.

mod config;
mod connection;
mod context;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use rdkafka::client::NativeClient;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::metadata::{Metadata, MetadataBroker};
use rdkafka::types::RDKafka;
use tidemark_core::Broker;

use self::connection::ResolvedSettings;
pub use self::connection::{Bootstrap, Connection};
use self::context::LogContext;
use crate::diagnosis::{ConnectError, ConnectionStep, librdkafka_text, network};
use crate::security::Token;
use crate::{ffi, lock};

/// Reads records with a client of its own.
pub type Reader = ffi::Reader<Client>;

pub struct Client {
    consumer: BaseConsumer<LogContext>,
    connection: Connection,
    /// The settings that this client was created from.
    pub(crate) settings: Arc<ResolvedSettings>,
    /// The token that librdkafka was last given.
    token: Mutex<Option<Arc<Token>>>,
}

impl AsRef<NativeClient> for Client {
    fn as_ref(&self) -> &NativeClient {
        self.native()
    }
}

impl Client {
    /// `overrides` are librdkafka properties, which replace those of the connection.
    pub fn new(connection: &Connection, overrides: &[(&str, &str)]) -> Result<Self, ConnectError> {
        let settings = connection.resolve()?;
        let overrides =
            [("bootstrap.servers", &*settings.bootstrap_servers)].into_iter().chain(overrides.iter().copied());
        let consumer = config::create_consumer(&settings.properties, overrides, connection.timeout)?;
        Ok(Self { consumer, connection: connection.clone(), settings, token: Mutex::default() })
    }

    pub fn into_reader(self) -> Result<Reader, ConnectError> {
        Reader::new(self).ok_or(ConnectError::OutOfMemory)
    }

    /// Whether the connection's settings have changed, so that this client must be replaced.
    pub fn is_outdated(&self) -> bool {
        !self.connection.is_current(&self.settings)
    }

    pub fn timeout(&self) -> Duration {
        self.connection.timeout
    }

    pub fn native(&self) -> &NativeClient {
        self.consumer.client().native_client()
    }

    pub fn raw(&self) -> *mut RDKafka {
        self.native().ptr()
    }

    /// Renews the token and drains the events of a client that may be idle. A failed login is ignored here,
    /// because the poll reports it.
    pub fn keep_alive(&self) {
        self.renew_token().ok();
        self.drain_events();
    }

    /// Fetches the metadata of all topics, which also refreshes the leaders that this client's other requests use.
    ///
    /// After a failure, the advertised addresses of `known_brokers` are tested to find the cause.
    pub fn fetch_metadata(&self, known_brokers: &[Broker]) -> Result<Metadata, ConnectError> {
        self.renew_token()?;
        let metadata = self.consumer.fetch_metadata(None, self.timeout());
        self.drain_events();
        let context = self.consumer.context();
        context.check_api_versions()?;
        if let Ok(metadata) = metadata {
            context.clear_errors();
            return Ok(metadata);
        }
        let error = self.diagnose_failure(known_brokers);
        if let Some(login) = &self.settings.login
            && error.step() == ConnectionStep::Login
        {
            login.discard();
        }
        Err(error)
    }

    /// Finds the first of `brokers` that cannot be reached at its advertised address.
    pub fn find_wrong_listener(&self, brokers: &[Broker]) -> Option<ConnectError> {
        network::find_wrong_listener(brokers, &self.settings.bootstrap_servers)
    }

    /// Explains a failed request for metadata.
    fn diagnose_failure(&self, known_brokers: &[Broker]) -> ConnectError {
        let context = self.consumer.context();
        let error = librdkafka_text::classify_connection_errors(
            &self.settings.bootstrap_servers,
            &context.errors(),
            self.timeout(),
        );
        if error.step() != ConnectionStep::Address {
            return error;
        }
        // librdkafka leaves the bootstrap address as soon as it learns of a broker, often before it returns any
        // metadata. A wrongly advertised address then appears only in its log.
        let suspects = Vec::from_iter(context.failed_broker().into_iter().chain(known_brokers.iter().cloned()));
        self.find_wrong_listener(&suspects).unwrap_or(error)
    }

    /// Gives librdkafka the current OAUTHBEARER token. Nothing does this in the background, so call it before each use.
    fn renew_token(&self) -> Result<(), ConnectError> {
        let Some(login) = &self.settings.login else { return Ok(()) };
        let token = login.token().map_err(ConnectError::Login)?;
        let mut current = lock(&self.token);
        if current.as_ref().is_none_or(|current| !Arc::ptr_eq(current, &token)) {
            ffi::set_token(self.native(), &token).map_err(|_| ConnectError::InvalidToken)?;
            *current = Some(token);
        }
        Ok(())
    }

    /// Passes queued log lines and errors to the context. Otherwise the queue would grow without limit.
    ///
    /// rdkafka drops librdkafka's request for a token unseen, so one poll that shows nothing does not end the queue.
    fn drain_events(&self) {
        let mut empty_polls = 0;
        while empty_polls < 2 {
            let had_message = self.consumer.poll(Duration::ZERO).is_some();
            empty_polls = if self.consumer.context().take_had_event() || had_message { 0 } else { empty_polls + 1 };
        }
    }
}

/// The brokers in `metadata`, in order of id.
pub fn list_brokers(metadata: &Metadata) -> Vec<Broker> {
    let convert = |broker: &MetadataBroker| Broker { id: broker.id(), host: broker.host().into(), port: broker.port() };
    let mut brokers = Vec::from_iter(metadata.brokers().iter().map(convert));
    brokers.sort_by_key(|broker| broker.id);
    brokers
}
