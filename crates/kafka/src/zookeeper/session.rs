//! A session that is opened in the background, so that a ZooKeeper that is away holds up no poll.

use std::time::Duration;

use futures::{StreamExt, TryStreamExt, stream};
use tidemark_core::Fault;
use tidemark_types::Millis;
use tokio::task::JoinHandle;
use tokio::time::timeout;
use zookeeper_client::{Client, Error};

use super::ZooKeeper;
use crate::client::TIMEOUT;
use crate::runtime::runtime;

/// How long a read waits for a session once ZooKeeper has been found away.
const GLANCE: Duration = Duration::from_millis(200);
const AT_ONCE: usize = 32;

pub struct Session {
    settings: ZooKeeper,
    client: Option<Client>,
    opening: Option<JoinHandle<Result<Client, Error>>>,
    has_failed: bool,
}

/// The nodes. One that is missing is no error, since they come and go while they are read.
#[derive(Clone, Copy)]
pub struct Tree<'a>(&'a Client);

pub struct Node {
    pub text: String,
    pub times: [Millis; 2],
}

/// Why nodes were not read.
pub enum Trouble {
    /// It costs only the group that the node belongs to.
    Node(String),
    Session(String),
}

impl Session {
    pub fn new(settings: ZooKeeper) -> Self {
        Self { settings, client: None, opening: None, has_failed: false }
    }

    pub fn read<T>(&mut self, read: impl AsyncFnOnce(Tree<'_>) -> Result<T, Trouble>) -> Result<T, Fault> {
        let outcome = runtime()?.block_on(async {
            let client = self.open().await.map_err(Trouble::Session)?;
            read(Tree(&client)).await
        });
        self.has_failed = matches!(outcome, Err(Trouble::Session(_)));
        self.client.take_if(|_| self.has_failed);
        outcome.map_err(|(Trouble::Node(cause) | Trouble::Session(cause))| {
            format!("cannot read ZooKeeper at {}: {cause}", self.settings.address).into()
        })
    }

    async fn open(&mut self) -> Result<Client, String> {
        if let Some(client) = self.client.clone().filter(|client| !client.state().is_terminated()) {
            return Ok(client);
        }
        let ZooKeeper { address, session_timeout, connection_timeout, .. } = self.settings.clone();
        let opening = self.opening.get_or_insert_with(|| {
            let connector = Client::connector().with_session_timeout(session_timeout).with_fail_eagerly();
            tokio::spawn(async move { connector.with_connection_timeout(connection_timeout).connect(&address).await })
        });
        let opened = timeout(if self.has_failed { GLANCE } else { TIMEOUT }, opening).await;
        let opened = opened.map_err(|_| "it does not answer")?;
        self.opening = None;
        match opened.map_err(|error| error.to_string())? {
            Ok(client) => Ok(self.client.insert(client).clone()),
            Err(Error::NoHosts) => Err("no server there takes a connection".to_owned()),
            Err(error) => Err(error.to_string()),
        }
    }
}

impl Tree<'_> {
    pub async fn children(self, path: &str) -> Result<Vec<String>, Trouble> {
        let path = if path.is_empty() { "/" } else { path };
        Ok(answer(path, self.0.list_children(path)).await?.unwrap_or_default())
    }

    pub async fn node(self, path: &str) -> Result<Option<Node>, Trouble> {
        let found = answer(path, self.0.get_data(path)).await?;
        Ok(found
            .map(|(data, stat)| Node { text: String::from_utf8_lossy(&data).into(), times: [stat.ctime, stat.mtime] }))
    }

    /// The children that are wanted, each with its content.
    pub async fn nodes(self, path: &str, wanted: impl Fn(&str) -> bool) -> Result<Vec<(String, Node)>, Trouble> {
        let names = self.children(path).await?.into_iter().filter(|name| wanted(name));
        let nodes = each(names, async |name| Ok(self.node(&format!("{path}/{name}")).await?.map(|node| (name, node))));
        Ok(nodes.await?.into_iter().flatten().collect())
    }
}

/// Reads several at a time, and gives the results in order.
pub async fn each<T>(
    names: impl Iterator<Item = String>,
    read: impl AsyncFn(String) -> Result<T, Trouble>,
) -> Result<Vec<T>, Trouble> {
    stream::iter(names).map(|name| read(name)).buffered(AT_ONCE).try_collect().await
}

/// Keeps the trouble of one group's nodes with that group.
pub fn contained<T>(outcome: Result<T, Trouble>) -> Result<Result<T, Fault>, Trouble> {
    match outcome {
        Err(Trouble::Node(cause)) => Ok(Err(format!("in ZooKeeper, {cause}").into())),
        outcome => outcome.map(Ok),
    }
}

async fn answer<T>(path: &str, request: impl Future<Output = Result<T, Error>>) -> Result<Option<T>, Trouble> {
    match timeout(TIMEOUT, request).await {
        Ok(Ok(answer)) => Ok(Some(answer)),
        Ok(Err(Error::NoNode)) => Ok(None),
        Ok(Err(Error::NoAuth)) => Err(Trouble::Node(format!("{path} may not be read"))),
        Ok(Err(Error::BadArguments(cause))) => Err(Trouble::Node(format!("{path} cannot be asked for: {cause}"))),
        Ok(Err(error)) => Err(Trouble::Session(error.to_string())),
        Err(_) => Err(Trouble::Session("it does not answer".to_owned())),
    }
}
