//! A plan, before it is applied or after.

use leptos::prelude::*;
use tidemark_types::{Move, MoveResult, Plan, words};

use crate::widgets::figures::{no_commit, none, offset};
use crate::widgets::notice::sentence;
use crate::widgets::table::{Row, column, row, table};
use crate::widgets::{block, facts, name, nothing, several, text};

pub fn plan(plan: &Plan) -> AnyView {
    let banner = |class, clause: &String| block(class, [text("", sentence(clause))]);
    let command = plan.command.as_ref().map_or_else(nothing, |command| {
        view! { <p class="quiet">"To see the record first:"</p> <pre class="command">{command.clone()}</pre> }
            .into_any()
    });
    let notes = plan
        .refusal
        .iter()
        .map(|why| banner("banner alarm", why))
        .chain(plan.warnings.iter().map(|why| banner("banner warning", why)));
    block("plan", [title(plan), several(notes), command, moves(plan)])
}

pub fn title(plan: &Plan) -> AnyView {
    view! { <h3>{name(&plan.group)} ": " {plan.summary.clone()}</h3> }.into_any()
}

pub fn moves(plan: &Plan) -> AnyView {
    if plan.moves.is_empty() {
        return text("quiet", "It has no commits.");
    }
    let columns = [
        column("Topic", "lead"),
        column("Partition", "number"),
        column("From", "number"),
        column("To", "number"),
        column("Skipped", "number"),
        column("Replayed", "number"),
        column("Log", "number"),
        column("Note", "apart what"),
    ];
    several([
        totals(&plan.moves),
        table("cards prose", format!("Offsets of {}", plan.group), &columns, plan.moves.iter().map(step_row)),
    ])
}

fn totals(moves: &[Move]) -> AnyView {
    let sum = |figure: fn(&Move) -> Option<i64>| moves.iter().filter_map(figure).reduce(i64::saturating_add);
    let hedge = if moves.iter().any(|step| step.skipped.is_none()) { "≥ " } else { "" };
    let shown = |class, sum: i64| text(if sum > 0 { class } else { "quiet" }, format!("{hedge}{}", words::exact(sum)));
    let figures = [
        Some(("Partitions", text("", words::exact(moves.len() as i64)))),
        sum(|step| step.skipped).map(|sum| ("Records skipped", shown("bad", sum))),
        sum(|step| step.replayed).map(|sum| ("Records replayed", shown("", sum))),
    ];
    facts("totals", figures.into_iter().flatten())
}

fn step_row(step: &Move) -> Row {
    let commit = |commit: Option<i64>| commit.map_or_else(no_commit, |_| offset(commit));
    let records = |count: Option<i64>| {
        count.map_or_else(none, |count| text(if count == 0 { "quiet" } else { "" }, words::exact(count)))
    };
    let result = step.result.as_ref().map(|result| match result {
        MoveResult { error: None, .. } => text("", "done"),
        MoveResult { error: Some(error), read_back } => text(
            "bad",
            format!(
                "{error}; it reads back as {}",
                read_back.map_or_else(|| "no commit".to_owned(), |at| at.to_string())
            ),
        ),
    });
    let cells = [
        name(&step.topic),
        text("", step.partition.to_string()),
        commit(step.from),
        commit(step.to),
        records(step.skipped),
        records(step.replayed),
        step.start.zip(step.end).map_or_else(none, |(start, end)| text("mono quiet", format!("{start}–{end}"))),
        several(
            step.clamped_from.map(|asked| text("warn", format!("clamped from {asked} "))).into_iter().chain(result),
        ),
    ];
    row(format!("{}:{}", step.topic, step.partition), cells)
}
