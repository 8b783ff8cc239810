//! Compares a backtest over stored polls with the alerts that those polls fired live.

use std::sync::Arc;

use tidemark_core::Filter;
use tidemark_core::alerts::{
    AlertChange, AlertRule, BacktestRun, Condition, EvaluatedPoll, Hold, Holds, Policy, RuleEvaluator,
};
use tidemark_core::events_between;
use tidemark_store::{ClusterHistory, Store};
use tidemark_testkit::DatabaseKind;
use tidemark_types::{Alert, Backtest, DAY, MINUTE, SECOND, Status};

use crate::recorder::{Recorder, STARTED_AT};

/// The first `count` rules. The first two never fire, because a group with a firing alert is not reported as vanished.
fn policy(count: usize) -> Arc<Policy> {
    let conditions = [
        Condition::MembersAbove(9),
        Condition::LagAbove(25),
        Condition::LagAbove(330),
        Condition::SustainedLagAbove(20),
        Condition::TimeLagAbove(40 * SECOND),
        Condition::DataLossWithin(DAY),
        Condition::MembersAbove(0),
        Condition::Status(vec![Status::Stalled, Status::LosingData, Status::Unknown]),
    ];
    let holds = Holds { fire: Hold::Polls(1), clear: Hold::Span(MINUTE) };
    let rules = conditions.iter().flat_map(|condition| {
        [None, Some(Filter::default())].map(|topics| {
            let name = format!("{condition:?} {}", topics.is_some()).into();
            Arc::new(AlertRule { name, topics, conditions: vec![condition.clone()], holds, ..AlertRule::default() })
        })
    });
    Arc::new(Policy { rules: rules.take(count).collect(), default_holds: holds, ..Policy::default() })
}

fn live_alerts(recorder: &Recorder, policy: Arc<Policy>) -> Vec<Alert> {
    let mut evaluator = RuleEvaluator::new("default".into(), policy);
    let mut previous = None;
    let changes: Vec<_> = recorder
        .shown
        .iter()
        .flat_map(|shown| {
            let events = previous.replace(shown).map(|previous| events_between(previous, shown)).unwrap_or_default();
            let previous_at = Some(shown.observation.at - recorder.refresh);
            evaluator.step(EvaluatedPoll { snapshot: shown, events: &events, previous_at })
        })
        .collect();
    let ended = changes
        .into_iter()
        .filter_map(|change| if let AlertChange::Ended(alert) = change { Some(alert) } else { None });
    let mut alerts: Vec<_> = ended
        .chain(evaluator.alerts().cloned())
        .filter(|alert| alert.group.is_some() && alert.fired_at.is_some())
        .collect();
    alerts.sort_by_key(|alert| (alert.fired_at, alert.group.clone(), alert.id.clone()));
    alerts
}

async fn backtest(history: &ClusterHistory, policy: Arc<Policy>, now: i64) -> Backtest {
    let mut replay = BacktestRun::new("default".into(), policy, STARTED_AT, now);
    let mut result = Backtest::default();
    history.replay(&mut replay, STARTED_AT..=now, now).await.unwrap();
    replay.finish(&mut result);
    result
}

async fn a_backtest_gives_the_alerts_that_fired_live_across_sealed_and_open_segments(server: Option<DatabaseKind>) {
    for (seed, policy) in [(1, policy(2)), (2, policy(99)), (3, policy(99))] {
        let mut recorder = Recorder::new(server, seed, MINUTE, DAY).await;
        recorder.record(130).await;
        let live = live_alerts(&recorder, policy.clone());
        assert!(live.len() >= policy.rules.len(), "{}", live.len());

        let reopened = Store::open_to_read(&recorder.location()).await.unwrap().load_cluster_histories().await.unwrap();
        for history in [&recorder.writer.history, &reopened[0].1] {
            let result = backtest(history, policy.clone(), recorder.now).await;
            let of_groups = Vec::from_iter(result.alerts.iter().filter(|alert| alert.group.is_some()));
            let health_alerts = result.alerts.len() - of_groups.len();
            of_groups.into_iter().zip(&live).for_each(|(replayed, live)| assert_eq!(replayed, live, "seed {seed}"));
            assert_eq!((result.total as usize - health_alerts, result.polls), (live.len(), 130));
        }
    }
}

on_every_database!(a_backtest_gives_the_alerts_that_fired_live_across_sealed_and_open_segments,);
