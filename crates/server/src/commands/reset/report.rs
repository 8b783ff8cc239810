//! Plans as a terminal shows them.

use tidemark_notify::one_line;
use tidemark_types::{Move, MoveResult, Plan};

use crate::commands::table::table;

pub fn cautions(plans: &[Plan]) -> Vec<String> {
    let of_plan = |plan: &Plan| {
        let warnings = plan.warnings.iter().map(|warning| format!("Warning: {warning}."));
        let command = plan.command.iter().map(|command| format!("To see the record first: {command}"));
        let lines = [format!("{}: {}.", plan.group, plan.summary)].into_iter().chain(warnings).chain(command);
        lines.map(|line| one_line(&line)).collect::<Vec<_>>()
    };
    plans.iter().flat_map(of_plan).collect()
}

/// The first four columns are those of Kafka's own tool.
pub fn moves(plans: &[Plan]) -> String {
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
                note(step),
            ]
        })
    });
    table(["GROUP", "TOPIC", "PARTITION", "NEW-OFFSET", "OLD-OFFSET", "SKIPPED", "REPLAYED", "NOTE"], rows)
}

fn note(step: &Move) -> String {
    let result = step.result.as_ref().map(|result| match result {
        MoveResult { error: None, .. } => "done".to_owned(),
        MoveResult { error: Some(error), read_back: Some(offset) } => {
            format!("FAILED, reads back as {offset}: {error}")
        }
        MoveResult { error: Some(error), read_back: None } => format!("FAILED, has no commit: {error}"),
    });
    step.clamped_from
        .map(|asked| format!("clamped from {asked}"))
        .into_iter()
        .chain(result)
        .collect::<Vec<_>>()
        .join("; ")
}
