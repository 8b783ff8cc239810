//! How to reach a cluster. Its files and addresses can change while Tidemark runs, and clients are then replaced.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::config::validate_properties;
use crate::diagnosis::ConnectError;
use crate::lock;
use crate::security::{SecurityProfile, SecuritySource, TokenCache};
use crate::zookeeper::{self, ZooKeeperSettings};

/// Where the bootstrap addresses come from.
#[derive(Clone, Debug)]
pub enum Bootstrap {
    /// A fixed list: `host:port,host:port`.
    Brokers(String),
    /// `bootstrap.servers` in the client properties. This holds its value at startup.
    FromProperties(String),
    /// The brokers that are registered in ZooKeeper.
    ZooKeeper(ZooKeeperSettings),
}

/// Clones share the resolved settings.
#[derive(Clone)]
pub struct Connection {
    pub bootstrap: Bootstrap,
    pub security: SecuritySource,
    /// How long a request may take. The first one includes the time to connect and to log in.
    pub timeout: Duration,
    resolved: Arc<Mutex<Option<Arc<ResolvedSettings>>>>,
}

/// What a client is created from, with every file read and the bootstrap addresses looked up.
pub(crate) struct ResolvedSettings {
    pub bootstrap_servers: String,
    pub profile: SecurityProfile,
    /// The profile as librdkafka's properties.
    pub properties: BTreeMap<String, String>,
    pub login: Option<TokenCache>,
}

impl std::fmt::Debug for Connection {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(self.addresses())
    }
}

impl Connection {
    /// It is short, because a request to a dead broker keeps a core busy until it times out.
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);

    pub fn new(bootstrap: Bootstrap, security: SecuritySource) -> Self {
        Self { bootstrap, security, timeout: Self::DEFAULT_TIMEOUT, resolved: Arc::default() }
    }

    /// The addresses that the user gave, of brokers or of ZooKeeper.
    pub fn addresses(&self) -> &str {
        match &self.bootstrap {
            Bootstrap::Brokers(brokers) | Bootstrap::FromProperties(brokers) => brokers,
            Bootstrap::ZooKeeper(zookeeper) => &zookeeper.address,
        }
    }

    /// Reads and validates every file that the settings name. Connects to nothing.
    pub fn check_files(&self) -> Result<SecurityProfile, ConnectError> {
        let profile = SecurityProfile::read(&self.security).map_err(ConnectError::Security)?;
        Ok(ResolvedSettings::new(String::new(), profile)?.profile)
    }

    /// The current settings. The first call resolves them.
    pub(crate) fn resolve(&self) -> Result<Arc<ResolvedSettings>, ConnectError> {
        let current = lock(&self.resolved).clone();
        current.map_or_else(|| self.reload(true), Ok)
    }

    /// Reads the files again. After an error, the current settings stay in use.
    ///
    /// ZooKeeper is asked for the brokers again only if `is_unreachable`. While one broker responds, a client learns
    /// of new brokers by itself.
    pub(crate) fn reload(&self, is_unreachable: bool) -> Result<Arc<ResolvedSettings>, ConnectError> {
        let current = lock(&self.resolved).clone();
        let profile = SecurityProfile::read(&self.security).map_err(ConnectError::Security)?;
        // A file that is being written may be empty for a moment, which must not turn security off.
        if profile.is_plaintext() && current.as_ref().is_some_and(|current| !current.profile.is_plaintext()) {
            return Err(ConnectError::SecurityRemoved);
        }
        let servers = match (&self.bootstrap, current.as_ref().filter(|_| !is_unreachable)) {
            (Bootstrap::Brokers(brokers), _) => brokers.clone(),
            (Bootstrap::FromProperties(_), _) => {
                profile.brokers.clone().ok_or(ConnectError::BootstrapServersRemoved)?
            }
            (Bootstrap::ZooKeeper(_), Some(current)) => current.bootstrap_servers.clone(),
            (Bootstrap::ZooKeeper(zookeeper), None) => {
                zookeeper::find_brokers(zookeeper, &profile.protocol).map_err(ConnectError::ZooKeeper)?
            }
        };
        let resolved =
            match current.filter(|current| current.bootstrap_servers == servers && current.profile == profile) {
                Some(unchanged) => unchanged,
                None => Arc::new(ResolvedSettings::new(servers, profile)?),
            };
        Ok(lock(&self.resolved).insert(resolved).clone())
    }

    /// Makes every client outdated, so that each is replaced by one that starts from the bootstrap addresses.
    pub(crate) fn reset(&self) {
        *lock(&self.resolved) = None;
    }

    pub(crate) fn is_current(&self, settings: &Arc<ResolvedSettings>) -> bool {
        lock(&self.resolved).as_ref().is_some_and(|current| Arc::ptr_eq(current, settings))
    }
}

impl ResolvedSettings {
    /// Validates the settings with librdkafka. Halfway through a renewal, a certificate and its key do not match, and
    /// they must not replace a pair that does.
    fn new(bootstrap_servers: String, profile: SecurityProfile) -> Result<Self, ConnectError> {
        let properties = profile.settings().map_err(ConnectError::Security)?;
        validate_properties(&properties)?;
        let login = profile.issuer().map(|issuer| TokenCache::new(issuer, &bootstrap_servers));
        Ok(Self { bootstrap_servers, profile, properties, login })
    }
}
