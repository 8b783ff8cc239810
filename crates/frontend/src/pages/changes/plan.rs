//! Shows the plan of a change, before or after it is applied.

use leptos::prelude::*;
use tidemark_types::{Move, MoveResult, Plan, formatting};

use crate::widgets::figures::{no_commit, none, offset};
use crate::widgets::notice::to_sentence;
use crate::widgets::table::{Row, column, row, table};
use crate::widgets::{block, definition_list, fragment, name, nothing, text};

pub fn plan_view(plan: &Plan) -> AnyView {
    let banner = |class, clause: &String| block(class, [text("", to_sentence(clause))]);
    let command = plan.command.as_ref().map_or_else(nothing, |command| {
        view! { <p class="muted">"To see the record first:"</p> <pre class="command">{command.clone()}</pre> }
            .into_any()
    });
    let notes = plan
        .refusal
        .iter()
        .map(|reason| banner("banner error", reason))
        .chain(plan.warnings.iter().map(|reason| banner("banner warning", reason)));
    block("plan", [title(plan), fragment(notes), command, moves_table(plan)])
}

pub fn title(plan: &Plan) -> AnyView {
    view! { <h3>{name(&plan.group)} ": " {plan.summary.clone()}</h3> }.into_any()
}

pub fn moves_table(plan: &Plan) -> AnyView {
    if plan.moves.is_empty() {
        return text("muted", "The group has no commits.");
    }
    let columns = [
        column("Topic", "row-title"),
        column("Partition", "number"),
        column("From", "number"),
        column("To", "number"),
        column("Skipped", "number"),
        column("Replayed", "number"),
        column("Log", "number"),
        column("Note", "spaced description"),
    ];
    fragment([
        totals(&plan.moves),
        table("cards wrapping", format!("Offsets of {}", plan.group), &columns, plan.moves.iter().map(move_row)),
    ])
}

fn totals(moves: &[Move]) -> AnyView {
    let sum = |figure: fn(&Move) -> Option<i64>| moves.iter().filter_map(figure).reduce(i64::saturating_add);
    let prefix = if moves.iter().any(|offset_move| offset_move.skipped.is_none()) { "≥ " } else { "" };
    let sum_view = |class, sum: i64| {
        text(if sum > 0 { class } else { "muted" }, format!("{prefix}{}", formatting::format_exact(sum)))
    };
    let figures = [
        Some(("Partitions", text("", formatting::format_exact(moves.len() as i64)))),
        sum(|offset_move| offset_move.skipped).map(|sum| ("Records skipped", sum_view("bad", sum))),
        sum(|offset_move| offset_move.replayed).map(|sum| ("Records replayed", sum_view("", sum))),
    ];
    definition_list("totals", figures.into_iter().flatten())
}

fn move_row(offset_move: &Move) -> Row {
    let commit = |commit: Option<i64>| commit.map_or_else(no_commit, |_| offset(commit));
    let records = |count: Option<i64>| {
        count.map_or_else(none, |count| text(if count == 0 { "muted" } else { "" }, formatting::format_exact(count)))
    };
    let result = offset_move.result.as_ref().map(|result| match result {
        MoveResult { error: None, .. } => text("", "done"),
        MoveResult { error: Some(error), read_back } => text(
            "bad",
            format!(
                "{error}; Kafka now reports {}",
                read_back.map_or_else(|| "no commit".to_owned(), |at| at.to_string())
            ),
        ),
    });
    let cells = [
        name(&offset_move.topic),
        text("", offset_move.partition.to_string()),
        commit(offset_move.from),
        commit(offset_move.to),
        records(offset_move.skipped),
        records(offset_move.replayed),
        offset_move
            .start
            .zip(offset_move.end)
            .map_or_else(none, |(start, end)| text("mono muted", format!("{start}–{end}"))),
        fragment(
            offset_move
                .clamped_from
                .map(|requested| text("warn", format!("clamped from {requested} ")))
                .into_iter()
                .chain(result),
        ),
    ];
    row(format!("{}:{}", offset_move.topic, offset_move.partition), cells)
}
