//! Retention, schema versions, and copying to a server.

use tidemark_store::{Batch, ChartScope, OpenErrorKind, RecordKind, Store, StoreOptions};
use tidemark_testkit::{Database, DatabaseKind};
use tidemark_types::{DAY, MINUTE, SECOND};

use crate::fake_cluster::GROUPS;
use crate::recorder::{Recorder, Writer};

async fn retention_hides_old_history_and_the_database_stops_growing(server: Option<DatabaseKind>) {
    let mut recorder = Recorder::new(server, 1, SECOND, MINUTE).await;
    let mut sizes = Vec::new();
    for _ in 0..5 {
        recorder.record(120).await;
        recorder = recorder.restart().await;
        let bytes = recorder.location().file().map_or(0, |file| file.metadata().unwrap().len() as i64);
        sizes.push([bytes, recorder.database.query_integers("SELECT COUNT(*) FROM chunks")[0]]);
    }
    assert!(sizes[4].iter().zip(sizes[1]).all(|(last, early)| *last <= early * 11 / 10), "{sizes:?}");
    let history = recorder.full_history(&ChartScope::Group(GROUPS[0].into())).await;
    assert_eq!(history.points.first().map(|point| point.at), Some(recorder.now - MINUTE));
    let events = recorder.writer.history.events(0..=recorder.now, recorder.now).await.unwrap();
    assert!(!events.is_empty() && events.iter().all(|event| event.at >= recorder.now - MINUTE));
}

async fn a_newer_database_is_refused(server: Option<DatabaseKind>) {
    let recorder = Recorder::new(server, 1, SECOND, DAY).await;
    recorder.database.run("UPDATE tidemark_migrations SET version = 9999 WHERE version = 3");
    let location = recorder.location();
    drop(recorder.writer);
    for opened in [Store::open(&location, StoreOptions::default()).await, Store::open_to_read(&location).await] {
        let error = opened.err().unwrap();
        assert!(
            matches!(error.kind, OpenErrorKind::Newer) && error.to_string().contains("written by a newer Tidemark"),
            "{error}"
        );
    }
}

async fn an_older_database_is_migrated_without_loss_and_a_file_is_backed_up_first(server: Option<DatabaseKind>) {
    let mut recorder = Recorder::new(server, 1, MINUTE, DAY).await;
    recorder.record(50).await;
    recorder.database.run("DROP TABLE leases; DROP TABLE replicas; DELETE FROM tidemark_migrations WHERE version = 3");
    let error = Store::open_to_write(&recorder.location()).await.err().unwrap();
    assert!(matches!(error.kind, OpenErrorKind::Older), "{error}");
    recorder = recorder.restart().await;
    recorder.record(1).await;
    recorder.assert_nothing_lost().await;
    if server.is_none() {
        let backup = Database::in_file(recorder.folder.path().join("db.schema-2"));
        assert_eq!(
            backup.query_integers("SELECT version FROM tidemark_migrations UNION ALL SELECT COUNT(*) FROM frames"),
            [1, 2, 8]
        );
    }
}

async fn a_file_is_copied_into_an_empty_server_and_recording_continues_there(server: Option<DatabaseKind>) {
    let mut recorder = Recorder::new(None, 2, MINUTE, DAY).await;
    recorder.record(110).await;
    let mut batch = Batch::default();
    batch.put(RecordKind::Accounts, "oncall", ("", 1), &"kept");
    recorder.writer.store.write(&batch).await.unwrap();
    let target =
        server.map_or_else(|| Database::in_file(recorder.folder.path().join("other")), DatabaseKind::new_database);
    let location = target.address.parse().unwrap();
    let mut progress = Vec::new();
    let store = Store::open(&location, StoreOptions::default()).await.unwrap();
    let copied = recorder.writer.store.copy_into(&store, |copied, total| progress.push((copied, total))).await;
    if server.is_none() {
        return assert!(copied.unwrap_err().to_string().contains("only into PostgreSQL or MySQL"));
    }
    assert_eq!(progress.last().unwrap().1, copied.unwrap());
    assert!(recorder.writer.store.copy_into(&store, |_, _| ()).await.unwrap_err().to_string().contains("already used"));

    let events = async |writer: &Writer| writer.history.events(0..=i64::MAX, 0).await.unwrap();
    let source = std::mem::replace(&mut recorder.writer, Writer::open(&location, DAY).await);
    assert!(recorder.writer.judge == source.judge && events(&recorder.writer).await == events(&source).await);
    assert_eq!(store.list_records::<String>(RecordKind::Accounts).await.unwrap(), ["kept"]);
    recorder.record(60).await;
    recorder.assert_nothing_lost().await;
}

on_every_database!(
    retention_hides_old_history_and_the_database_stops_growing,
    a_newer_database_is_refused,
    an_older_database_is_migrated_without_loss_and_a_file_is_backed_up_first,
    a_file_is_copied_into_an_empty_server_and_recording_continues_there,
);
