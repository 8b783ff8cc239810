//! Makes a pattern's Unicode classes small, without changing what the pattern matches.
//!
//! `\w` has 140,000 letters, and compiles to about 50 KB at each repetition. But a pattern cannot tell two letters apart
//! if they are in the same classes. So one letter represents them all, in the pattern and in the names that it tests.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Repetition};

const FIRST_NON_ASCII: char = '\u{80}';

#[derive(Debug)]
pub struct Alphabet {
    /// The first letter of each range of letters outside ASCII, and the letter that represents the range.
    ranges: Vec<(char, char)>,
    /// The letters outside ASCII that the pattern names one by one. Each represents only itself.
    literals: BTreeSet<char>,
    /// ASCII, and every letter that represents some.
    letters: ClassUnicode,
}

impl Alphabet {
    pub fn of(pattern: &Hir) -> Self {
        let (mut classes, mut literals) = (Vec::new(), BTreeSet::new());
        collect_letters(pattern, &mut classes, &mut literals);
        // `\b` depends on whether a letter is in `\w`.
        let word = pattern.properties().look_set().contains_word_unicode().then(|| regex_syntax::parse(r"\w").ok());
        word.iter().flatten().for_each(|word| collect_letters(word, &mut classes, &mut literals));

        let class_edges =
            classes.iter().flat_map(ClassUnicode::iter).flat_map(|range| [Some(range.start()), next(range.end())]);
        let literal_edges = literals.iter().map(|letter| next(*letter));
        let edges: BTreeSet<char> = class_edges.chain(literal_edges).flatten().chain([FIRST_NON_ASCII]).collect();
        let mut representatives = HashMap::new();
        let mut ranges = Vec::new();
        for start in edges.into_iter().filter(|start| !start.is_ascii() && !literals.contains(start)) {
            let membership = Vec::from_iter(classes.iter().map(|class| contains(class, start)));
            ranges.push((start, *representatives.entry(membership).or_insert(start)));
        }
        let single_letters =
            representatives.values().chain(&literals).map(|letter| ClassUnicodeRange::new(*letter, *letter));
        let letters = ClassUnicode::new(single_letters.chain([ClassUnicodeRange::new('\0', '\x7f')]));
        Self { ranges, literals, letters }
    }

    /// The most ranges of letters that `reduce` gives the pattern's classes.
    pub fn count_ranges(&self, pattern: &Hir) -> usize {
        match pattern.kind() {
            HirKind::Class(_) => self.letters.ranges().len(),
            kind => kind.subs().iter().map(|part| self.count_ranges(part)).sum(),
        }
    }

    /// The pattern with only the representing letters in its classes. It must test names that `translate` has changed.
    pub fn reduce(&self, pattern: &Hir) -> Hir {
        let reduce_all = |parts: &[Hir]| parts.iter().map(|part| self.reduce(part)).collect();
        match pattern.kind() {
            HirKind::Class(Class::Unicode(class)) => {
                let mut reduced = self.letters.clone();
                reduced.intersect(class);
                Hir::class(Class::Unicode(reduced))
            }
            HirKind::Repetition(repetition) => {
                Hir::repetition(Repetition::with(repetition, self.reduce(&repetition.sub)))
            }
            HirKind::Capture(capture) => self.reduce(&capture.sub),
            HirKind::Concat(parts) => Hir::concat(reduce_all(parts)),
            HirKind::Alternation(parts) => Hir::alternation(reduce_all(parts)),
            _ => pattern.clone(),
        }
    }

    pub fn translate<'a>(&self, name: &'a str) -> Cow<'a, str> {
        if name.is_ascii() { name.into() } else { name.chars().map(|letter| self.representative(letter)).collect() }
    }

    fn representative(&self, letter: char) -> char {
        let earlier = &self.ranges[..self.ranges.partition_point(|(start, _)| *start <= letter)];
        earlier
            .last()
            .filter(|_| !self.literals.contains(&letter))
            .map_or(letter, |(_, representative)| *representative)
    }
}

/// Adds the classes and the single letters that reach outside ASCII.
fn collect_letters(pattern: &Hir, classes: &mut Vec<ClassUnicode>, literals: &mut BTreeSet<char>) {
    match pattern.kind() {
        HirKind::Class(Class::Unicode(class)) if !class.is_ascii() && !classes.contains(class) => {
            classes.push(class.clone())
        }
        HirKind::Literal(literal) => {
            literals.extend(String::from_utf8_lossy(&literal.0).chars().filter(|c| !c.is_ascii()))
        }
        kind => kind.subs().iter().for_each(|part| collect_letters(part, classes, literals)),
    }
}

fn next(letter: char) -> Option<char> {
    (letter..=char::MAX).nth(1)
}

fn contains(class: &ClassUnicode, letter: char) -> bool {
    let ranges = class.ranges();
    ranges.get(ranges.partition_point(|range| range.end() < letter)).is_some_and(|range| range.start() <= letter)
}
