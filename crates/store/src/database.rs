//! Opens the store, in a file or on a server.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use tidemark_types::{MINUTE, Millis};
use tokio::sync::Semaphore;
use url::Url;

use crate::error::{OpenError, Refusal};
use crate::sql::{Dialect, Location, Pool, schema, server, sqlite};

const READERS: u32 = 4;
/// On a server.
const WRITERS: u32 = 6;
/// Every cluster's hour ends at once, and polls must still find a connection.
const SEALING_AT_ONCE: usize = 2;

#[derive(Clone)]
pub struct Store {
    pub(crate) writers: Pool,
    pub(crate) readers: Pool,
    /// For leases, which wait behind no other work.
    pub(crate) roll: Pool,
    pub(crate) retain: Millis,
    pub(crate) sealing: Arc<Semaphore>,
    _lock: Option<Arc<File>>,
}

/// What a collector opens the store on.
#[derive(Clone, Copy)]
pub struct Terms {
    /// History older than this is hidden at once, and deleted in time.
    pub retain: Millis,
    /// A transaction that stands idle for this long is ended.
    pub lease: Millis,
}

impl Default for Terms {
    fn default() -> Self {
        Self { retain: Millis::MAX, lease: MINUTE }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Collect,
    Write,
    Read,
}

impl Store {
    /// Creates or migrates the database. A file is held by one collector at a time.
    pub async fn open(location: &Location, terms: Terms) -> Result<Self, OpenError> {
        Self::open_for(Purpose::Collect, location, terms).await
    }

    /// For records and imports, beside the collector that may hold the database.
    pub async fn open_beside(location: &Location) -> Result<Self, OpenError> {
        Self::open_for(Purpose::Write, location, Terms::default()).await
    }

    /// Nothing is migrated or written, and nothing is hidden.
    pub async fn open_to_read(location: &Location) -> Result<Self, OpenError> {
        Self::open_for(Purpose::Read, location, Terms::default()).await
    }

    async fn open_for(purpose: Purpose, location: &Location, terms: Terms) -> Result<Self, OpenError> {
        let opening = async {
            let store = match location {
                Location::File(path) => Self::in_file(purpose, path, terms).await?,
                Location::Server(dialect, url) => Self::on_server(*dialect, url, terms).await?,
            };
            store.prepare_for(purpose, location).await?;
            Ok(store)
        };
        opening.await.map_err(|refusal| OpenError { location: location.to_string(), refusal })
    }

    async fn in_file(purpose: Purpose, path: &Path, terms: Terms) -> Result<Self, Refusal> {
        let readers = sqlite::readers(path, READERS);
        match (sqlite::is_ours(path)?, purpose) {
            (Some(false), _) => Err(Refusal::Foreign),
            (None, Purpose::Read) => Err(path.metadata().map_or_else(Refusal::from, |_| Refusal::Foreign)),
            (_, Purpose::Read) => Ok(Self::of(readers.clone(), readers.clone(), readers, terms)),
            _ => {
                let lock = (purpose == Purpose::Collect).then(|| sqlite::lock(path)).transpose()?.map(Arc::new);
                sqlite::prepare(path).await?;
                let writer = sqlite::writer(path);
                Ok(Self { _lock: lock, ..Self::of(writer.clone(), readers, writer, terms) })
            }
        }
    }

    async fn on_server(dialect: Dialect, url: &Url, terms: Terms) -> Result<Self, Refusal> {
        server::try_connecting(dialect, url).await?;
        let pool = |connections, longest_pause| server::pool(dialect, url, connections, longest_pause);
        Ok(Self::of(pool(WRITERS, terms.lease)?, pool(READERS, 10 * MINUTE)?, pool(2, terms.lease)?, terms))
    }

    fn of(writers: Pool, readers: Pool, roll: Pool, Terms { retain, .. }: Terms) -> Self {
        Self { writers, readers, roll, retain, sealing: Arc::new(Semaphore::new(SEALING_AT_ONCE)), _lock: None }
    }

    /// Only a collector migrates: any other command may be running beside an older one.
    async fn prepare_for(&self, purpose: Purpose, location: &Location) -> Result<(), Refusal> {
        match (schema::version(&self.writers).await, purpose) {
            (Ok(version), _) if version > schema::LATEST => return Err(Refusal::Newer),
            (Ok(1..schema::LATEST), Purpose::Write) => return Err(Refusal::Older),
            (found, Purpose::Read) => return Ok(found.map(drop)?),
            (Ok(version @ 1..schema::LATEST), _) => {
                if let Some(path) = location.file() {
                    self.back_up_before_migrating(path, version).await?;
                }
            }
            _ => {}
        }
        schema::migrate(&self.writers).await
    }

    /// Whether other replicas may be using it.
    pub fn is_shared(&self) -> bool {
        self.writers.dialect() != Dialect::Sqlite
    }

    /// While it is away, all but the work on leases fails at once.
    pub fn set_away(&self, is_away: bool) {
        [&self.writers, &self.readers].iter().for_each(|pool| _ = pool.is_away.send_replace(is_away));
    }

    pub fn is_away(&self) -> bool {
        *self.readers.is_away.borrow()
    }

    /// The writer goes last, and folds a file's write-ahead log into it.
    pub async fn close(&self) {
        for pool in [&self.readers, &self.roll, &self.writers] {
            pool.close().await;
        }
    }
}
