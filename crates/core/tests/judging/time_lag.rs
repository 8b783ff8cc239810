use tidemark_types::{Certainty, HOUR, MINUTE, Millis, SECOND, Status};

use crate::story::{POLL, Story};

fn time_lag(story: &Story) -> (Millis, Certainty) {
    let totals = story.group().summary.totals;
    (totals.time_lag_ms.unwrap(), totals.time_lag_certainty.unwrap())
}

#[test]
fn an_idle_hour_does_not_count_against_the_next_record() {
    let mut story = Story::owned(&[(10, 10)]);
    story.idle(HOUR);
    assert_eq!(time_lag(&story), (0, Certainty::Measured));
    story.produce(0, 1);
    story.poll();
    assert_eq!(time_lag(&story), (5 * SECOND, Certainty::Measured));
}

#[test]
fn half_way_through_a_burst_is_as_old_as_the_burst() {
    let mut story = Story::owned(&[(0, 0)]);
    for _ in 0..3 {
        story.produce(0, 1);
        story.catch_up(0);
        story.idle(HOUR);
    }
    story.produce(0, 1_000);
    story.run(30 * SECOND, |story| story.consume(0, 167));
    assert!((time_lag(&story).0 - 30 * SECOND).abs() <= POLL, "{:?}", time_lag(&story));
}

#[test]
fn it_is_never_older_than_the_oldest_retained_record() {
    let mut story = Story::owned(&[(0, 0)]);
    story.run(HOUR, |story| story.produce(0, 10));
    story.log(0).start = Some(3_540);
    story.poll();
    assert!((MINUTE..=MINUTE + POLL).contains(&time_lag(&story).0), "{:?}", time_lag(&story));
}

#[test]
fn slow_polls_do_not_inflate_it() {
    let mut story = Story::owned(&[(0, 1)]);
    story.refresh = 30 * SECOND;
    story.poll();
    for _ in 0..200 {
        story.produce(0, 30);
        story.consume(0, 30);
        story.poll();
        assert!(time_lag(&story).0 <= 2 * SECOND);
    }
}

#[test]
fn a_record_older_than_the_history_is_a_bound_until_its_timestamp_is_read() {
    let mut story = Story::owned(&[(5, 9)]);
    story.idle(2 * POLL);
    assert_eq!(time_lag(&story), (POLL, Certainty::LowerBound));
    story.probe(0, Some((5, story.now - 2 * HOUR)));
    story.poll();
    assert_eq!(time_lag(&story), (2 * HOUR + POLL, Certainty::Estimate));
}

#[test]
fn a_producers_timestamp_cannot_move_an_arrival_out_of_its_bracket() {
    for (stamp_error, wait) in [(-100 * HOUR, POLL), (100 * HOUR, 0), (-3 * SECOND, 3 * SECOND)] {
        let mut story = Story::owned(&[(5, 5)]);
        story.poll();
        story.produce(0, 1);
        story.probe(0, Some((5, story.now + POLL + stamp_error)));
        story.poll();
        assert_eq!(time_lag(&story), (wait, Certainty::Measured));
    }
}

#[test]
fn compaction_does_not_shorten_a_wait_that_was_seen() {
    let mut story = Story::owned(&[(20, 20)]);
    story.poll();
    story.run(10 * MINUTE, |story| story.produce(0, 1));
    story.probe(0, Some((74, story.now - MINUTE)));
    assert_eq!(story.poll().summary.totals.backlog, Some(6));
    assert!((time_lag(&story).0 - 10 * MINUTE).abs() <= POLL);
}

#[test]
fn a_survivor_of_compaction_gives_only_a_bound() {
    let mut story = Story::owned(&[(20, 100)]);
    story.poll();
    story.probe(0, Some((90, story.now - MINUTE)));
    story.poll();
    assert_eq!(time_lag(&story), (MINUTE + POLL, Certainty::LowerBound));
}

#[test]
fn an_aborted_transaction_does_not_age_the_record_after_it() {
    let mut story = Story::owned(&[(10, 10)]);
    story.poll();
    story.produce(0, 6);
    story.poll();
    story.probe(0, None);
    story.idle(HOUR);
    story.produce(0, 1);
    story.poll();
    assert_eq!(time_lag(&story), (5 * SECOND, Certainty::Measured));
    assert_eq!(story.take_statuses(), [Status::Ok]);
}

#[test]
fn what_arrived_while_nobody_watched_blames_nobody() {
    let mut story = Story::owned(&[(10, 10)]);
    story.idle(MINUTE);
    story.now += 3 * HOUR;
    story.produce(0, 2);
    assert_eq!(story.poll().summary.status, Status::Ok);
    assert_eq!(time_lag(&story), (0, Certainty::LowerBound));
}

#[test]
fn old_timestamps_set_no_status_while_the_commit_moves() {
    let mut story = Story::owned(&[(0, 10_000)]);
    story.poll();
    let replay = |story: &mut Story| {
        story.probe(0, Some((story.cursors[0].committed.unwrap(), story.now - 90 * HOUR)));
        story.consume(0, 100);
    };
    story.run(4 * MINUTE, replay);
    assert_eq!(time_lag(&story), (90 * HOUR, Certainty::Estimate));
    assert_eq!(story.take_statuses(), [Status::Ok]);
    assert_eq!(
        story.run(2 * MINUTE, replay).summary.status,
        Status::CatchingUp,
        "history has now borne five minutes out"
    );
}
