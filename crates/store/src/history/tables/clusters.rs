//! The clusters that have history.

use tidemark_types::Name;

use crate::error::{Error, Result};
use crate::sql::{Session, key, sql};
use crate::{Archive, Store, series};

async fn id_of(database: &mut Session, cluster: &str) -> Result<Option<i64>> {
    database.number(sql!("SELECT id FROM clusters WHERE name_key = ?", key(cluster))).await
}

impl Store {
    /// Made if need be. It holds nothing until it is loaded.
    pub async fn archive(&self, cluster: &str) -> Result<Archive> {
        Ok(Archive::new(self.clone(), self.cluster_id(cluster).await?))
    }

    /// Every cluster's history as it stands, to be read only.
    pub async fn archives(&self) -> Result<Vec<(Name, Archive)>> {
        let select = sql!("SELECT id, name FROM clusters ORDER BY name_key");
        let (clusters, mut archives) = (self.readers.session().await?.all::<(i64, Vec<u8>)>(select).await?, Vec::new());
        for (cluster_id, name) in clusters {
            let archive = Archive::new(self.clone(), cluster_id);
            archive.load_frames(|_, _| Ok(())).await?;
            archives.push((series::name(&name), archive));
        }
        Ok(archives)
    }

    pub(crate) async fn cluster_id(&self, cluster: &str) -> Result<i64> {
        let known = async || id_of(&mut self.writers.session().await?, cluster).await;
        if let Some(id) = known().await? {
            return Ok(id);
        }
        // Another replica may be adding it too.
        match self.add_cluster(cluster).await {
            Err(error) => known().await?.ok_or(error),
            added => added,
        }
    }

    async fn add_cluster(&self, cluster: &str) -> Result<i64> {
        let mut transaction = self.writers.transaction().await?;
        transaction
            .run(sql!("INSERT INTO clusters (name_key, name) VALUES (?, ?)", key(cluster), cluster.as_bytes()))
            .await?;
        let id = id_of(&mut transaction, cluster).await?.ok_or(Error::Damaged("a new cluster is missing"))?;
        transaction.run(sql!("INSERT INTO leases (duty, holder, epoch) VALUES (?, 0, 0)", id)).await?;
        transaction.commit().await.map(|()| id)
    }
}
