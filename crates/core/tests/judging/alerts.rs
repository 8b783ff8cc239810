//! Rules, holds and pages over a story.

use std::sync::Arc;

use tidemark_core::alerts::*;
use tidemark_core::{Filter, Snapshot};
use tidemark_types::*;

use crate::story::{POLL, Story};

/// A story whose group is copied under several names, with a receiver that writes down what it is told.
struct Night {
    story: Story,
    groups: Vec<Name>,
    policy: Arc<Policy>,
    watch: Watch,
    pager: Pager,
    silences: Vec<Silence>,
    /// What a store would hold.
    kept: (Vec<Tracked>, Vec<Page>),
    messages: Vec<Message>,
    last_poll: Option<Millis>,
}

fn rule(conditions: impl Into<Vec<Condition>>) -> AlertRule {
    AlertRule { name: "rule".into(), conditions: conditions.into(), ..AlertRule::default() }
}

fn policy(rules: Vec<AlertRule>) -> Policy {
    let (rules, receivers) = (rules.into_iter().map(Arc::new).collect(), vec![Name::from("hook")]);
    Policy { rules, default_receivers: receivers.clone(), health_receivers: receivers, ..Policy::default() }
}

impl Night {
    fn new(story: Story, groups: usize, policy: Policy) -> Self {
        let (policy, groups) = (Arc::new(policy), (0..groups).map(|number| format!("g{number}").into()).collect());
        let watch = Watch::new("c".into(), policy.clone());
        Self {
            story,
            groups,
            policy,
            watch,
            pager: Pager::default(),
            silences: vec![],
            kept: Default::default(),
            messages: vec![],
            last_poll: None,
        }
    }

    fn snapshot(&self) -> Snapshot {
        let last = self.story.last.clone().unwrap();
        Snapshot { groups: self.groups.iter().map(|name| (name.clone(), last.groups["g"].clone())).collect(), ..last }
    }

    fn poll(&mut self) {
        self.story.poll();
        let changes = self.watch.step(&self.snapshot(), self.last_poll.replace(self.story.now));
        self.settle(changes);
    }

    fn settle(&mut self, changes: Vec<Change>) {
        let mut ended = Vec::new();
        for change in changes {
            let (Change::Advanced(Tracked { alert, .. }) | Change::Ended(alert)) = &change;
            self.kept.0.retain(|tracked| tracked.alert.id != alert.id);
            match change {
                Change::Advanced(tracked) => self.kept.0.push(tracked),
                Change::Ended(alert) => ended.push(alert),
            }
        }
        let round = Round {
            alerts: self.watch.alerts().collect(),
            ended: &ended,
            silences: &self.silences,
            self_grouping: &[],
            remind_every: self.policy.remind_every,
            gathering: 3 * POLL,
            now: self.story.now,
        };
        for PageChange { page, is_over, message } in self.pager.round(&round) {
            self.kept.1.retain(|kept| kept.id != page.id);
            self.kept.1.extend((!is_over).then_some(page));
            self.messages.extend(message);
        }
    }

    fn run(&mut self, span: Millis) -> Vec<String> {
        (0..span / POLL).for_each(|_| self.poll());
        self.heard()
    }

    fn lags(&mut self, lags: &[i64]) -> Vec<String> {
        for lag in lags {
            self.story.cursors[0].committed = Some(self.story.log(0).end - lag);
            self.poll();
        }
        self.heard()
    }

    fn heard(&mut self) -> Vec<String> {
        let word = |Message { resolved, reminder, alerts, .. }| {
            let stage = if resolved {
                "resolved"
            } else if reminder {
                "reminder"
            } else {
                "firing"
            };
            format!(
                "{stage} {}{}",
                alerts[0].rule,
                if alerts.len() > 1 { format!(" x{}", alerts.len()) } else { String::new() }
            )
        };
        self.messages.drain(..).map(word).collect()
    }

    fn restart(&mut self) {
        self.last_poll = None;
        (self.watch, self.pager) = (Watch::new("c".into(), self.policy.clone()), Pager::new(self.kept.1.clone()));
        let changes = self.watch.restore(self.kept.0.clone(), &Filter::default(), self.story.now);
        self.watch.look_on(&self.snapshot());
        self.settle(changes);
    }
}

fn lag_above_100(groups: usize) -> Night {
    Night::new(Story::owned(&[(1_000, 1_000)]), groups, policy(vec![rule([Condition::LagAbove(100)])]))
}

const QUIET: [&str; 0] = [];

#[test]
fn flapping_makes_one_firing_and_one_resolution() {
    let mut night = lag_above_100(1);
    assert_eq!(night.lags(&[90, 110, 90, 110, 90, 110, 120]), QUIET);
    assert_eq!(night.lags(&[130]), ["firing rule"]);
    assert_eq!(night.lags(&[90, 110, 50, 40]), QUIET);
    assert_eq!(night.lags(&[30]), ["resolved rule"]);
}

