use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{ConnectOptions, Connection, Executor};
use tidemark_core::Rules;
use tidemark_store::{OpenError, Scope, Store};
use tidemark_types::{DAY, MINUTE, SECOND};

use crate::charts::scopes;
use crate::recorder::Recorder;
use crate::world::GROUPS;

#[tokio::test]
async fn retention_hides_old_history_and_the_file_levels_off() {
    let mut recorder = Recorder::new(1, SECOND, MINUTE).await;
    let mut sizes = Vec::new();
    for _ in 0..5 {
        recorder.record(120).await;
        recorder = recorder.restart().await;
        sizes.push(std::fs::metadata(recorder.path()).unwrap().len());
    }
    assert!(sizes[4] < sizes[1] * 11 / 10, "{sizes:?}");
    let history = recorder.all_of(&Scope::Group(GROUPS[0].into())).await;
    assert_eq!(history.points.first().map(|point| point.at), Some(recorder.now - MINUTE));
    let events = recorder.restored.archive.events(None, 0..=recorder.now, 10_000, recorder.now).await.unwrap();
    assert!(!events.is_empty() && events.iter().all(|event| event.at >= recorder.now - MINUTE));
}

#[tokio::test]
async fn someone_elses_file_is_refused_and_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let (text, database) = (folder.path().join("notes.txt"), folder.path().join("offsetapp.db"));
    std::fs::write(&text, "not a database").unwrap();
    let mut other = SqliteConnectOptions::new().filename(&database).create_if_missing(true).connect().await.unwrap();
    other.execute("CREATE TABLE OFFSETS (id INTEGER)").await.unwrap();
    other.close().await.unwrap();
    for path in [text, database] {
        let before = std::fs::read(&path).unwrap();
        assert!(matches!(Store::open(&path, DAY).await, Err(OpenError::Foreign(_))));
        assert_eq!(std::fs::read(&path).unwrap(), before);
    }
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 2);
}

#[tokio::test]
async fn a_second_collector_is_refused_by_any_path() {
    let recorder = Recorder::new(1, SECOND, DAY).await;
    let alias = recorder.folder.path().join("alias");
    std::os::unix::fs::symlink(recorder.path(), &alias).unwrap();
    for path in [recorder.path(), alias] {
        assert!(matches!(Store::open(&path, DAY).await, Err(OpenError::InUse(_))));
    }
}

#[tokio::test]
async fn a_newer_database_is_refused() {
    let recorder = Recorder::new(1, SECOND, DAY).await;
    recorder.meddle("INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time) VALUES (9999, '', 1, x'', 0)").await;
    let path = recorder.path();
    drop((recorder.store, recorder.restored));
    assert!(matches!(Store::open(&path, DAY).await, Err(OpenError::Newer(_))));
}

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/format-1.db");

async fn fixture_content() -> Recorder {
    let mut recorder = Recorder::new(1, MINUTE, DAY).await;
    recorder.record(45).await;
    recorder.restart().await
}

/// Fails when a stored type changes. Once a format is released, its fixture stays and the change needs a migration.
#[tokio::test]
async fn a_file_of_format_1_opens_whole() {
    let recorder = fixture_content().await;
    let copy = recorder.folder.path().join("copy");
    std::fs::copy(FIXTURE, &copy).unwrap();
    let restored = Store::open(&copy, DAY).await.unwrap().restore("default", &Rules::default()).await.unwrap();
    assert_eq!(restored.snapshot.unwrap().observation, recorder.shown.last().unwrap().observation);
    assert!(restored.judge == recorder.restored.judge);
    for (scope, cap) in scopes().iter().flat_map(|scope| [(scope, 4), (scope, 1_000)]) {
        assert_eq!(
            restored.archive.history(scope, 0, recorder.now, cap, recorder.now).await.unwrap(),
            Some(recorder.history(scope, 0, recorder.now, cap).await)
        );
    }
    let events = async |archive: &tidemark_store::Archive| {
        archive.events(None, 0..=recorder.now, 1_000, recorder.now).await.unwrap()
    };
    assert_eq!(events(&restored.archive).await, events(&recorder.restored.archive).await);
}

#[tokio::test]
#[ignore = "writes the fixture"]
async fn write_the_fixture() {
    let recorder = fixture_content().await;
    recorder.store.close().await;
    std::fs::copy(recorder.path(), FIXTURE).unwrap();
}
