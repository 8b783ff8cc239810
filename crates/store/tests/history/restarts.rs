use sqlx::Executor;
use tidemark_store::Scope;
use tidemark_types::{DAY, MINUTE};

use crate::charts::scopes;
use crate::recorder::Recorder;
use crate::world::GROUPS;

#[tokio::test]
async fn a_restart_loses_nothing_that_the_judge_knew() {
    let mut recorder = Recorder::new(1, MINUTE, DAY).await;
    for polls in [1, 12, 29, 1, 1, 45] {
        recorder.record(polls).await;
        let (judge, observation) =
            (recorder.restored.judge.clone(), recorder.shown.last().unwrap().observation.clone());
        recorder = recorder.restart().await;
        assert_eq!(recorder.restored.snapshot.as_ref().unwrap().observation, observation);
        assert!(recorder.restored.judge == judge);
    }
}

#[tokio::test]
async fn sealing_that_is_cut_short_begins_again() {
    let mut recorder = Recorder::new(2, MINUTE, DAY).await;
    recorder.record(40).await;
    recorder.meddle("CREATE TRIGGER crash BEFORE UPDATE ON segments BEGIN SELECT RAISE(ABORT, 'crash'); END").await;
    (0..10).for_each(|_| recorder.append());
    recorder.restored.archive.save().await.unwrap();
    assert!(recorder.restored.archive.maintain(recorder.now).await.is_err());
    recorder.meddle("DROP TRIGGER crash").await;
    recorder = recorder.restart().await;
    recorder.record(1).await;
    for scope in scopes() {
        assert_eq!(recorder.all_of(&scope).await.points, recorder.expected(&scope));
    }
    let unsealed: i64 =
        sqlx::query_scalar("SELECT COUNT(*) FROM frames").fetch_one(&mut recorder.meddler().await).await.unwrap();
    assert_eq!(unsealed, 9);
}

#[tokio::test]
async fn polls_wait_in_memory_while_the_database_fails() {
    let mut recorder = Recorder::new(3, MINUTE, DAY).await;
    recorder.record(30).await;
    recorder.meddle("CREATE TRIGGER full BEFORE INSERT ON frames BEGIN SELECT RAISE(ABORT, 'disk full'); END").await;
    for _ in 0..30 {
        recorder.append();
        assert!(recorder.restored.archive.save().await.unwrap_err().to_string().contains("disk full"));
        recorder.restored.archive.maintain(recorder.now).await.unwrap();
    }
    recorder.meddle("DROP TRIGGER full").await;
    recorder.record(1).await;
    recorder = recorder.restart().await;
    let scope = Scope::Group(GROUPS[0].into());
    assert_eq!(recorder.all_of(&scope).await.points, recorder.expected(&scope));
}

#[tokio::test]
async fn a_damaged_frame_or_checkpoint_costs_only_what_rests_on_it() {
    let mut recorder = Recorder::new(4, MINUTE, DAY).await;
    recorder.record(20).await;
    recorder
        .meddler()
        .await
        .execute("UPDATE frames SET body = x'00' WHERE seq = 15; UPDATE checkpoints SET body = x'00'")
        .await
        .unwrap();
    recorder = recorder.restart().await;
    recorder.record(50).await;
    recorder.shown.drain(15..20);
    let scope = Scope::Group(GROUPS[0].into());
    let history = recorder.all_of(&scope).await;
    assert_eq!((history.points, history.gaps.len()), (recorder.expected(&scope), 1));
}

#[tokio::test]
async fn a_damaged_chunk_is_a_gap_and_never_a_smaller_sum() {
    let mut recorder = Recorder::new(5, MINUTE, DAY).await;
    recorder.record(110).await;
    recorder.meddle("UPDATE chunks SET body = x'00' WHERE segment_id = 1 AND series_id IN (SELECT id FROM series WHERE kind = 1 AND block = 1)").await;
    let (hit, spared) =
        (Scope::Topic(GROUPS[1].into(), "wide".into()), Scope::Partition(GROUPS[1].into(), "wide".into(), 7));
    assert_eq!(recorder.all_of(&spared).await.points, recorder.expected(&spared));
    recorder.shown.drain(..42);
    assert_eq!(recorder.all_of(&hit).await.points, recorder.expected(&hit));
}
