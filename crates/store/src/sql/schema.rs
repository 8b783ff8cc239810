//! The tables, and their migrations. Never change a released migration, or the types that replace its placeholders.

use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::{AssertSqlSafe, Executor, SqlSafeStr};

use super::dialect::Dialect;
use super::session::{Connections, Pool};
use super::statement::sql;
use crate::error::{OpenErrorKind, Result};

const MIGRATIONS: [&str; 3] = [
    include_str!("../../migrations/1-history.sql"),
    include_str!("../../migrations/2-records.sql"),
    include_str!("../../migrations/3-leases.sql"),
];
pub const LATEST: i64 = MIGRATIONS.len() as i64;

fn migrator(dialect: Dialect) -> Migrator {
    let migration = |(version, template): (i64, &str)| {
        let text = dialect.types().iter().fold(template.to_owned(), |text, (name, kind)| text.replace(name, kind));
        Migration::new(version, "".into(), MigrationType::Simple, AssertSqlSafe(text).into_sql_str(), false)
    };
    let mut migrator = Migrator::with_migrations((1..).zip(MIGRATIONS).map(migration).collect());
    migrator.dangerous_set_table_name("tidemark_migrations");
    migrator
}

/// Fails for a database that has no tables yet.
pub async fn version(pool: &Pool) -> Result<i64> {
    let select = sql!("SELECT version FROM tidemark_migrations ORDER BY version DESC LIMIT 1");
    Ok(pool.session().await?.fetch_number(select).await?.unwrap_or(0))
}

/// The migrator's own lock belongs to a session, which PgBouncer may change. This lock belongs to the transaction.
async fn migrate_postgres(mut migrator: Migrator, pool: &sqlx::PgPool) -> Result<(), MigrateError> {
    let mut transaction = pool.begin().await?;
    transaction.execute("SELECT pg_advisory_xact_lock(hashtext('tidemark_migrations'))").await?;
    migrator.set_locking(false).run(&mut *transaction).await?;
    Ok(transaction.commit().await?)
}

/// The migrator takes a lock, so replicas that start together migrate one after another.
pub async fn migrate(pool: &Pool) -> Result<(), OpenErrorKind> {
    let migrator = migrator(pool.dialect());
    let migrated = match &pool.connections {
        Connections::Sqlite(pool) => migrator.run(pool).await,
        Connections::Postgres(pool) => migrate_postgres(migrator, pool).await,
        Connections::MySql(pool) => migrator.run(pool).await,
    };
    migrated.map_err(|error| match error {
        MigrateError::VersionMissing(_) => OpenErrorKind::Newer,
        error => sqlx::Error::from(error).into(),
    })
}
