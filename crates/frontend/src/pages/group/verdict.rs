//! The answer to "how bad, since when, why, and where".

use leptos::prelude::*;
use tidemark_types::{GroupDetail, GroupSummary, Partition, words};

use crate::address::{Address, in_cluster, paths};
use crate::backend::Situation;
use crate::pages::teams::team_card;
use crate::time::Zone;
use crate::widgets::{block, facts, figures, link, nothing, several, status, text};

pub fn verdict(detail: &GroupDetail, situation: &Situation) -> AnyView {
    let summary = &detail.group.summary;
    let now = Address::get().params().time("at").unwrap_or(situation.now);
    let since =
        summary.since.map(|since| format!("since {} ({})", Zone::get().moment(since), words::duration(now - since)));
    let old = summary
        .as_of
        .filter(|_| summary.stale)
        .map(|as_of| text("tag", format!("figures from {}", Zone::get().moment(as_of))));
    let line = [status(summary.status), text("quiet", since.unwrap_or_default())]
        .into_iter()
        .chain(summary.dormant.then(|| text("tag", "dormant")))
        .chain(old);
    let team =
        situation.teams.iter().find(|team| summary.team.as_ref() == Some(&team.name)).map_or_else(nothing, team_card);
    let class = format!("verdict-card {}{}", summary.status.css_classes(), if summary.stale { " faded" } else { "" });
    view! {
        <section class=class aria-label="Verdict">
            {block("verdict-line", line)}
            <p class="sentence">{summary.reason.clone()}</p>
            {several(detail.worst.iter().map(suspect))}
            {totals(summary)}
            {particulars(detail)}
            {team}
        </section>
    }
    .into_any()
}

/// A partition in trouble, with whom to look at.
fn suspect(partition: &Partition) -> AnyView {
    let address = Address::get();
    let href = address.here(address.params().with("topic", &partition.topic).with("partition", partition.partition));
    let place =
        view! { <a href=href data-noscroll="">{format!("{} partition {}", partition.topic, partition.partition)}</a> }
            .into_any();
    let owner =
        partition.owner.as_ref().map_or_else(|| text("absent", "no owner"), |owner| text("", format!("{owner}")));
    let at = partition.committed.map_or_else(figures::no_commit, |_| {
        several([text("quiet", "at offset "), figures::offset(partition.committed)])
    });
    block("suspect", [place, owner, view! { <span>{at}</span> }.into_any()])
}

fn totals(summary: &GroupSummary) -> AnyView {
    let (totals, pace) = (&summary.totals, &summary.totals.pace);
    let span = |class, span: i64| text(class, format!("≈ {}", words::duration(span)));
    let has_rates = Address::get().params().time("at").is_none() && totals.lag.is_some();
    let figures = [
        Some(("Time behind", figures::total_time_lag(totals))),
        Some(("Lag", figures::total_lag(totals))),
        totals.lag.map(|_| ("Backlog", figures::total_backlog(totals))),
        totals
            .expired
            .filter(|expired| *expired > 0)
            .map(|expired| ("Expired unread", text("bad", words::exact(expired)))),
        has_rates.then(|| ("Produced", figures::rate(pace.produce_rate))),
        has_rates.then(|| ("Consumed", figures::rate(pace.consume_rate))),
        pace.catch_up_ms.filter(|_| summary.status.is_trouble()).map(|left| ("Caught up in", span("", left))),
        pace.data_loss_in_ms.map(|left| ("Data loss in", span("bad", left))),
    ];
    facts("totals", figures.into_iter().flatten())
}

fn particulars(detail: &GroupDetail) -> AnyView {
    let (group, summary) = (&detail.group, &detail.group.summary);
    let broker =
        |id| link(Address::get().link(paths::CLUSTER, in_cluster(&detail.cluster)), text("", format!("broker {id}")));
    let particulars = [
        Some(("Cluster", text("", &*detail.cluster))),
        Some(("Type", text("", summary.kind.label()))),
        Some(("State", text("", summary.state.label()))),
        Some(("Members", figures::count(summary.member_count.map(i64::from)))),
        group.assignor.as_deref().map(|assignor| ("Assignor", text("", assignor))),
        (!summary.kind.is_kept_in_zookeeper())
            .then(|| ("Coordinator", summary.coordinator.map_or_else(figures::unknown, broker))),
        summary.offsets_partition.map(|partition| ("Offsets partition", text("", partition.to_string()))),
    ];
    facts("particulars", particulars.into_iter().flatten())
}
