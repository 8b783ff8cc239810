//! JAAS login settings: `Module required key="value";`, alone or in a file's `KafkaClient` section.

use std::collections::BTreeMap;
use std::iter::Peekable;
use std::str::Chars;

#[derive(Debug, Default, PartialEq)]
pub struct Jaas {
    /// The class's name without its package.
    pub module: String,
    pub options: BTreeMap<String, String>,
}

#[derive(Debug, PartialEq)]
enum Word {
    Text(String),
    Sign(char),
}

pub fn parse(text: &str) -> Result<Jaas, String> {
    entry(&words(text)?)
}

pub fn parse_file(text: &str) -> Result<Jaas, String> {
    let (words, opening) = (words(text)?, [Word::Text("KafkaClient".to_owned()), Word::Sign('{')]);
    let start = words.windows(2).position(|pair| pair == opening).ok_or("it has no KafkaClient section")?;
    entry(&words[start + 2..])
}

fn entry(words: &[Word]) -> Result<Jaas, String> {
    let is_flag = |word: &str| ["required", "requisite", "sufficient", "optional"].contains(&&*word.to_lowercase());
    let (class, options) = match words.split(|word| matches!(word, Word::Sign(';' | '}'))).next() {
        Some([Word::Text(class), Word::Text(flag), options @ ..]) if is_flag(flag) => (class, options),
        _ => return Err("it must begin with a login module and `required`".to_owned()),
    };
    let options = options.chunks(3).map(|option| match option {
        [Word::Text(key), Word::Sign('='), Word::Text(value)] => Ok((key.clone(), value.clone())),
        _ => Err("each option must be written key=\"value\"".to_owned()),
    });
    Ok(Jaas {
        module: class.rsplit('.').next().unwrap_or_default().to_owned(),
        options: options.collect::<Result<_, _>>()?,
    })
}

fn words(text: &str) -> Result<Vec<Word>, String> {
    let (mut words, mut rest) = (Vec::new(), text.chars().peekable());
    while let Some(first) = rest.next() {
        match first {
            '/' if rest.next_if_eq(&'/').is_some() => drop(rest.find(|c| *c == '\n')),
            '/' if rest.next_if_eq(&'*').is_some() => {
                while rest.next().is_some_and(|c| c != '*' || rest.next_if_eq(&'/').is_none()) {}
            }
            '"' | '\'' => words.push(Word::Text(quoted(&mut rest, first)?)),
            '=' | ';' | '{' | '}' => words.push(Word::Sign(first)),
            _ if first.is_whitespace() => {}
            _ => {
                let others = std::iter::from_fn(|| rest.next_if(|c| !c.is_whitespace() && !"=;{}\"'".contains(*c)));
                words.push(Word::Text([first].into_iter().chain(others).collect()));
            }
        }
    }
    Ok(words)
}

fn quoted(rest: &mut Peekable<Chars<'_>>, quote: char) -> Result<String, String> {
    let mut text = String::new();
    loop {
        match rest.next().ok_or("a quote is not closed; in a properties file, one within a value is written \\\\\"")? {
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
