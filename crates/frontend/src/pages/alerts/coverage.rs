//! Says which groups no rule covers. Such a group raises no alert, whatever happens to it.

use leptos::prelude::*;
use tidemark_types::{Alerts, Name, formatting};

use crate::widgets::notice::list_names;
use crate::widgets::{nothing, text};

pub fn banner(alerts: &Alerts) -> AnyView {
    let Some(count) = alerts.uncovered_groups.filter(|count| *count > 0) else { return nothing() };
    let problem = describe(count, &alerts.uncovered_examples);
    view! {
        <div class="banner warning stack">
            <strong>{problem}</strong>
            <p>
                "Your own rules replace the default rule, and a group with no rule raises no alert. "
                "To keep the default rule, set " <code>"[alerts] keep_default = true"</code> " in the settings file."
            </p>
        </div>
    }
    .into_any()
}

/// Without this note, a missing banner would suggest that every group is covered.
pub fn unknown_note(alerts: &Alerts) -> AnyView {
    match alerts.uncovered_groups {
        Some(_) => nothing(),
        None => text("muted", "It is not known yet whether these rules cover every group."),
    }
}

fn describe(count: u32, examples: &[Name]) -> String {
    let verb = if count == 1 { "is" } else { "are" };
    let examples = if examples.is_empty() { String::new() } else { format!(": {}", list_names(examples, count)) };
    format!("{} {verb} covered by no rule{examples}.", formatting::format_count(count, "group"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sentence_has_the_count_and_the_examples() {
        assert_eq!(describe(1, &["audit".into()]), "1 group is covered by no rule: audit.");
        assert_eq!(describe(3, &["audit".into()]), "3 groups are covered by no rule: audit and 2 more.");
        assert_eq!(describe(2, &[]), "2 groups are covered by no rule.");
    }
}
