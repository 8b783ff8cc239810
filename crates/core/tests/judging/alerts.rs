//! Tests alert rules, holds and notifications over simulated polls.

use tidemark_core::alert_machine::Input;
use tidemark_core::alerts::*;
use tidemark_types::*;

use crate::alert_fixture::{AlertFixture, NOTHING, lag_above_100, policy, rule};
use crate::fixture::Fixture;

#[test]
fn flapping_makes_one_firing_and_one_resolution() {
    let mut fixture = lag_above_100(1);
    assert_eq!(fixture.poll_with_lags(&[90, 110, 90, 110, 90, 110, 120]), NOTHING);
    assert_eq!(fixture.poll_with_lags(&[130]), ["firing rule"]);
    assert_eq!(fixture.poll_with_lags(&[90, 110, 50, 40]), NOTHING);
    assert_eq!(fixture.poll_with_lags(&[30]), ["resolved rule"]);
}

#[test]
fn three_lagging_groups_send_three_notifications_across_restarts() {
    let policy = Policy { remind_every: Some(HOUR), ..policy(vec![rule([Condition::LagAbove(100)])]) };
    let mut fixture = AlertFixture::new(Fixture::with_member(&[(0, 1_000)]), 3, policy);
    fixture.poll_with_lags(&[500, 500]);
    fixture.restart();
    assert_eq!(fixture.poll_with_lags(&[500]), ["firing rule"; 3], "a restart does not begin the hold again");
    fixture.restart();
    assert_eq!(fixture.run(10 * MINUTE), ["update rule"; 3], "the groups have stalled");
    fixture.restart();
    assert_eq!(fixture.run(50 * MINUTE), NOTHING);
    assert_eq!(fixture.run(10 * MINUTE), ["reminder rule"; 3]);
    fixture.restart();
    assert_eq!(fixture.poll_with_lags(&[0; 60]), ["resolved rule"; 3]);
}

#[test]
fn a_hold_does_not_count_a_gap_in_polling() {
    let holds = Holds { fire: Hold::Span(MINUTE), clear: Hold::Polls(1) };
    let mut fixture = AlertFixture::new(
        Fixture::with_member(&[(0, 500)]),
        1,
        policy(vec![AlertRule { holds, ..rule([Condition::LagAbove(100)]) }]),
    );
    assert_eq!(fixture.run(MINUTE), NOTHING);
    fixture.cluster.now += HOUR;
    fixture.restart();
    assert_eq!(fixture.poll_with_lags(&[500]), NOTHING);
    assert_eq!(fixture.poll_with_lags(&[500, 0]), ["firing rule", "resolved rule"]);
}

#[test]
fn a_missing_or_partial_observation_resolves_nothing() {
    let mut fixture =
        AlertFixture::new(Fixture::with_member(&[(0, 500), (0, 0)]), 1, policy(vec![rule([Condition::LagAbove(100)])]));
    assert_eq!(fixture.run(MINUTE), ["firing rule"]);
    fixture.cluster.description.error = Some("no coordinator".into());
    assert_eq!(fixture.run(HOUR), NOTHING);
    fixture.cluster.description.error = None;
    fixture.cluster.logs[0] = Err("no leader".into());
    assert_eq!(fixture.run(HOUR), ["firing broker-down"]);
}

#[test]
fn a_lost_broker_is_one_alert_for_all_its_groups_but_hides_no_known_trouble() {
    let mut fixture = AlertFixture::new(Fixture::with_member(&[(0, 0), (0, 0)]), 4, policy(vec![]));
    fixture.poll();
    fixture.cluster.logs[0] = Err("no leader".into());
    assert_eq!(fixture.run(HOUR), ["firing broker-down"]);
    fixture.cluster.produce(1, 50_000);
    assert_eq!(fixture.run(2 * MINUTE), ["firing default"; 4]);
}

#[test]
fn many_groups_make_one_digest_although_they_fail_a_poll_apart() {
    let mut fixture = lag_above_100(30);
    let late = fixture.groups.split_off(3);
    fixture.poll_with_lags(&[500]);
    fixture.groups.extend(late);
    assert_eq!(fixture.run(2 * MINUTE), ["firing rule x30"]);
    assert_eq!(fixture.run(8 * MINUTE), ["update rule x30"], "the groups have stalled");
    fixture.groups.pop();
    assert_eq!(fixture.run(MINUTE), NOTHING, "the notification is open until its last alert ends");
    assert_eq!(fixture.poll_with_lags(&[0; 3]), ["resolved rule x30"]);
}

