//! Tests what receivers are told when trouble gets worse, how it ends, and when they fail.

use tidemark_core::alert_machine::{Input, SendFailure};
use tidemark_core::alerts::*;
use tidemark_types::*;

use crate::alert_fixture::{AlertFixture, NOTHING, lag_above_100, policy, rule};
use crate::fixture::Fixture;

fn stalled_group(policy: Policy) -> AlertFixture {
    let mut fixture = AlertFixture::new(Fixture::with_member(&[(0, 0)]), 1, policy);
    fixture.poll();
    fixture.cluster.produce(0, 500);
    assert_eq!(fixture.run(10 * MINUTE).len(), 1);
    fixture
}

fn delete_records_before(fixture: &mut AlertFixture, offset: i64) {
    fixture.cluster.logs[0].as_mut().unwrap().start = Some(offset);
}

/// Polls until a notification is sent, and returns it.
fn next_notification(fixture: &mut AlertFixture) -> AlertNotification {
    (0..1_000)
        .find_map(|_| {
            fixture.poll();
            fixture.sent.pop()
        })
        .expect("nothing was sent")
}

/// Passes over the warning `records-skipped`, which is an alert of its own.
fn next_resolution(fixture: &mut AlertFixture) -> AlertNotification {
    std::iter::repeat_with(|| next_notification(fixture))
        .find(|sent| sent.alerts[0].resolution.is_some() && &*sent.alerts[0].rule != "records-skipped")
        .unwrap()
}

#[test]
fn a_stalled_group_that_loses_records_gets_an_update_and_a_true_resolution() {
    for rules in [vec![], vec![rule([Condition::Status(vec![Status::Stalled])])]] {
        let mut fixture = stalled_group(policy(rules));
        delete_records_before(&mut fixture, 200);
        let update = next_notification(&mut fixture);
        assert!(update.update && update.alerts[0].latest.status == Some(Status::LosingData), "{update:?}");
        assert_eq!(fixture.run(HOUR), NOTHING);

        fixture.cluster.positions[0].committed = Some(500);
        let resolution = next_resolution(&mut fixture);
        let alert = &resolution.alerts[0];
        assert_eq!((&resolution.id, alert.resolution), (&update.id, Some(Resolution::RecordsLost)));
        assert!(alert.latest.reason.contains("passed over 200 offsets"), "{}", alert.latest.reason);
    }
}

#[test]
fn a_reset_of_a_stopped_group_is_told_as_a_skip_with_no_members() {
    let mut fixture = AlertFixture::new(Fixture::with_member(&[(0, 0)]), 1, policy(vec![]));
    fixture.poll();
    fixture.cluster.set_members(&[]);
    fixture.cluster.produce(0, 500);
    assert_eq!(fixture.run(10 * MINUTE), ["firing default"]);
    fixture.cluster.positions[0].committed = Some(500);
    let alert = next_resolution(&mut fixture).alerts.remove(0);
    assert_eq!(alert.resolution, Some(Resolution::RecordsSkipped));
    let reason = alert.latest.reason;
    assert!(reason.contains("went forward by 500 offsets") && reason.ends_with("still has no members"), "{reason}");
}

#[test]
fn a_notification_gives_the_stuck_offset() {
    let mut fixture = AlertFixture::new(Fixture::with_member(&[(0, 0), (7, 7)]), 1, policy(vec![]));
    fixture.poll();
    fixture.cluster.produce(1, 500);
    let details = next_notification(&mut fixture).details.into_values().next().unwrap();
    assert_eq!(details.stuck.map(|stuck| (stuck.partition, stuck.offset)), Some((1, 7)));
    assert_eq!(details.consume_rate, Some(0.0));
}

#[test]
fn a_rewind_fires_at_once_and_is_told_after_a_silence() {
    let rewinds = policy(vec![rule([Condition::Event(vec![EventKind::Rewind])])]);
    let mut fixture = AlertFixture::new(Fixture::with_member(&[(500, 500)]), 1, rewinds);
    assert_eq!(fixture.poll_with_lags(&[0, 0, 100]), ["firing rule"]);
    assert_eq!(fixture.poll_with_lags(&[0; 3]), ["resolved rule"]);

    let request =
        SilenceRequest { group: Some("g0".into()), comment: "replay".into(), duration_ms: HOUR, ..Default::default() };
    fixture.step(Input::Silence(new_silence(request, "a".into(), fixture.cluster.now).unwrap()));
    for _ in 0..3 {
        assert_eq!(fixture.poll_with_lags(&[100, 0, 0, 0, 0]), NOTHING);
    }
    assert_eq!(fixture.run(2 * HOUR), ["firing rule", "resolved rule"], "three rewinds are folded into one");
}

