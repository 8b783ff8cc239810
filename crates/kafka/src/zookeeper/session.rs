//! A ZooKeeper session that connects in the background, so that an unreachable ZooKeeper does not delay every poll.

use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use tidemark_types::Millis;
use tokio::task::JoinHandle;
use tokio::time::timeout;
use zookeeper_client::{Client, Error};

use super::error::{NodeError, ReadError, SessionError, ZooKeeperError};
use super::settings::ZooKeeperSettings;
use crate::runtime::runtime;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);
/// How long a read waits for a session after the previous session failed.
const RECONNECT_WAIT: Duration = Duration::from_millis(200);
const MAX_CONCURRENT_READS: usize = 32;

pub struct Session {
    settings: ZooKeeperSettings,
    client: Option<Client>,
    connect_task: Option<JoinHandle<Result<Client, Error>>>,
    has_failed: bool,
}

/// Reads nodes. A missing node is not an error, because nodes come and go during a read.
#[derive(Clone, Copy)]
pub struct Tree<'a>(&'a Client);

pub struct Node {
    pub text: String,
    pub created_at: Millis,
    pub modified_at: Millis,
}

impl Session {
    pub fn new(settings: ZooKeeperSettings) -> Self {
        Self { settings, client: None, connect_task: None, has_failed: false }
    }

    pub fn read<T>(&mut self, read: impl AsyncFnOnce(Tree<'_>) -> Result<T, ReadError>) -> Result<T, ZooKeeperError> {
        let result = runtime()?.block_on(async {
            let client = self.connect().await.map_err(ReadError::Session)?;
            read(Tree(&client)).await
        });
        self.has_failed = matches!(result, Err(ReadError::Session(_)));
        if self.has_failed {
            self.client = None;
        }
        result.map_err(|cause| ZooKeeperError::Read { address: self.settings.address.clone(), cause })
    }

    async fn connect(&mut self) -> Result<Client, SessionError> {
        if let Some(client) = self.client.clone().filter(|client| !client.state().is_terminated()) {
            return Ok(client);
        }
        let ZooKeeperSettings { address, session_timeout, connection_timeout, .. } = self.settings.clone();
        let task = self.connect_task.get_or_insert_with(|| {
            let connector = Client::connector().with_session_timeout(session_timeout).with_fail_eagerly();
            tokio::spawn(async move { connector.with_connection_timeout(connection_timeout).connect(&address).await })
        });
        let wait = if self.has_failed { RECONNECT_WAIT } else { REQUEST_TIMEOUT };
        let joined = timeout(wait, task).await.map_err(|_| SessionError::Timeout)?;
        self.connect_task = None;
        match joined.map_err(|error| SessionError::Client(error.to_string()))? {
            Ok(client) => Ok(self.client.insert(client).clone()),
            Err(Error::NoHosts) => Err(SessionError::NoServer),
            Err(error) => Err(SessionError::Client(error.to_string())),
        }
    }
}

impl Tree<'_> {
    pub async fn list_children(self, path: &str) -> Result<Vec<String>, ReadError> {
        let path = if path.is_empty() { "/" } else { path };
        Ok(await_response(path, self.0.list_children(path)).await?.unwrap_or_default())
    }

    /// Returns the name and the node of each child whose name `is_wanted`.
    pub async fn read_children(
        self,
        path: &str,
        is_wanted: impl Fn(&str) -> bool,
    ) -> Result<Vec<(String, Node)>, ReadError> {
        let names = self.list_children(path).await?.into_iter().filter(|name| is_wanted(name));
        let nodes = read_concurrently(names, async |name| {
            Ok(self.read_node(&format!("{path}/{name}")).await?.map(|node| (name, node)))
        });
        Ok(nodes.await?.into_iter().flatten().collect())
    }

    async fn read_node(self, path: &str) -> Result<Option<Node>, ReadError> {
        let response = await_response(path, self.0.get_data(path)).await?;
        Ok(response.map(|(data, stat)| Node {
            text: String::from_utf8_lossy(&data).into(),
            created_at: stat.ctime,
            modified_at: stat.mtime,
        }))
    }
}

/// Calls `read` for several names at a time, and returns the results in the order of `names`.
pub async fn read_concurrently<T>(
    names: impl Iterator<Item = String>,
    read: impl AsyncFn(String) -> Result<T, ReadError>,
) -> Result<Vec<T>, ReadError> {
    stream::iter(names).map(|name| read(name)).buffered(MAX_CONCURRENT_READS).try_collect().await
}

/// Returns `None` if the node does not exist.
async fn await_response<T>(
    path: &str,
    request: impl Future<Output = Result<T, Error>>,
) -> Result<Option<T>, ReadError> {
    match timeout(REQUEST_TIMEOUT, request).await {
        Ok(Ok(response)) => Ok(Some(response)),
        Ok(Err(Error::NoNode)) => Ok(None),
        Ok(Err(Error::NoAuth)) => Err(NodeError::NotAuthorized { path: path.to_owned() }.into()),
        Ok(Err(Error::BadArguments(cause))) => {
            Err(NodeError::InvalidPath { path: path.to_owned(), cause: cause.to_string() }.into())
        }
        Ok(Err(error)) => Err(SessionError::Client(error.to_string()).into()),
        Err(_) => Err(SessionError::Timeout.into()),
    }
}
