//! The collector's client, and what earlier polls showed about the cluster's brokers.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rdkafka::metadata::Metadata;
use tidemark_core::{Broker, BrokerId};

use crate::admin::GroupListing;
use crate::client::{Client, Connection, list_brokers};
use crate::diagnosis::{ConnectError, ConnectionStep};

/// How long an unresponsive broker is skipped, unless a listing of groups shows that it is back. Each request to such
/// a broker keeps a core busy until it times out.
const SKIP_UNRESPONSIVE_FOR: Duration = Duration::from_secs(60);
/// A client is replaced after this many polls in a row in which it reached no broker, because it may be stuck.
const MAX_FAILED_POLLS: u32 = 3;

pub struct ClusterClient {
    connection: Connection,
    /// Created by the first poll, and again when the connection's settings change.
    client: Option<Arc<Client>>,
    has_group_id: bool,
    /// In how many polls in a row the request for metadata reached no broker.
    failed_polls: u32,
    /// The brokers in the last metadata.
    pub brokers: Vec<Broker>,
    /// When each of these brokers first failed to respond.
    unresponsive_since: BTreeMap<BrokerId, Instant>,
    /// Why the connection's changed files were rejected. The client still uses the previous settings.
    pub settings_error: Option<ConnectError>,
}

impl ClusterClient {
    pub fn new(connection: Connection) -> Self {
        Self {
            connection,
            client: None,
            has_group_id: false,
            failed_polls: 0,
            brokers: Vec::new(),
            unresponsive_since: BTreeMap::new(),
            settings_error: None,
        }
    }

    /// The current client, which is created first if it is missing or outdated.
    pub fn client(&mut self) -> Result<Arc<Client>, ConnectError> {
        if let Some(client) = self.client.take().filter(|client| !client.is_outdated()) {
            return Ok(self.client.insert(client).clone());
        }
        // A client that replaces a stuck one also tries the known brokers, because the bootstrap brokers may be down.
        let known = self.brokers.iter().filter(|_| self.failed_polls > 0).map(Broker::socket_address);
        let servers =
            Vec::from_iter([self.connection.resolve()?.bootstrap_servers.clone()].into_iter().chain(known)).join(",");
        let mut overrides = vec![("bootstrap.servers", &*servers)];
        overrides.extend(self.has_group_id.then_some(("group.id", "tidemark")));
        Ok(self.client.insert(Arc::new(Client::new(&self.connection, &overrides)?)).clone())
    }

    /// Reloads the connection's settings and fetches the cluster's metadata.
    pub fn connect(&mut self) -> Result<(Arc<Client>, Metadata), ConnectError> {
        self.settings_error = match self.connection.reload(self.failed_polls > 0) {
            Err(error) if self.client.is_none() => return Err(error),
            result => result.err().filter(|error| error.step() == ConnectionStep::Settings),
        };
        let client = self.client()?;
        // The request may go to the one broker that has just hung, so a cluster that was reachable gets two attempts.
        let has_two_attempts = self.failed_polls == 0 && self.brokers.len() > 1;
        let first_attempt = if has_two_attempts { client.fetch_metadata(&[]).ok() } else { None };
        let metadata = first_attempt.map_or_else(|| client.fetch_metadata(&self.brokers), Ok);
        self.failed_polls = if metadata.is_err() { self.failed_polls.saturating_add(1) } else { 0 };
        // A client that learns only of unreachable brokers may never return to its bootstrap address.
        if metadata.is_err() && (self.brokers.is_empty() || self.failed_polls.is_multiple_of(MAX_FAILED_POLLS)) {
            self.client = None;
        }
        let metadata = metadata?;
        self.brokers = list_brokers(&metadata);
        Ok((client, metadata))
    }

    /// Starts again from the bootstrap addresses. A client keeps using the brokers that it knows, even after the
    /// bootstrap address has come to lead to another cluster.
    pub fn reset(&mut self) {
        self.connection.reset();
        *self = Self::new(self.connection.clone());
    }

    pub fn keep_alive(&self) {
        self.client.iter().for_each(|client| client.keep_alive());
    }

    /// Finds the first known broker that cannot be reached at its advertised address.
    pub fn find_wrong_listener(&self) -> Option<ConnectError> {
        self.client.as_ref()?.find_wrong_listener(&self.brokers)
    }

    /// Fetching commits needs a client with a `group.id`, although that group is never joined. Call this only once the
    /// cluster has a group. Such a client looks up its coordinator, and on a new cluster that lookup would create
    /// `__consumer_offsets`.
    pub fn client_with_group_id(&mut self) -> Result<Arc<Client>, ConnectError> {
        if !std::mem::replace(&mut self.has_group_id, true) {
            self.client = None;
            self.client()?.fetch_metadata(&[])?;
        }
        self.client()
    }

    /// The unresponsive brokers that this poll sends no request to.
    pub fn brokers_to_skip(&mut self, listing: &GroupListing) -> BTreeSet<BrokerId> {
        let has_responded = |id: &BrokerId| listing.complete || listing.groups.iter().any(|group| group.broker == *id);
        self.unresponsive_since.retain(|id, since| since.elapsed() < SKIP_UNRESPONSIVE_FOR && !has_responded(id));
        self.unresponsive_since.keys().copied().collect()
    }

    /// Ignores the negative id that stands for any broker.
    pub fn record_unresponsive(&mut self, brokers: &BTreeSet<BrokerId>) {
        for id in brokers.iter().filter(|id| **id >= 0) {
            self.unresponsive_since.entry(*id).or_insert_with(Instant::now);
        }
    }
}