#[test]
fn frequent_rebalances_fire_and_a_restart_does_not_resolve_them() {
    let frequent = policy(vec![rule([Condition::RebalancesAbove { count: 5, within: 10 * MINUTE }])]);
    let mut fixture = AlertFixture::new(Fixture::with_member(&[(0, 0)]), 1, frequent);
    let mut rebalance = |generations: std::ops::Range<i32>| {
        generations.for_each(|generation| {
            fixture.cluster.description.generation = Some(generation);
            fixture.poll();
        });
        fixture.run(MINUTE)
    };
    assert_eq!(rebalance(0..6), NOTHING);
    assert_eq!(rebalance(6..7), ["firing rule"]);
    fixture.restart();
    assert_eq!(fixture.run(5 * MINUTE), NOTHING);
    assert_eq!(fixture.run(10 * MINUTE), ["resolved rule"]);
}

#[test]
fn a_group_that_appears_may_vanish_in_silence_until_it_has_been_used_for_ten_minutes() {
    for (lifetime, expected) in [(MINUTE, &NOTHING[..]), (11 * MINUTE, &["firing group-vanished"])] {
        let mut fixture = lag_above_100(1);
        fixture.poll();
        fixture.groups.push("new".into());
        fixture.run(lifetime);
        fixture.groups.pop();
        assert_eq!(fixture.run(MINUTE), expected);
    }
}

#[test]
fn a_team_that_is_added_during_an_incident_gets_the_alert() {
    let mut fixture = lag_above_100(1);
    fixture.poll_with_lags(&[500; 3]);
    let team = Team { name: "pay".into(), contact: None, runbook: None };
    let teams = vec![TeamPolicy {
        team,
        groups: vec![".".parse().unwrap()],
        clusters: vec![],
        receivers: None,
        tolerances: vec![],
    }];
    fixture.set_policy(Policy { teams, ..policy(vec![rule([Condition::LagAbove(100)])]) });
    assert_eq!(fixture.machine.view(fixture.cluster.now).open[0].team.as_deref(), Some("pay"));
}

#[test]
fn a_receiver_that_recovers_is_told_what_it_missed_and_not_that_it_is_firing() {
    let mut fixture = lag_above_100(1);
    fixture.failure = Some(SendFailure::NotTaken { retry_after: None });
    fixture.poll_with_lags(&[500; 10]);
    fixture.poll_with_lags(&[0; 10]);
    let view = fixture.machine.view(fixture.cluster.now);
    assert!(view.receivers[0].failing && view.receivers[0].counts.dropped == 1, "{:?}", view.receivers);
    assert_eq!((&view.recently_ended[0].notified, view.recently_ended[0].undelivered.len()), (&Some(vec![]), 1));

    fixture.failure = None;
    (0..10).for_each(|_| fixture.poll());
    assert!(fixture.sent[0].alerts[0].latest.reason.ends_with("not delivered: g0 on c (rule)"), "{:?}", fixture.sent);
    assert_eq!(fixture.take_notifications(), ["firing receiver-failing", "resolved receiver-failing"]);
}

#[test]
fn the_queue_of_a_dead_receiver_is_bounded_and_counts_what_it_drops() {
    let mut fixture = lag_above_100(1_200);
    fixture.poll_with_lags(&[500; 3]);
    let told = fixture.groups.len();
    fixture.poll_with_lags(&[0; 3]);
    fixture.failure = Some(SendFailure::NotTaken { retry_after: None });
    fixture.poll_with_lags(&[500, 500, 500, 500, 0, 0, 0, 0]);
    assert_eq!(fixture.machine.view(fixture.cluster.now).receivers[0].counts.dropped, told as u64);
    assert_eq!(fixture.stored_notifications(), 1_000 + 1, "the last one is receiver-failing");
}

#[test]
fn a_loss_that_one_poll_sees_in_a_stalled_group_is_in_the_resolution() {
    let mut fixture = stalled_group(policy(vec![]));
    delete_records_before(&mut fixture, 200);
    fixture.poll();
    fixture.cluster.positions[0].committed = Some(500);
    let alert = next_resolution(&mut fixture).alerts.remove(0);
    assert_eq!(alert.resolution, Some(Resolution::RecordsLost));
    assert!(alert.latest.reason.contains("200 offsets that retention had removed"), "{}", alert.latest.reason);
}

