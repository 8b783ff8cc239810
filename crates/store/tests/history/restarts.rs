use tidemark_store::Scope;
use tidemark_testkit::Make;
use tidemark_types::{DAY, MINUTE};

use crate::recorder::Recorder;
use crate::world::GROUPS;

async fn a_restart_loses_nothing_that_the_judge_knew(server: Option<Make>) {
    let mut recorder = Recorder::new(server, 1, MINUTE, DAY).await;
    for polls in [1, 12, 29, 1, 1, 45] {
        recorder.record(polls).await;
        let (judge, observation) = (recorder.writer.judge.clone(), recorder.shown.last().unwrap().observation.clone());
        recorder = recorder.restart().await;
        assert_eq!(recorder.writer.last.as_ref().unwrap().observation, observation);
        assert!(recorder.writer.judge == judge);
    }
}

async fn sealing_that_is_cut_short_begins_again(server: Option<Make>) {
    let mut recorder = Recorder::new(server, 2, MINUTE, DAY).await;
    recorder.record(40).await;

    (0..10).for_each(|_| recorder.append());
    recorder.writer.archive.save().await.unwrap();
    recorder.database.run("ALTER TABLE frames RENAME TO hidden");
    assert!(recorder.writer.archive.maintain(recorder.now).await.is_err());
    recorder.database.run("ALTER TABLE hidden RENAME TO frames");
    recorder = recorder.restart().await;
    recorder.record(1).await;
    recorder.assert_whole().await;
    assert_eq!(recorder.database.numbers("SELECT COUNT(*) FROM frames"), [9]);
}

async fn polls_wait_in_memory_while_the_database_fails(server: Option<Make>) {
    let mut recorder = Recorder::new(server, 3, MINUTE, DAY).await;
    recorder.record(30).await;
    recorder.database.run("ALTER TABLE frames RENAME TO hidden");
    for _ in 0..30 {
        recorder.append();
        assert!(recorder.writer.archive.save().await.unwrap_err().to_string().contains("frames"));
        recorder.writer.archive.maintain(recorder.now).await.unwrap();
    }
    recorder.database.run("ALTER TABLE hidden RENAME TO frames");
    recorder.record(1).await;
    recorder = recorder.restart().await;
    let scope = Scope::Group(GROUPS[0].into());
    assert_eq!(recorder.all_of(&scope).await.points, recorder.expected(&scope));
}

async fn a_damaged_frame_or_checkpoint_costs_only_what_rests_on_it(server: Option<Make>) {
    let mut recorder = Recorder::new(server, 4, MINUTE, DAY).await;
    recorder.record(20).await;
    recorder.database.run("UPDATE frames SET body = 'x' WHERE seq = 15; UPDATE checkpoints SET body = 'x'");
    recorder = recorder.restart().await;
    recorder.record(50).await;
    recorder.shown.drain(15..20);
    let scope = Scope::Group(GROUPS[0].into());
    let history = recorder.all_of(&scope).await;
    assert_eq!((history.points, history.gaps.len()), (recorder.expected(&scope), 1));
}

async fn a_damaged_chunk_is_a_gap_and_never_a_smaller_sum(server: Option<Make>) {
    let mut recorder = Recorder::new(server, 5, MINUTE, DAY).await;
    recorder.record(110).await;
    recorder.database.run("UPDATE chunks SET body = 'x' WHERE segment_id = 1 AND series_id IN (SELECT id FROM series WHERE kind = 1 AND block = 1)");
    let (hit, spared) =
        (Scope::Topic(GROUPS[1].into(), "wide".into()), Scope::Partition(GROUPS[1].into(), "wide".into(), 7));
    assert_eq!(recorder.all_of(&spared).await.points, recorder.expected(&spared));
    recorder.shown.drain(..42);
    assert_eq!(recorder.all_of(&hit).await.points, recorder.expected(&hit));
}

on_every_database!(
    a_restart_loses_nothing_that_the_judge_knew,
    sealing_that_is_cut_short_begins_again,
    polls_wait_in_memory_while_the_database_fails,
    a_damaged_frame_or_checkpoint_costs_only_what_rests_on_it,
    a_damaged_chunk_is_a_gap_and_never_a_smaller_sum,
);
