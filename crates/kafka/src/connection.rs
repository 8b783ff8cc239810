//! How to reach a cluster. Parts of that can change while Tidemark runs, and every handle then follows.

use std::sync::{Arc, Mutex};

use crate::lock;
use crate::zookeeper::{self, ZooKeeper};

#[derive(Clone, Debug)]
pub enum Bootstrap {
    /// `host:port,host:port`
    Brokers(String),
    /// Those that have registered there.
    ZooKeeper(ZooKeeper),
}

/// Its clones share what they have found out.
#[derive(Clone, Debug)]
pub struct Connection {
    pub bootstrap: Bootstrap,
    route: Arc<Mutex<Option<Arc<Route>>>>,
}

/// What a handle is made from.
#[derive(Debug, PartialEq)]
pub(crate) struct Route {
    pub brokers: String,
}

impl Connection {
    pub fn new(bootstrap: Bootstrap) -> Self {
        Self { bootstrap, route: Arc::default() }
    }

    /// The addresses that were given, of brokers or of ZooKeeper.
    pub fn addresses(&self) -> &str {
        match &self.bootstrap {
            Bootstrap::Brokers(brokers) => brokers,
            Bootstrap::ZooKeeper(zookeeper) => &zookeeper.address,
        }
    }

    pub(crate) fn route(&self) -> Result<Arc<Route>, String> {
        let known = lock(&self.route).clone();
        known.map_or_else(|| self.renew(true), Ok)
    }

    /// Looks for what has changed. Brokers are looked up again only if they are `lost`: a handle learns of new ones
    /// by itself for as long as one answers.
    pub(crate) fn renew(&self, lost: bool) -> Result<Arc<Route>, String> {
        let known = lock(&self.route).clone();
        let brokers = match (&self.bootstrap, known.as_ref().filter(|_| !lost)) {
            (Bootstrap::Brokers(brokers), _) => brokers.clone(),
            (Bootstrap::ZooKeeper(_), Some(known)) => known.brokers.clone(),
            (Bootstrap::ZooKeeper(zookeeper), None) => zookeeper::find_brokers(zookeeper)?,
        };
        let route = Route { brokers };
        Ok(lock(&self.route).insert(known.filter(|known| **known == route).unwrap_or_else(|| Arc::new(route))).clone())
    }

    pub(crate) fn still_leads_by(&self, route: &Arc<Route>) -> bool {
        lock(&self.route).as_ref().is_some_and(|current| Arc::ptr_eq(current, route))
    }
}
