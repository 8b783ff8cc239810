//! Makes untrusted text safe to show, and formats times and errors.

use tidemark_types::Millis;
pub use tidemark_types::formatting::one_line;

/// A shortened text ends with `…`, which counts towards `max_chars`.
pub fn truncate(text: &str, max_chars: usize) -> String {
    if text.chars().count() <= max_chars {
        text.to_owned()
    } else {
        text.chars().take(max_chars - 1).chain(['…']).collect()
    }
}

/// Formats the name of a group, topic, cluster, team or rule.
pub fn format_name(name: &str) -> String {
    const MAX_CHARS: usize = 200;
    truncate(&one_line(name), MAX_CHARS)
}

/// Formats a time as RFC 3339, in UTC.
pub fn format_time(at: Millis) -> String {
    jiff::Timestamp::from_millisecond(at).unwrap_or_default().to_string()
}

/// Formats an error with its causes, because the useful part, such as "connection refused", is often the last cause.
pub fn format_error(error: &dyn std::error::Error) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()).map(ToString::to_string) {
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    one_line(&text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_breaks_and_direction_overrides_are_escaped() {
        assert_eq!(one_line("a\r\nb\u{2028}c\u{202e}é"), "a\\r\\nb\\u{2028}c\\u{202e}é");
    }

    #[test]
    fn truncation_counts_characters_and_includes_the_ellipsis() {
        assert_eq!(truncate("ééé", 3), "ééé");
        assert_eq!(truncate("éééé", 3), "éé…");
    }
}
