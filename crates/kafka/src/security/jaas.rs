//! Parses a JAAS entry, `Module required key="value";`, alone or in a file's `KafkaClient` section.

use std::collections::BTreeMap;
use std::iter::Peekable;
use std::str::Chars;

use super::error::SecurityError;

#[derive(Debug, Default, PartialEq)]
pub struct Jaas {
    /// The login module's class name, without its package.
    pub module: String,
    pub options: BTreeMap<String, String>,
}

#[derive(Debug, PartialEq)]
enum Word {
    Text(String),
    Punctuation(char),
}

pub fn parse(text: &str) -> Result<Jaas, SecurityError> {
    parse_entry(&tokenize(text)?)
}

pub fn parse_file(text: &str) -> Result<Jaas, SecurityError> {
    let words = tokenize(text)?;
    let section_start = [Word::Text("KafkaClient".to_owned()), Word::Punctuation('{')];
    let start = words.windows(2).position(|pair| pair == section_start).ok_or(SecurityError::NoKafkaClientSection)?;
    parse_entry(&words[start + 2..])
}

fn parse_entry(words: &[Word]) -> Result<Jaas, SecurityError> {
    let is_control_flag =
        |word: &str| ["required", "requisite", "sufficient", "optional"].contains(&&*word.to_lowercase());
    let (class, options) = match words.split(|word| matches!(word, Word::Punctuation(';' | '}'))).next() {
        Some([Word::Text(class), Word::Text(flag), options @ ..]) if is_control_flag(flag) => (class, options),
        _ => return Err(SecurityError::NoLoginModule),
    };
    let options = options.chunks(3).map(|option| match option {
        [Word::Text(key), Word::Punctuation('='), Word::Text(value)] => Ok((key.clone(), value.clone())),
        _ => Err(SecurityError::MalformedJaasOption),
    });
    Ok(Jaas {
        module: class.rsplit('.').next().unwrap_or_default().to_owned(),
        options: options.collect::<Result<_, _>>()?,
    })
}

fn tokenize(text: &str) -> Result<Vec<Word>, SecurityError> {
    let mut words = Vec::new();
    let mut rest = text.chars().peekable();
    while let Some(first) = rest.next() {
        match first {
            '/' if rest.next_if_eq(&'/').is_some() => drop(rest.find(|c| ['\n', '\r'].contains(c))),
            '/' if rest.next_if_eq(&'*').is_some() => {
                while rest.next().is_some_and(|c| c != '*' || rest.next_if_eq(&'/').is_none()) {}
            }
            '"' | '\'' => words.push(Word::Text(read_quoted(&mut rest, first)?)),
            '=' | ';' | '{' | '}' => words.push(Word::Punctuation(first)),
            _ if first.is_whitespace() => {}
            _ => {
                let tail = std::iter::from_fn(|| rest.next_if(|c| !c.is_whitespace() && !"=;{}\"'".contains(*c)));
                words.push(Word::Text([first].into_iter().chain(tail).collect()));
            }
        }
    }
    Ok(words)
}

/// Reads up to the closing `quote`, and resolves escapes.
fn read_quoted(rest: &mut Peekable<Chars<'_>>, quote: char) -> Result<String, SecurityError> {
    let mut text = String::new();
    loop {
        match rest.next().ok_or(SecurityError::UnclosedQuote)? {
            '\\' => text.extend(rest.next().map(|c| match c {
                'n' => '\n',
                't' => '\t',
                'r' => '\r',
                other => other,
            })),
            c if c == quote => return Ok(text),
            c => text.push(c),
        }
    }
}
