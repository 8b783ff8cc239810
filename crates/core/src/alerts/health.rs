//! What keeps Tidemark from seeing or remembering a cluster.

use std::collections::BTreeSet;

use tidemark_types::words::count;
use tidemark_types::{Alert, Cluster, Severity};

use super::policy::{BROKER_DOWN, CLUSTER_STALE, STORE_FAILING};
use super::rule::Verdict;
use crate::Snapshot;

pub struct Symptom {
    pub rule: &'static str,
    pub severity: Severity,
    pub verdict: Verdict,
    pub reason: String,
}

fn symptom(rule: &'static str, severity: Severity, fault: Option<String>, otherwise: &str) -> Symptom {
    Symptom { rule, severity, verdict: fault.is_some().into(), reason: fault.unwrap_or_else(|| otherwise.to_owned()) }
}

pub fn staleness(cluster: &Cluster) -> Symptom {
    let cause = match &cluster.last_poll {
        Some(poll) => poll.error.as_deref().unwrap_or("the last poll is too old"),
        None => "its first poll has not ended",
    };
    let fault = cluster.stale.then(|| format!("no group can be judged: {cause}"));
    symptom(CLUSTER_STALE, Severity::Critical, fault, "the cluster answers")
}

pub const TOO_SLOW: &str = "the database is too slow";

/// With no polls there is nothing to write, so a store with no error proves nothing while the cluster is stale.
pub fn store(cluster: &Cluster) -> Symptom {
    let slow = (!cluster.saved).then_some(TOO_SLOW);
    let fault = cluster.store_error.as_deref().or(slow).map(|cause| format!("history is not being written: {cause}"));
    let symptom = symptom(STORE_FAILING, Severity::Error, fault, "history is being written");
    Symptom {
        verdict: if cluster.stale && cluster.store_error.is_none() { Verdict::Unknown } else { symptom.verdict },
        ..symptom
    }
}

pub fn is_about_store(alerts: &[Alert]) -> bool {
    alerts.iter().all(|alert| *alert.rule == *STORE_FAILING)
}

/// Met whenever a group has an unknown partition, since no rule judges such a group.
pub fn brokers(snapshot: &Snapshot) -> Symptom {
    let observation = &snapshot.observation;
    let replicas = observation.topics.values().flat_map(|topic| &topic.partitions).flat_map(|p| &p.placement.replicas);
    let is_missing = |id: &&i32| observation.cluster.brokers.iter().all(|broker| broker.id != **id);
    let missing: BTreeSet<_> = replicas.filter(is_missing).collect();
    let groups = snapshot.groups.values().map(|group| &group.summary);
    let touched =
        groups.filter(|group| if group.stale { !missing.is_empty() } else { group.totals.unknown_partitions > 0 });
    let touched: Vec<_> = touched.collect();

    let mut clauses: Vec<_> = missing.iter().map(|id| format!("broker {id} is offline")).collect();
    if let Some(first) = touched.first() {
        let cause = first.error.as_deref().unwrap_or("no current reading");
        clauses.push(format!("{} cannot be judged, such as {}: {cause}", count(touched.len(), "group"), first.name));
    }
    let severity = if touched.is_empty() { Severity::Warning } else { Severity::Error };
    symptom(
        BROKER_DOWN,
        severity,
        (!clauses.is_empty()).then(|| clauses.join("; ")),
        "every broker and partition answers",
    )
}
