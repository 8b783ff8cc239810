//! Regular expressions for names, and filters made of them.

mod alphabet;
mod size;

use std::sync::Arc;

use regex_automata::meta::{BuildError, Regex};
use regex_automata::nfa::thompson::WhichCaptures;

use self::alphabet::Alphabet;
pub use self::size::{MAX_PATTERN_SIZE, pattern_size};

/// The most memory that a pattern may take for each unit of its size. Ordinary ones take a fifth of this.
const MAX_BYTES_PER_UNIT: usize = 1_024;
/// The memory in which a pattern remembers the states of earlier matches, on each thread.
const CACHE_BYTES: usize = 128 << 10;
const MAX_RANGES_PER_UNIT: usize = 64;
const MAX_CHARS_IN_ERROR: usize = 100;

/// A regular expression. It matches anywhere in a name unless it is anchored.
#[derive(Clone, Debug)]
pub struct Pattern(Arc<Compiled>);

#[derive(Debug)]
struct Compiled {
    text: String,
    alphabet: Alphabet,
    regex: Regex,
}

#[derive(Debug, thiserror::Error)]
pub enum BadPattern {
    #[error("`{pattern}` is not a regular expression: {cause}")]
    Malformed { pattern: String, cause: String },
    #[error("the pattern `{0}` is too large; use smaller numbers in its {{…}}")]
    TooLarge(String),
}

impl std::str::FromStr for Pattern {
    type Err = BadPattern;

    fn from_str(text: &str) -> Result<Self, BadPattern> {
        let shown = || text.chars().take(MAX_CHARS_IN_ERROR).collect::<String>();
        let size = Some(pattern_size(text)).filter(|size| *size <= MAX_PATTERN_SIZE);
        let size = size.ok_or_else(|| BadPattern::TooLarge(shown()))?;
        let parsed = regex_syntax::parse(text).map_err(|error| {
            // The library's message shows the pattern over several lines, and gives the cause on the last line.
            let message = error.to_string();
            let cause = message.lines().last().unwrap_or_default().trim_start_matches("error: ");
            BadPattern::Malformed { pattern: shown(), cause: cause.to_owned() }
        })?;
        let alphabet = Alphabet::of(&parsed);
        if alphabet.count_ranges(&parsed) > size * MAX_RANGES_PER_UNIT {
            return Err(BadPattern::TooLarge(shown()));
        }
        let regex = compile(&alphabet.reduce(&parsed), size).map_err(|_| BadPattern::TooLarge(shown()))?;
        Ok(Self(Arc::new(Compiled { text: text.to_owned(), alphabet, regex })))
    }
}

fn compile(parsed: &regex_syntax::hir::Hir, size: usize) -> Result<Regex, Box<BuildError>> {
    let config = Regex::config()
        .which_captures(WhichCaptures::Implicit)
        .nfa_size_limit(Some((size + 10) * MAX_BYTES_PER_UNIT))
        .hybrid_cache_capacity(CACHE_BYTES)
        .onepass(false)
        .dfa(false)
        .backtrack(false)
        .auto_prefilter(false);
    Ok(Regex::builder().configure(config).build_from_hir(parsed)?)
}

/// A name is so long that its pattern is too large.
#[derive(Debug, thiserror::Error)]
#[error("a name is too long")]
pub struct NameTooLong;

impl Pattern {
    /// A pattern that matches this name and no other.
    pub fn exactly(name: &str) -> Result<Self, NameTooLong> {
        format!("^{}$", regex_syntax::escape(name)).parse().map_err(|_| NameTooLong)
    }

    pub fn as_str(&self) -> &str {
        &self.0.text
    }

    pub fn matches(&self, name: &str) -> bool {
        self.0.regex.is_match(&*self.0.alphabet.translate(name))
    }
}

#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Empty means every name.
    pub include: Vec<Pattern>,
    pub exclude: Vec<Pattern>,
}

impl Filter {
    pub fn allows(&self, name: &str) -> bool {
        let any_matches = |patterns: &[Pattern]| patterns.iter().any(|pattern| pattern.matches(name));
        (self.include.is_empty() || any_matches(&self.include)) && !any_matches(&self.exclude)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patterns(texts: &[&str]) -> Vec<Pattern> {
        texts.iter().map(|text| text.parse().unwrap()).collect()
    }

    #[test]
    fn exclusion_wins_over_inclusion() {
        let filter = Filter { include: patterns(&["^app", "^console"]), exclude: patterns(&["^console-"]) };
        assert_eq!(["app", "console-1", "other"].map(|name| filter.allows(name)), [true, false, false]);
        assert!(Filter::default().allows("anything"));
    }

    #[test]
    fn a_bad_pattern_is_explained_on_one_line() {
        let error = |text: &str| text.parse::<Pattern>().unwrap_err().to_string();
        assert_eq!(error("a("), "`a(` is not a regular expression: unclosed group");
        assert!(error("(a{1000}){1000}").contains("is too large"));
        let letters: String = ('注'..).step_by(2).take(2_000).collect();
        assert!(error(&(letters + &".".repeat(8_000))).contains("is too large"));
    }

    #[test]
    fn ordinary_patterns_take_little_memory() {
        for (text, max_bytes) in
            [(r"^team-7\.[\w-]{1,64}$", 30_000), (r"^[\w.-]{1,249}$", 120_000), (r"\w{200}", 90_000)]
        {
            let bytes = text.parse::<Pattern>().unwrap().0.regex.memory_usage();
            assert!(bytes < max_bytes, "{text}: {bytes}");
        }
    }

    #[test]
    fn a_pattern_matches_what_the_plain_regular_expression_matches() {
        let parts = [
            r"\w",
            r"\W",
            r"\d",
            r"\s",
            ".",
            "é",
            "(?i:é)",
            "(?i:k)",
            r"\p{Greek}",
            "[^é]",
            "[а-я]",
            r"\b",
            r"\B",
            "^",
            "$",
        ];
        let letters =
            ['a', 'K', '-', ' ', 'é', 'É', 'ü', 'λ', 'я', '٣', '注', '\u{2003}', '\u{212a}', '€', '🙂', '\u{10ffff}'];
        let mut random = fastrand::Rng::with_seed(18);
        let mut matches = 0;
        for _ in 0..200 {
            let part =
                |_| format!("(?:{}){}", parts[random.usize(..parts.len())], ["", "", "+", "?"][random.usize(..4)]);
            let text: String = (0..3).map(part).collect();
            let (pattern, plain) = (text.parse::<Pattern>().unwrap(), Regex::new(&text).unwrap());
            for _ in 0..50 {
                let name: String = (0..3).map(|_| letters[random.usize(..letters.len())]).collect();
                assert_eq!(pattern.matches(&name), plain.is_match(&name), "{text} on {name}");
                matches += usize::from(pattern.matches(&name));
            }
        }
        assert!((1_000..9_000).contains(&matches), "{matches}");
    }
}
