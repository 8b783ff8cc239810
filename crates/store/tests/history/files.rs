//! What only a SQLite file has.

use std::path::Path;

use tidemark_store::{Location, Refusal, Store, Terms};
use tidemark_testkit::Database;
use tidemark_types::{DAY, MINUTE, SECOND};

use crate::charts::scopes;
use crate::recorder::{Recorder, Writer};

async fn refusal(path: &Path) -> Refusal {
    Store::open(&Location::File(path.into()), Terms::default()).await.err().unwrap().refusal
}

#[tokio::test]
async fn someone_elses_file_is_refused_and_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let (text, database) = (folder.path().join("notes.txt"), folder.path().join("offsetapp.db"));
    std::fs::write(&text, "not a database").unwrap();
    Database::in_file(database.clone()).run("CREATE TABLE OFFSETS (id INTEGER)");
    for path in [text, database] {
        let before = std::fs::read(&path).unwrap();
        assert_eq!(refusal(&path).await, Refusal::Foreign);
        assert_eq!(std::fs::read(&path).unwrap(), before);
    }
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 2);
}

#[tokio::test]
async fn a_second_collector_is_refused_by_any_path() {
    let recorder = Recorder::new(None, 1, SECOND, DAY).await;
    let alias = recorder.folder.path().join("alias");
    std::os::unix::fs::symlink(&recorder.database.address, &alias).unwrap();
    for path in [recorder.database.address.into(), alias] {
        assert_eq!(refusal(&path).await, Refusal::InUse);
    }
}

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/format-1.db");

async fn fixture_content() -> Recorder {
    let mut recorder = Recorder::new(None, 1, MINUTE, DAY).await;
    recorder.record(45).await;
    recorder.restart().await
}

/// Fails when a stored type changes. Once a format is released, its fixture stays and the change needs a migration.
#[tokio::test]
async fn a_file_of_format_1_opens_whole() {
    let recorder = fixture_content().await;
    let copy = recorder.folder.path().join("copy");
    std::fs::copy(FIXTURE, &copy).unwrap();
    let restored = Writer::open(&Location::File(copy), DAY).await;
    assert_eq!(restored.last.unwrap().observation, recorder.shown.last().unwrap().observation);
    assert!(restored.judge == recorder.writer.judge);
    for (scope, cap) in scopes().iter().flat_map(|scope| [(scope, 4), (scope, 1_000)]) {
        assert_eq!(
            restored.archive.history(scope, 0, recorder.now, cap, recorder.now).await.unwrap(),
            Some(recorder.history(scope, 0, recorder.now, cap).await)
        );
    }
    let events = async |archive: &tidemark_store::Archive| {
        archive.events(None, 0..=recorder.now, 1_000, recorder.now).await.unwrap()
    };
    assert_eq!(events(&restored.archive).await, events(&recorder.writer.archive).await);
}

#[tokio::test]
#[ignore = "writes the fixture"]
async fn write_the_fixture() {
    let recorder = fixture_content().await;
    recorder.writer.store.close().await;
    std::fs::copy(&recorder.database.address, FIXTURE).unwrap();
}
