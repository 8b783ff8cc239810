//! Formats the plans of a change for a terminal.

use tidemark_notify::one_line;
use tidemark_types::{Move, MoveResult, Plan};

use crate::terminal::table;

/// Each plan's summary and warnings.
pub fn summary_lines(plans: &[Plan]) -> Vec<String> {
    let plan_lines = |plan: &Plan| {
        let warnings = plan.warnings.iter().map(|warning| format!("Warning: {warning}."));
        let command = plan.command.iter().map(|command| format!("To see the record first: {command}"));
        let lines = [format!("{}: {}.", plan.group, plan.summary)].into_iter().chain(warnings).chain(command);
        lines.map(|line| one_line(&line)).collect::<Vec<_>>()
    };
    plans.iter().flat_map(plan_lines).collect()
}

/// The first four columns match those of `kafka-consumer-groups`.
pub fn moves_table(plans: &[Plan]) -> String {
    let figure = |figure: Option<i64>| figure.map_or_else(|| "-".to_owned(), |figure| figure.to_string());
    let rows = plans.iter().flat_map(|plan| {
        plan.moves.iter().map(|step| {
            let [to, from, skipped, replayed] = [step.to, step.from, step.skipped, step.replayed].map(figure);
            [
                plan.group.to_string(),
                step.topic.to_string(),
                step.partition.to_string(),
                to,
                from,
                skipped,
                replayed,
                format_note(step),
            ]
        })
    });
    table(["GROUP", "TOPIC", "PARTITION", "NEW-OFFSET", "OLD-OFFSET", "SKIPPED", "REPLAYED", "NOTE"], rows)
}

fn format_note(step: &Move) -> String {
    let result = step.result.as_ref().map(|result| match result {
        MoveResult { error: None, .. } => "done".to_owned(),
        MoveResult { error: Some(error), read_back: Some(offset) } => {
            format!("FAILED, reads back as {offset}: {error}")
        }
        MoveResult { error: Some(error), read_back: None } => format!("FAILED, has no commit: {error}"),
    });
    step.clamped_from
        .map(|requested| format!("clamped from {requested}"))
        .into_iter()
        .chain(result)
        .collect::<Vec<_>>()
        .join("; ")
}