#[test]
fn a_silence_delays_the_firing_notification_but_not_the_resolution() {
    let silence = |now| {
        new_silence(
            SilenceRequest {
                group: Some("g0".into()),
                comment: "deploy".into(),
                duration_ms: HOUR,
                ..SilenceRequest::default()
            },
            "a".into(),
            now,
        )
        .unwrap()
    };
    let mut fixture = lag_above_100(1);
    fixture.step(Input::Silence(silence(fixture.cluster.now)));
    assert_eq!(fixture.poll_with_lags(&[500, 500, 500, 0, 0, 0, 500, 500, 500]), NOTHING);
    assert_eq!(fixture.run(HOUR), ["firing rule"]);
    fixture.step(Input::Silence(silence(fixture.cluster.now)));
    assert_eq!(fixture.poll_with_lags(&[0; 3]), ["resolved rule"]);
}

#[test]
fn deleting_a_firing_group_resolves_its_alert_and_deleting_a_healthy_group_fires_one() {
    let mut fixture = lag_above_100(1);
    fixture.poll_with_lags(&[500; 3]);
    let groups = std::mem::take(&mut fixture.groups);
    fixture.poll();
    assert_eq!(fixture.sent[0].alerts[0].resolution, Some(Resolution::Deleted));
    assert_eq!(fixture.run(MINUTE), ["resolved rule"]);

    fixture.groups = groups;
    fixture.poll_with_lags(&[0]);
    fixture.restart();
    fixture.groups.clear();
    assert_eq!(fixture.run(MINUTE), ["firing group-vanished"]);
    assert_eq!(fixture.run(2 * HOUR), ["resolved group-vanished"]);
}

#[test]
fn a_group_that_loses_its_commits_before_deletion_counts_as_deleted() {
    for (lag, receivers, expected) in
        [(500, None, "resolved rule"), (0, None, "firing group-vanished"), (500, Some(vec![]), "firing group-vanished")]
    {
        let mut fixture = AlertFixture::new(
            Fixture::new(&[(0, 500)]),
            1,
            policy(vec![AlertRule { receivers, ..rule([Condition::LagAbove(100)]) }]),
        );
        fixture.poll_with_lags(&[lag; 3]);
        fixture.cluster.positions.clear();
        fixture.poll();
        assert!(fixture.sent.iter().all(|message| message.alerts[0].resolution == Some(Resolution::Deleted)));
        fixture.groups.clear();
        assert_eq!(fixture.run(MINUTE), [expected]);
    }
}

#[test]
fn a_digests_reminder_has_only_what_still_fires() {
    let mut fixture = AlertFixture::new(
        Fixture::with_member(&[(0, 500)]),
        6,
        Policy { remind_every: Some(HOUR), ..policy(vec![rule([Condition::LagAbove(100)])]) },
    );
    assert_eq!(fixture.run(10 * MINUTE), ["firing rule x6", "update rule x6"]);
    fixture.groups.truncate(2);
    assert_eq!(fixture.run(HOUR), ["reminder rule x2"]);
}

#[test]
fn an_alert_survives_a_change_to_its_rule_but_not_the_removal_of_the_rule() {
    let mut fixture = lag_above_100(1);
    fixture.poll_with_lags(&[500; 3]);
    for (rules, expected) in [(vec![rule([Condition::LagAbove(200)])], &NOTHING[..]), (vec![], &["resolved rule"])] {
        fixture.set_policy(policy(rules));
        assert_eq!(fixture.run(MINUTE), expected);
    }
}

#[test]
fn by_default_a_group_that_was_found_dead_fires_only_for_a_large_lag() {
    assert_eq!(AlertFixture::new(Fixture::new(&[(0, 500)]), 4, policy(vec![])).run(2 * DAY), NOTHING);
    let mut far_behind = AlertFixture::new(Fixture::new(&[(0, 50_000)]), 40, policy(vec![]));
    assert_eq!(far_behind.run(HOUR), ["firing default x40", "update default x40"]);
    let mut long_dead = Fixture::new(&[(0, 50_000)]);
    long_dead.positions[0].untouched_since = Some(long_dead.now - 3 * DAY);
    assert_eq!(AlertFixture::new(long_dead, 40, policy(vec![])).run(HOUR), NOTHING);
}

