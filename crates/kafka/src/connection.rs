//! How to reach a cluster. Parts of that can change while Tidemark runs, and every handle then follows.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use crate::client;
use crate::diagnosis::{Finding, Step};
use crate::lock;
use crate::security::{Login, Profile, Security};
use crate::zookeeper::{self, ZooKeeper};

#[derive(Clone, Debug)]
pub enum Bootstrap {
    /// `host:port,host:port`
    Brokers(String),
    /// Those of `bootstrap.servers`, which were these at the start.
    Listed(String),
    /// Those that have registered there.
    ZooKeeper(ZooKeeper),
}

/// Its clones share what they have found out.
#[derive(Clone)]
pub struct Connection {
    pub bootstrap: Bootstrap,
    pub security: Security,
    route: Arc<Mutex<Option<Arc<Route>>>>,
}

/// What a handle is made from.
pub(crate) struct Route {
    pub brokers: String,
    pub profile: Profile,
    pub settings: BTreeMap<String, String>,
    pub login: Option<Login>,
}

impl std::fmt::Debug for Connection {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(self.addresses())
    }
}

impl Connection {
    pub fn new(bootstrap: Bootstrap, security: Security) -> Self {
        Self { bootstrap, security, route: Arc::default() }
    }

    /// The addresses that were given, of brokers or of ZooKeeper.
    pub fn addresses(&self) -> &str {
        match &self.bootstrap {
            Bootstrap::Brokers(brokers) | Bootstrap::Listed(brokers) => brokers,
            Bootstrap::ZooKeeper(zookeeper) => &zookeeper.address,
        }
    }

    /// Reads and opens every file, and connects to nothing.
    pub fn check_files(&self) -> Result<Profile, String> {
        Ok(Route::new(String::new(), Profile::read(&self.security)?)?.profile)
    }

    pub(crate) fn route(&self) -> Result<Arc<Route>, Finding> {
        let known = lock(&self.route).clone();
        known.map_or_else(|| self.renew(true), Ok)
    }

    /// Looks for what has changed; after a failure the old route stands. Brokers are looked up again only if they
    /// are `lost`: a handle learns of new ones by itself for as long as one answers.
    pub(crate) fn renew(&self, lost: bool) -> Result<Arc<Route>, Finding> {
        let (known, in_settings) = (lock(&self.route).clone(), |cause| Finding::new(Step::Settings, cause));
        let profile = Profile::read(&self.security).map_err(in_settings)?;
        // A file that is being written may be empty for a moment.
        if profile.is_plain() && known.as_ref().is_some_and(|known| !known.profile.is_plain()) {
            return Err(in_settings("they have no security any more, which takes a restart".to_owned()));
        }
        let brokers = match (&self.bootstrap, known.as_ref().filter(|_| !lost)) {
            (Bootstrap::Brokers(brokers), _) => brokers.clone(),
            (Bootstrap::Listed(_), _) => {
                profile.brokers.clone().ok_or_else(|| in_settings("`bootstrap.servers` is gone".to_owned()))?
            }
            (Bootstrap::ZooKeeper(_), Some(known)) => known.brokers.clone(),
            (Bootstrap::ZooKeeper(zookeeper), None) => zookeeper::find_brokers(zookeeper, &profile.protocol)
                .map_err(|cause| Finding::new(Step::Address, cause))?,
        };
        let route = match known.filter(|known| known.brokers == brokers && known.profile == profile) {
            Some(known) => known,
            None => Arc::new(Route::new(brokers, profile).map_err(in_settings)?),
        };
        Ok(lock(&self.route).insert(route).clone())
    }

    /// Every handle then starts again from the given addresses.
    pub(crate) fn start_over(&self) {
        *lock(&self.route) = None;
    }

    pub(crate) fn still_leads_by(&self, route: &Arc<Route>) -> bool {
        lock(&self.route).as_ref().is_some_and(|current| Arc::ptr_eq(current, route))
    }
}

impl Route {
    /// Halfway through a renewal a certificate and its key do not match, and must not replace a pair that does.
    fn new(brokers: String, profile: Profile) -> Result<Self, String> {
        let settings = profile.settings()?;
        client::try_settings(&settings)?;
        Ok(Self { login: profile.issuer().map(|issuer| Login::new(issuer, &brokers)), brokers, profile, settings })
    }
}
