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
pub use self::group::{GroupNodes, ZooKeeperGroup};
use self::session::Session;
pub use self::settings::ZooKeeperSettings;

/// Reads the groups in ZooKeeper, over a session that stays open between polls.
pub struct ZooKeeperReader {
    session: Session,
    storm_base: String,
}

impl ZooKeeperReader {
    pub fn new(settings: &ZooKeeperSettings) -> Self {
        Self { session: Session::new(settings.clone()), storm_base: settings.storm_base.clone() }
    }

    /// Returns every group that `filter` allows, or an error. The list is never partial.
    pub fn read_groups(&mut self, filter: &Filter, now: Millis) -> Result<Vec<ZooKeeperGroup>, ZooKeeperError> {
        let base = &self.storm_base;
        self.session.read(async |tree| {
            let (consumers, spouts) =
                futures::try_join!(consumers::read_groups(tree, filter), storm::read_spouts(tree, base, filter, now))?;
            Ok(consumers.into_iter().chain(spouts).collect())
        })
    }
}