#[test]
fn three_bad_groups_make_three_pages_whatever_the_restarts() {
    let policy = Policy { remind_every: Some(HOUR), ..policy(vec![rule([Condition::LagAbove(100)])]) };
    let mut night = Night::new(Story::owned(&[(0, 1_000)]), 3, policy);
    night.lags(&[500, 500]);
    night.restart();
    assert_eq!(night.lags(&[500]), ["firing rule"; 3], "a restart does not begin the hold again");
    night.restart();
    assert_eq!(night.run(59 * MINUTE), QUIET);
    assert_eq!(night.run(MINUTE), ["reminder rule"; 3]);
    night.restart();
    assert_eq!(night.lags(&[0; 60]), ["resolved rule"; 3]);
}

#[test]
fn a_hold_of_time_counts_the_time_that_was_watched() {
    let holds = Holds { fire: Hold::Span(MINUTE), clear: Hold::Polls(1) };
    let mut night =
        Night::new(Story::owned(&[(0, 500)]), 1, policy(vec![AlertRule { holds, ..rule([Condition::LagAbove(100)]) }]));
    assert_eq!(night.run(MINUTE), QUIET);
    night.story.now += HOUR;
    night.restart();
    assert_eq!(night.lags(&[500]), QUIET);
    assert_eq!(night.lags(&[500, 0]), ["firing rule", "resolved rule"]);
}

#[test]
fn a_reading_that_is_missing_or_partial_resolves_nothing() {
    let mut night = Night::new(Story::owned(&[(0, 500), (0, 0)]), 1, policy(vec![rule([Condition::LagAbove(100)])]));
    assert_eq!(night.run(MINUTE), ["firing rule"]);
    night.story.roster.fault = Some("no coordinator".into());
    assert_eq!(night.run(HOUR), QUIET);
    night.story.roster.fault = None;
    night.story.logs[0] = Err("no leader".into());
    assert_eq!(night.run(HOUR), ["firing broker-down"]);
}

#[test]
fn a_lost_broker_is_one_alert_for_all_the_groups_that_it_stalls() {
    let mut night = Night::new(Story::owned(&[(0, 0), (0, 0)]), 4, policy(vec![]));
    night.poll();
    night.story.logs[0] = Err("no leader".into());
    night.story.produce(1, 50_000);
    assert_eq!(night.run(HOUR), ["firing broker-down"]);
}

#[test]
fn many_groups_make_one_digest_although_they_fail_a_poll_apart() {
    let mut night = lag_above_100(30);
    let late = night.groups.split_off(3);
    night.lags(&[500]);
    night.groups.extend(late);
    assert_eq!(night.run(10 * MINUTE), ["firing rule x30"]);
    night.groups.pop();
    assert_eq!(night.run(MINUTE), QUIET, "the page stands until the last of them ends");
    assert_eq!(night.lags(&[0; 3]), ["resolved rule x30"]);
}

#[test]
fn a_silence_holds_back_the_page_until_it_ends_but_not_the_resolution() {
    let silence = |now| {
        new_silence(
            SilenceOrder {
                group: Some("g0".into()),
                comment: "deploy".into(),
                duration_ms: HOUR,
                ..SilenceOrder::default()
            },
            "a".into(),
            now,
        )
        .unwrap()
    };
    let mut night = lag_above_100(1);
    night.silences.push(silence(night.story.now));
    assert_eq!(night.lags(&[500, 500, 500, 0, 0, 0, 500, 500, 500]), QUIET);
    assert_eq!(night.run(HOUR), ["firing rule"]);
    night.silences.push(silence(night.story.now));
    assert_eq!(night.lags(&[0; 3]), ["resolved rule"]);
}

#[test]
fn a_deleted_group_closes_its_alert_and_a_healthy_one_is_missed() {
    let mut night = lag_above_100(1);
    night.lags(&[500; 3]);
    let groups = std::mem::take(&mut night.groups);
    night.poll();
    assert_eq!(night.messages[0].alerts[0].resolution, Some(Resolution::Deleted));
    assert_eq!(night.run(MINUTE), ["resolved rule"]);

    night.groups = groups;
    night.lags(&[0]);
    night.restart();
    night.groups.clear();
    assert_eq!(night.run(MINUTE), ["firing group-vanished"]);
    assert_eq!(night.run(2 * HOUR), ["resolved group-vanished"]);
}

#[test]
fn a_group_may_lose_its_commits_before_it_goes() {
    for (lag, receivers, heard) in
        [(500, None, "resolved rule"), (0, None, "firing group-vanished"), (500, Some(vec![]), "firing group-vanished")]
    {
        let mut night = Night::new(
            Story::new(&[(0, 500)]),
            1,
            policy(vec![AlertRule { receivers, ..rule([Condition::LagAbove(100)]) }]),
        );
        night.lags(&[lag; 3]);
        night.story.cursors.clear();
        night.poll();
        assert!(night.messages.iter().all(|message| message.alerts[0].resolution == Some(Resolution::Deleted)));
        night.groups.clear();
        assert_eq!(night.run(MINUTE), [heard]);
    }
}