#[test]
fn by_default_a_stopped_consumer_fires_once_even_if_its_lag_grows() {
    let mut fixture = AlertFixture::new(Fixture::with_member(&[(0, 0)]), 1, policy(vec![]));
    fixture.poll();
    fixture.cluster.set_members(&[]);
    fixture.cluster.produce(0, 15);
    assert_eq!(fixture.run(6 * MINUTE), ["firing default"]);
    fixture.cluster.produce(0, 50_000);
    assert_eq!(fixture.run(HOUR), NOTHING);
}

#[test]
fn by_default_a_large_lag_fires_only_if_it_does_not_drain() {
    let mut fixture = AlertFixture::new(Fixture::with_member(&[(0, 100_000)]), 1, policy(vec![]));
    assert_eq!(fixture.poll_with_lags(&Vec::from_iter((50..100).rev().map(|thousands| thousands * 1_000))), NOTHING);
    assert_eq!(fixture.run(2 * MINUTE), ["firing default"]);
    assert_eq!(fixture.poll_with_lags(&[40_000, 30_000, 20_000, 15_000]), NOTHING);
    assert_eq!(fixture.poll_with_lags(&[9_000, 0, 0, 0]), ["resolved default"]);
}

#[test]
fn by_default_a_group_is_resolved_when_it_has_caught_up_and_not_when_it_begins_to() {
    let mut fixture = AlertFixture::new(Fixture::with_member(&[(0, 0)]), 1, policy(vec![]));
    fixture.poll();
    fixture.cluster.produce(0, 5_000);
    assert_eq!(fixture.run(10 * MINUTE), ["firing default"]);
    assert_eq!(fixture.poll_with_lags(&Vec::from_iter((10..50).rev().map(|hundreds| hundreds * 100))), NOTHING);
    assert_eq!(fixture.cluster.group().summary.status, Status::CatchingUp);
    assert_eq!(fixture.poll_with_lags(&[0; 3]), ["resolved default"]);
}

#[test]
fn a_consumer_that_keeps_up_does_not_fire_a_time_lag_rule_shorter_than_a_poll() {
    let mut fixture = AlertFixture::new(
        Fixture::with_member(&[(0, 1)]),
        1,
        policy(vec![rule([Condition::TimeLagAbove(10 * SECOND)])]),
    );
    fixture.cluster.refresh = 30 * SECOND;
    for _ in 0..100 {
        fixture.cluster.produce(0, 30);
        assert_eq!(fixture.poll_with_lags(&[1]), NOTHING);
    }
    assert_eq!(fixture.run(MINUTE), ["firing rule"]);
}

#[test]
fn conditions_can_be_required_together() {
    let both = AlertRule { all: true, ..rule([Condition::MembersBelow(1), Condition::LagAbove(100)]) };
    let mut fixture = AlertFixture::new(Fixture::with_member(&[(0, 500)]), 1, policy(vec![both]));
    assert_eq!(fixture.run(MINUTE), NOTHING);
    fixture.cluster.set_members(&[]);
    assert_eq!(fixture.run(MINUTE), ["firing rule"]);
}

#[test]
fn a_rule_goes_to_its_receivers_or_its_teams_or_the_default_ones() {
    let named = |name: &str, team: Option<&str>, receivers: Option<&str>| AlertRule {
        name: name.into(),
        team: team.map(Name::from),
        receivers: receivers.map(|receiver| vec![receiver.into()]),
        ..rule([Condition::LagAbove(1)])
    };
    let team = Team { name: "pay".into(), contact: None, runbook: None };
    let policy = Policy {
        teams: vec![TeamPolicy {
            team,
            groups: vec!["^billing".parse().unwrap()],
            clusters: vec![],
            receivers: Some(vec!["chat".into()]),
            tolerances: vec![],
        }],
        ..policy(vec![named("a", None, None), named("b", None, None), named("b", Some("pay"), Some("pager"))])
    };
    let routes = |group| {
        Vec::from_iter(
            policy
                .rule_summaries_for_group("c", group, &[])
                .into_iter()
                .map(|brief| format!("{} {}", brief.name, brief.receivers.unwrap().join(","))),
        )
    };
    assert_eq!(routes("billing"), ["a chat", "b pager"]);
    assert_eq!(routes("other"), ["a hook", "b hook"]);
}
