//! The `clusters` table, which gives each cluster's name an id.

use tidemark_types::Name;

use super::series::decode_name;
use crate::error::{Error, Result};
use crate::sql::{Pool, Session, index_key, sql};

/// Every cluster's id and name, sorted by name.
pub async fn list(pool: &Pool) -> Result<Vec<(i64, Name)>> {
    let select = sql!("SELECT id, name FROM clusters ORDER BY name_key");
    let rows = pool.session().await?.fetch_all::<(i64, Vec<u8>)>(select).await?;
    Ok(rows.into_iter().map(|(id, name)| (id, decode_name(&name))).collect())
}

pub async fn find_or_create(pool: &Pool, cluster: &str) -> Result<i64> {
    let find = async || find_id(&mut pool.session().await?, cluster).await;
    if let Some(id) = find().await? {
        return Ok(id);
    }
    // Another replica may be creating the same cluster.
    match create(pool, cluster).await {
        Err(error) => find().await?.ok_or(error),
        created => created,
    }
}

async fn find_id(database: &mut Session, cluster: &str) -> Result<Option<i64>> {
    database.fetch_number(sql!("SELECT id FROM clusters WHERE name_key = ?", index_key(cluster))).await
}

/// Also creates the cluster's lease.
async fn create(pool: &Pool, cluster: &str) -> Result<i64> {
    let mut transaction = pool.transaction().await?;
    let insert = sql!("INSERT INTO clusters (name_key, name) VALUES (?, ?)", index_key(cluster), cluster.as_bytes());
    transaction.run(insert).await?;
    let id = find_id(&mut transaction, cluster).await?.ok_or(Error::Damaged("a new cluster is missing"))?;
    transaction.run(sql!("INSERT INTO leases (duty, holder, epoch) VALUES (?, 0, 0)", id)).await?;
    transaction.commit().await.map(|()| id)
}
