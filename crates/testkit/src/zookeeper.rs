//! Writes offsets to ZooKeeper as old consumers and Storm spouts do.

use tokio::runtime::Runtime;
use zookeeper_client::{Acls, Client, CreateMode};

pub struct ZooKeeper {
    pub address: String,
    client: Client,
    runtime: Runtime,
}

impl ZooKeeper {
    pub fn new(address: &str) -> Self {
        let runtime = Runtime::new().expect("there is a runtime");
        let client = runtime.block_on(Client::connect(address)).expect("ZooKeeper responds");
        Self { address: address.to_owned(), client, runtime }
    }

    pub fn write(&self, path: &str, text: &str) {
        let write = async {
            self.client.mkdir(path, &CreateMode::Persistent.with_acls(Acls::anyone_all())).await?;
            self.client.set_data(path, text.as_bytes(), None).await
        };
        self.runtime.block_on(write).expect("the node is written");
    }

    pub fn delete(&self, path: &str) {
        self.runtime.block_on(self.client.delete(path, None)).expect("the node is deleted");
    }
}