#[test]
fn a_group_that_stalls_after_a_rewind_gets_an_update() {
    let either = policy(vec![rule([Condition::Event(vec![EventKind::Rewind]), Condition::LagAbove(50)])]);
    let mut fixture = AlertFixture::new(Fixture::with_member(&[(500, 500)]), 1, either);
    assert_eq!(fixture.poll_with_lags(&[0, 0, 100]), ["firing rule"]);
    assert_eq!(fixture.run(HOUR), ["update rule"]);
}

#[test]
fn alertmanager_gets_no_delayed_resolution_while_a_later_alert_with_its_labels_fires() {
    let either = policy(vec![rule([Condition::Event(vec![EventKind::Rewind]), Condition::LagAbove(50)])]);
    let mut fixture = AlertFixture::new(Fixture::with_member(&[(500, 500)]), 1, either);
    fixture.use_alertmanager();
    assert_eq!(fixture.poll_with_lags(&[0, 0, 10, 0, 0, 0, 100]), ["firing rule"; 2]);
    assert!(!fixture.run(4 * MINUTE).contains(&"resolved rule".into()));
    assert!(fixture.poll_with_lags(&[0; 3]).contains(&"resolved rule".into()));
}

#[test]
fn alertmanager_is_failing_when_only_its_renewals_fail() {
    let mut fixture = AlertFixture::new(Fixture::with_member(&[(0, 0)]), 1, policy(vec![]));
    fixture.use_alertmanager();
    fixture.poll();
    fixture.cluster.produce(0, 500);
    fixture.run(HOUR);
    fixture.failure = Some(SendFailure::NotTaken { retry_after: None });
    fixture.run(3 * MINUTE);
    assert!(fixture.is_receiver_failing());
}

#[test]
fn a_test_that_failed_long_ago_does_not_make_the_receiver_failing() {
    let mut fixture = lag_above_100(1);
    let (at, result) = (fixture.cluster.now, "HTTP 500".into());
    let delivery = Delivery { at, subject: String::new(), delivered: false, partial: false, result };
    fixture.step(Input::TestSent { receiver: "hook".into(), delivery, resolution: None });
    fixture.run(HOUR);
    assert_eq!(fixture.poll_with_lags(&[500; 5]), ["firing rule"]);
    let view = fixture.machine.view(fixture.cluster.now);
    assert_eq!((view.open.len(), view.recently_ended.len()), (1, 0), "receiver-failing has fired");
}

#[test]
fn only_a_silence_that_names_the_rule_covers_receiver_failing() {
    let alert =
        Alert { rule: RECEIVER_FAILING.into(), cluster: "c".into(), receiver: Some("hook".into()), ..Alert::default() };
    let is_covered_by = |cluster: Option<&str>, rule: Option<&str>| {
        let (cluster, rule) = (cluster.map(Into::into), rule.map(Into::into));
        let request = SilenceRequest { cluster, rule, comment: "why".into(), duration_ms: HOUR, ..Default::default() };
        is_silenced(&[new_silence(request, "a".into(), 0).unwrap()], &alert, 1)
    };
    assert_eq!([is_covered_by(Some("c"), None), is_covered_by(None, Some(RECEIVER_FAILING))], [false, true]);
}

#[test]
fn an_alert_that_a_skip_fires_ends_as_records_skipped() {
    let skips = policy(vec![rule([Condition::Event(vec![EventKind::Skip])])]);
    let mut fixture = AlertFixture::new(Fixture::with_member(&[(0, 500)]), 1, skips);
    fixture.cluster.set_members(&[]);
    assert_eq!(fixture.poll_with_lags(&[500, 500, 500, 0]), ["firing rule"]);
    assert_eq!(next_notification(&mut fixture).alerts[0].resolution, Some(Resolution::RecordsSkipped));
}

#[test]
fn a_loss_that_the_first_release_sent_is_not_sent_again_as_an_update() {
    let mut fixture = AlertFixture::new(Fixture::with_member(&[(0, 0)]), 1, policy(vec![]));
    fixture.poll();
    fixture.cluster.produce(0, 500);
    delete_records_before(&mut fixture, 200);
    assert_eq!(fixture.run(MINUTE), ["firing default"]);
    // The first release did not store this field.
    fixture.store.alerts.values_mut().for_each(|active| active.alert.irreversible = false);
    fixture.restart();
    assert_eq!(fixture.run(MINUTE), NOTHING);
}