#[test]
fn a_digests_reminder_has_only_what_still_fires() {
    let mut night = Night::new(
        Story::owned(&[(0, 500)]),
        6,
        Policy { remind_every: Some(HOUR), ..policy(vec![rule([Condition::LagAbove(100)])]) },
    );
    assert_eq!(night.run(MINUTE), ["firing rule x6"]);
    night.groups.truncate(2);
    assert_eq!(night.run(HOUR), ["reminder rule x2"]);
}

#[test]
fn an_alert_outlives_a_change_to_its_rule_and_not_its_removal() {
    let mut night = lag_above_100(1);
    night.lags(&[500; 3]);
    for (rules, heard) in [(vec![rule([Condition::LagAbove(200)])], &QUIET[..]), (vec![], &["resolved rule"])] {
        let changes = night.watch.adopt(Arc::new(policy(rules)), night.story.now);
        night.settle(changes);
        assert_eq!(night.run(MINUTE), heard);
    }
}

#[test]
fn by_default_a_group_that_was_found_dead_pages_only_for_a_large_lag() {
    assert_eq!(Night::new(Story::new(&[(0, 500)]), 4, policy(vec![])).run(2 * DAY), QUIET);
    assert_eq!(Night::new(Story::new(&[(0, 50_000)]), 40, policy(vec![])).run(HOUR), ["firing default x40"]);
    let mut long_dead = Story::new(&[(0, 50_000)]);
    long_dead.cursors[0].untouched_since = Some(long_dead.now - 3 * DAY);
    assert_eq!(Night::new(long_dead, 40, policy(vec![])).run(HOUR), QUIET);
}

#[test]
fn by_default_a_consumer_that_dies_pages_once_however_it_worsens() {
    let mut night = Night::new(Story::owned(&[(0, 0)]), 1, policy(vec![]));
    night.poll();
    night.story.members(&[]);
    night.story.produce(0, 15);
    assert_eq!(night.run(6 * MINUTE), ["firing default"]);
    night.story.produce(0, 50_000);
    assert_eq!(night.run(HOUR), QUIET);
}

#[test]
fn by_default_a_large_lag_pages_only_if_it_does_not_drain() {
    let mut night = Night::new(Story::owned(&[(0, 100_000)]), 1, policy(vec![]));
    assert_eq!(night.lags(&Vec::from_iter((50..100).rev().map(|thousands| thousands * 1_000))), QUIET);
    assert_eq!(night.run(2 * MINUTE), ["firing default"]);
    assert_eq!(night.lags(&[40_000, 30_000, 20_000, 15_000]), QUIET);
    assert_eq!(night.lags(&[9_000, 0, 0, 0]), ["resolved default"]);
}

#[test]
fn by_default_a_group_is_resolved_when_it_has_caught_up_and_not_when_it_begins_to() {
    let mut night = Night::new(Story::owned(&[(0, 0)]), 1, policy(vec![]));
    night.poll();
    night.story.produce(0, 5_000);
    assert_eq!(night.run(10 * MINUTE), ["firing default"]);
    assert_eq!(night.lags(&Vec::from_iter((10..50).rev().map(|hundreds| hundreds * 100))), QUIET);
    assert_eq!(night.story.group().summary.status, Status::CatchingUp);
    assert_eq!(night.lags(&[0; 3]), ["resolved default"]);
}

#[test]
fn a_reader_that_keeps_up_is_quiet_under_a_time_lag_rule_shorter_than_a_poll() {
    let mut night = Night::new(Story::owned(&[(0, 1)]), 1, policy(vec![rule([Condition::TimeLagAbove(10 * SECOND)])]));
    night.story.refresh = 30 * SECOND;
    for _ in 0..100 {
        night.story.produce(0, 30);
        assert_eq!(night.lags(&[1]), QUIET);
    }
    assert_eq!(night.run(MINUTE), ["firing rule"]);
}

#[test]
fn conditions_can_be_required_together() {
    let both = AlertRule { all: true, ..rule([Condition::MembersBelow(1), Condition::LagAbove(100)]) };
    let mut night = Night::new(Story::owned(&[(0, 500)]), 1, policy(vec![both]));
    assert_eq!(night.run(MINUTE), QUIET);
    night.story.members(&[]);
    assert_eq!(night.run(MINUTE), ["firing rule"]);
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
            receivers: vec!["chat".into()],
        }],
        ..policy(vec![named("a", None, None), named("b", None, None), named("b", Some("pay"), Some("pager"))])
    };
    let routes = |group| {
        Vec::from_iter(
            policy
                .briefs_for("c", group, &[])
                .into_iter()
                .map(|r| format!("{} {}", r.name, r.receivers.unwrap().join(","))),
        )
    };
    assert_eq!(routes("billing"), ["a chat", "b pager"]);
    assert_eq!(routes("other"), ["a hook", "b hook"]);
}
