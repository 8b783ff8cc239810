//! What lives in ZooKeeper: the brokers' addresses, and the offsets of old consumers and of Storm spouts.
//! Nothing is written there.

mod brokers;
mod consumers;
mod session;
mod storm;

use std::collections::BTreeMap;
use std::time::Duration;

use tidemark_core::{Fault, Filter, Offset};
use tidemark_types::{GroupType, Millis, Name};

pub use self::brokers::find_brokers;
use self::session::Session;

#[derive(Clone, Debug)]
pub struct ZooKeeper {
    /// `host:port,host/chroot`
    pub address: String,
    pub session_timeout: Duration,
    pub connection_timeout: Duration,
    /// Where spouts keep their offsets, below the chroot, with no slash at the end.
    pub storm_base: String,
}

/// A group as ZooKeeper has it.
pub struct KeptGroup {
    pub name: String,
    pub kind: GroupType,
    pub content: Result<Content, Fault>,
}

#[derive(Default)]
pub struct Content {
    /// Consumers that have registered, whether or not they own anything.
    pub registered: Vec<String>,
    pub places: BTreeMap<(Name, i32), Place>,
}

#[derive(Default)]
pub struct Place {
    pub committed: Option<Offset>,
    pub owner: Option<String>,
    /// When its node was made, and when it was last written.
    pub times: Option<[Millis; 2]>,
}

pub struct Keeper {
    session: Session,
    storm_base: String,
}

impl Keeper {
    pub fn new(settings: &ZooKeeper) -> Self {
        Self { session: Session::new(settings.clone()), storm_base: settings.storm_base.clone() }
    }

    /// A complete listing, or why there is none.
    pub fn groups(&mut self, filter: &Filter, now: Millis) -> Result<Vec<KeptGroup>, Fault> {
        let base = &self.storm_base;
        self.session.read(async |tree| {
            let (consumers, spouts) =
                futures::try_join!(consumers::read_all(tree, filter), storm::read_all(tree, base, filter, now))?;
            Ok(consumers.into_iter().chain(spouts).collect())
        })
    }
}
