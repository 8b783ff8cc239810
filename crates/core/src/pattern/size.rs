//! Measures a pattern without compiling it, so that one that is too large is refused quickly.

use regex_syntax::ast::parse::Parser;
use regex_syntax::ast::{Ast, RepetitionKind, RepetitionRange};

/// The most for one pattern, and for all patterns of the settings together.
pub const MAX_PATTERN_SIZE: usize = 500_000;
/// What a pattern costs however short it is.
const BASE_SIZE: usize = 10;
/// A class may hold a table of all Unicode, which is built once however often the class repeats.
const CLASS_SIZE: usize = 25;

/// About the number of characters that the pattern has once its repetitions are written out. A malformed pattern
/// counts as its length.
pub fn pattern_size(text: &str) -> usize {
    let classes =
        text.matches('[').count() + text.match_indices('\\').filter(|(index, _)| is_class(&text[index + 1..])).count();
    let positions = Parser::new().parse(text).map_or(0, |pattern| count_positions(&pattern));
    positions.max(text.len()).saturating_add(BASE_SIZE + CLASS_SIZE * classes)
}

fn is_class(after_backslash: &str) -> bool {
    after_backslash.starts_with(['w', 'W', 'd', 'D', 's', 'S', 'p', 'P'])
}

fn count_positions(pattern: &Ast) -> usize {
    let sum = |parts: &[Ast]| parts.iter().map(count_positions).fold(0, usize::saturating_add);
    match pattern {
        Ast::Repetition(repetition) => count_positions(&repetition.ast).saturating_mul(copies(&repetition.op.kind)),
        Ast::Group(group) => count_positions(&group.ast),
        Ast::Alternation(alternation) => sum(&alternation.asts),
        Ast::Concat(concat) => sum(&concat.asts),
        _ => 1,
    }
}

fn copies(repetition: &RepetitionKind) -> usize {
    use RepetitionRange::{AtLeast, Bounded, Exactly};
    match repetition {
        RepetitionKind::Range(Exactly(count) | AtLeast(count) | Bounded(_, count)) => *count.max(&1) as usize,
        _ => 1,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn repetitions_count_as_if_written_out() {
        assert_eq!(["^billing", r"^[\w.-]{1,249}$", "(ab{10}){100}"].map(super::pattern_size), [18, 311, 1_110]);
    }
}
