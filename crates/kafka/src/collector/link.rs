//! The collector's handle, and what it remembers of brokers that do not answer.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rdkafka::metadata::Metadata;
use tidemark_core::{Broker, BrokerId};

use crate::client::Client;
use crate::connection::Connection;
use crate::diagnosis::{Finding, Step, of_listeners};
use crate::ffi::Listing;

/// How long a silent broker is left alone if no listing shows it back. Each call to it spins a core until it times out.
const REST: Duration = Duration::from_secs(60);

pub struct Link {
    connection: Connection,
    /// Made by the first poll, and again when the connection changes.
    client: Option<Arc<Client>>,
    has_group_id: bool,
    /// Whether the last poll failed to reach any broker.
    is_lost: bool,
    pub brokers: Vec<Broker>,
    silent: BTreeMap<BrokerId, Instant>,
    /// Why changed files are not in use.
    pub refusal: Option<String>,
}

pub fn brokers_in(metadata: &Metadata) -> Vec<Broker> {
    let mut brokers =
        Vec::from_iter(metadata.brokers().iter().map(|b| Broker { id: b.id(), host: b.host().into(), port: b.port() }));
    brokers.sort_by_key(|broker| broker.id);
    brokers
}

impl Link {
    pub fn new(connection: Connection) -> Self {
        Self {
            connection,
            client: None,
            has_group_id: false,
            is_lost: false,
            brokers: Vec::new(),
            silent: BTreeMap::new(),
            refusal: None,
        }
    }

    pub fn client(&mut self) -> Result<Arc<Client>, Finding> {
        if let Some(client) = self.client.take().filter(|client| !client.is_outdated()) {
            return Ok(self.client.insert(client).clone());
        }
        let settings: &[_] = if self.has_group_id { &[("group.id", "tidemark")] } else { &[] };
        Ok(self.client.insert(Arc::new(Client::new(&self.connection, settings)?)).clone())
    }

    pub fn connect(&mut self) -> Result<(Arc<Client>, Metadata), String> {
        let renewed = self.connection.renew(self.is_lost);
        self.refusal = renewed.clone().err().filter(|failure| failure.step == Step::Settings).map(String::from);
        if self.client.is_none() {
            renewed?;
        }
        let client = self.client()?;
        // The question may have gone to the one broker that has just hung.
        let metadata = client
            .metadata()
            .or_else(|failure| if self.is_lost || self.brokers.len() < 2 { Err(failure) } else { client.metadata() });
        self.is_lost = metadata.is_err();
        // A handle that meets only unreachable brokers can stop going back to its bootstrap address.
        self.client.take_if(|_| self.is_lost && self.brokers.is_empty());
        let metadata = metadata.map_err(|failure| self.explain(failure))?;
        self.brokers = brokers_in(&metadata);
        Ok((client, metadata))
    }

    /// A handle keeps to the brokers that it has met, whatever becomes of the address that led to them.
    pub fn start_over(&mut self) {
        self.connection.start_over();
        *self = Self::new(self.connection.clone());
    }

    fn explain(&self, failure: Finding) -> String {
        (failure.step == Step::Address).then(|| self.wrong_listener()).flatten().unwrap_or(failure.text)
    }

    pub fn wrong_listener(&self) -> Option<String> {
        of_listeners(&self.brokers, &self.client.as_ref()?.route.brokers).map(String::from)
    }

    /// Fetching commits needs a handle with a `group.id`, which is never joined. Such a handle looks up its own
    /// coordinator, and on a new cluster that would create `__consumer_offsets`, so it waits until there is a group.
    pub fn with_group_id(&mut self) -> Result<Arc<Client>, String> {
        if !std::mem::replace(&mut self.has_group_id, true) {
            self.client = None;
            self.client()?.metadata()?;
        }
        Ok(self.client()?)
    }

    /// The brokers not to ask at this poll.
    pub fn resting(&mut self, listing: &Listing) -> BTreeSet<BrokerId> {
        let has_answered = |id: &BrokerId| listing.complete || listing.groups.iter().any(|group| group.broker == *id);
        self.silent.retain(|id, since| since.elapsed() < REST && !has_answered(id));
        self.silent.keys().copied().collect()
    }

    pub fn note_silent(&mut self, brokers: &BTreeSet<BrokerId>) {
        brokers.iter().filter(|id| **id >= 0).for_each(|id| _ = self.silent.entry(*id).or_insert_with(Instant::now));
    }
}
