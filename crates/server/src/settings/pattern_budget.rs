//! Refuses settings whose patterns together are too large, before any of them is compiled.

use tidemark_core::pattern_size;
use tidemark_types::formatting::format_exact;
use toml::de::{DeTable, DeValue};

use super::error::Result;
use super::source::SettingsText;

/// The keys whose value is a pattern or a list of patterns. The `groups` of a grant are names, and count too.
const PATTERN_KEYS: [&str; 7] =
    ["pattern", "groups", "topics", "include_groups", "exclude_groups", "include_topics", "exclude_topics"];

/// The error is at the pattern that exceeds `budget`.
pub fn check_pattern_budget<'a>(sources: impl IntoIterator<Item = &'a SettingsText>, budget: usize) -> Result<()> {
    let mut total = 0_usize;
    for source in sources {
        // The caller reports malformed TOML.
        let Ok(table) = DeTable::parse(&source.text) else { continue };
        let mut patterns = Vec::new();
        collect_patterns(&DeValue::Table(table.into_inner()), 0, false, &mut patterns);
        patterns.sort();
        for (start, pattern) in patterns {
            total = total.saturating_add(pattern_size(&pattern));
            if total > budget {
                let budget = format_exact(budget as i64);
                let cause = format!(
                    "the patterns up to here have a total size above {budget}; use fewer, or smaller numbers in {{…}}"
                );
                return Err(source.error_at(start..start, cause));
            }
        }
    }
    Ok(())
}

/// Adds each pattern with its position in the file.
fn collect_patterns(value: &DeValue<'_>, start: usize, is_pattern: bool, patterns: &mut Vec<(usize, String)>) {
    match value {
        DeValue::String(text) if is_pattern => patterns.push((start, text.to_string())),
        DeValue::Array(items) => {
            items.iter().for_each(|item| collect_patterns(item.get_ref(), item.span().start, is_pattern, patterns));
        }
        DeValue::Table(table) => table.iter().for_each(|(key, item)| {
            collect_patterns(item.get_ref(), item.span().start, PATTERN_KEYS.contains(&&**key.get_ref()), patterns);
        }),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_budget_is_shared_by_all_files_and_the_error_names_the_line() {
        let file = |path: &str| SettingsText {
            path: path.into(),
            text: "name = 'a{900}'\n[[rule]]\ntopics = ['a{600}']".to_owned(),
        };
        assert!(check_pattern_budget([&file("a.toml")], 1_000).is_ok());
        let error = check_pattern_budget([&file("a.toml"), &file("b.toml")], 1_000).unwrap_err().to_string();
        assert!(error.starts_with("b.toml, line 3: the patterns up to here have a total size above 1,000"), "{error}");
    }
}
