//! Reads broker addresses, and the offsets of old consumers and Storm spouts, from ZooKeeper. It never writes there.

mod brokers;
mod consumers;
mod error;
mod group;
mod session;
mod settings;
mod storm;

use tidemark_core::Filter;
use tidemark_types::Millis;

pub use self::brokers::find_brokers;
pub use self::error::ZooKeeperError;
pub use self::group::{Content, KeptGroup};
use self::session::Session;
pub use self::settings::ZooKeeper;

/// Reads the groups in ZooKeeper, over a session that stays open between polls.
pub struct Keeper {
    session: Session,
    storm_base: String,
}

impl Keeper {
    pub fn new(settings: &ZooKeeper) -> Self {
        Self { session: Session::new(settings.clone()), storm_base: settings.storm_base.clone() }
    }

    /// Returns every group that `filter` allows, or an error. The list is never partial.
    pub fn groups(&mut self, filter: &Filter, now: Millis) -> Result<Vec<KeptGroup>, ZooKeeperError> {
        let base = &self.storm_base;
        self.session.read(async |tree| {
            let (consumers, spouts) =
                futures::try_join!(consumers::read_groups(tree, filter), storm::read_spouts(tree, base, filter, now))?;
            Ok(consumers.into_iter().chain(spouts).collect())
        })
    }
}
