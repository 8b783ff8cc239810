//! Ordinary life must not look like an incident, and must not hide one.

use tidemark_types::Status::*;
use tidemark_types::{DAY, GroupState, HOUR, MINUTE, Millis};

use crate::story::{POLL, Story};

fn produce(story: &mut Story) {
    story.produce(0, 10);
}

fn checkpoints(story: &mut Story, every: Millis, count: usize) {
    for _ in 0..count {
        story.run(every - POLL, produce);
        story.catch_up(0);
        story.poll();
    }
}

#[test]
fn a_job_that_checkpoints_each_minute_is_active_and_ok() {
    let mut story = Story::new(&[(0, 0)]);
    checkpoints(&mut story, MINUTE, 30);
    let summary = &story.run(MINUTE / 2, produce).summary;
    assert!(summary.active && summary.member_count == Some(0));
    assert_eq!(story.take_statuses(), [Ok]);
}

#[test]
fn rare_checkpoints_are_learnt_and_their_end_is_still_noticed() {
    let mut story = Story::new(&[(0, 0)]);
    checkpoints(&mut story, 15 * MINUTE, 2);
    story.take_statuses();
    checkpoints(&mut story, 15 * MINUTE, 10);
    story.run(29 * MINUTE, produce);
    assert_eq!(story.take_statuses(), [Ok]);
    assert_eq!(story.run(2 * MINUTE, produce).summary.status, Stopped);
}

#[test]
fn outages_among_quick_checkpoints_do_not_become_the_norm() {
    let mut story = Story::new(&[(0, 0)]);
    for _ in 0..3 {
        checkpoints(&mut story, MINUTE, 600);
        checkpoints(&mut story, 3 * HOUR, 1);
    }
    checkpoints(&mut story, MINUTE, 5);
    assert_eq!(story.run(6 * MINUTE, produce).summary.status, Stopped);
}

/// Joins, takes a moment, works the backlog off in five minutes and leaves.
fn batch_run(story: &mut Story) {
    story.members(&[("batch", "/10.0.0.9")]);
    story.run(2 * POLL, produce);
    let share = (story.log(0).end - story.cursors[0].committed.unwrap()) / 25;
    story.run(5 * MINUTE, |story| {
        produce(story);
        story.consume(0, share + 10);
    });
    story.members(&[]);
}

#[test]
fn an_hourly_batch_job_is_learnt() {
    let mut story = Story::new(&[(0, 0)]);
    for hour in 0..10 {
        if hour == 2 {
            story.take_statuses();
        }
        story.run(55 * MINUTE, produce);
        batch_run(&mut story);
    }
    assert_eq!(story.take_statuses(), [Ok]);
    assert_eq!(story.run(2 * HOUR, produce).summary.status, Stopped);
}

#[test]
fn a_declared_daily_job_is_ok_from_the_start_until_it_misses_a_run_or_hangs() {
    let daily = || {
        let mut story = Story::new(&[(0, 0)]);
        story.rule(|rule| rule.runs_every = Some(DAY));
        story.run(DAY, produce);
        story
    };
    let mut story = daily();
    batch_run(&mut story);
    assert_eq!(story.take_statuses(), [Ok]);
    let missed = &story.run(DAY + 6 * MINUTE, produce).summary;
    assert_eq!((missed.status, missed.dormant), (Stopped, false));

    let mut story = daily();
    story.members(&[("batch", "/10.0.0.9")]);
    story.consume(0, 5_000);
    assert_eq!(story.run(6 * MINUTE, produce).summary.status, Stalled);
}

#[test]
fn a_rolling_deploy_is_ok_throughout() {
    let mut story = Story::new(&[(0, 0), (0, 0)]);
    for members in [["a", "b"], ["c", "b"], ["c", "d"]] {
        story.members(&members.map(|client| (client, "/10.0.0.1")));
        story.run(MINUTE, |story| {
            produce(story);
            story.catch_up(0);
        });
        story.roster.state = GroupState::PreparingRebalance;
        story.cursors.iter_mut().for_each(|cursor| cursor.owner = None);
        story.run(3 * POLL, produce);
    }
    assert_eq!(story.take_statuses(), [Ok]);
}

#[test]
fn a_dead_group_turns_dormant_after_a_day_and_wakes_with_a_commit() {
    let mut story = Story::new(&[(5, 9)]);
    assert!(!story.idle(23 * HOUR).summary.dormant);
    let summary = &story.idle(2 * HOUR).summary;
    assert_eq!((summary.dormant, summary.status), (true, Stopped));
    story.consume(0, 1);
    assert!(!story.poll().summary.dormant);
}

#[test]
fn a_group_that_died_long_ago_is_dormant_at_once_if_its_commit_time_is_known() {
    let mut story = Story::new(&[(5, 9)]);
    story.cursors[0].untouched_since = Some(story.now - 3 * DAY);
    assert!(story.poll().summary.dormant);
}

#[test]
fn committing_the_same_offset_again_is_a_sign_of_life() {
    let mut story = Story::new(&[(9, 9)]);
    assert!(!story.run(2 * DAY, |story| story.roster.commit_hour = Some(story.now / HOUR * HOUR)).summary.dormant);
}
