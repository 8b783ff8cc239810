//! Java's properties files, with the placeholders of Kafka's config providers.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use java_properties::PropertiesIter;

const MAX_BYTES: u64 = 4 << 20;

/// The settings that nothing has taken yet.
#[derive(Default)]
pub struct Properties {
    pub entries: BTreeMap<String, String>,
    folder: PathBuf,
}

pub fn read_file(path: &Path) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    match read.map_err(|error| format!("cannot read {}: {error}", path.display()))? as u64 {
        0..=MAX_BYTES => Ok(bytes),
        _ => Err(format!("{} is larger than 4 MiB", path.display())),
    }
}

/// Java reads Latin-1, but editors write UTF-8, and on Windows also UTF-16.
pub fn text_of(bytes: &[u8]) -> String {
    let unmarked = if std::str::from_utf8(bytes).is_ok() { UTF_8 } else { WINDOWS_1252 };
    Encoding::for_bom(bytes).map_or(unmarked, |(marked, _)| marked).decode(bytes).0.into_owned()
}

/// Empties the comments, in which the library would read escapes. Spaces after a last backslash go too: they cannot be
/// seen, and would end the value there.
fn tidied(text: &str) -> String {
    let mut goes_on = false;
    let lines = text.lines().map(|line| {
        let line = if !goes_on && line.trim_start().starts_with(['#', '!']) { "" } else { line };
        goes_on = line.trim_end().bytes().rev().take_while(|byte| *byte == b'\\').count() % 2 == 1;
        if goes_on { line.trim_end() } else { line }
    });
    Vec::from_iter(lines).join("\n")
}

/// Values are trimmed, as Kafka trims them.
pub fn parse(bytes: &[u8]) -> Result<BTreeMap<String, String>, String> {
    let text = tidied(&text_of(bytes));
    let mut entries = BTreeMap::new();
    let read = PropertiesIter::new_with_encoding(text.as_bytes(), UTF_8).read_into(|key, value| {
        entries.insert(key, value.trim().to_owned());
    });
    read.map_err(|error| {
        format!("line {} has a malformed \\u escape; write a backslash as \\\\", error.line_number().unwrap_or(1))
    })?;
    Ok(entries)
}

impl Properties {
    pub fn read(path: &Path) -> Result<Self, String> {
        let entries = parse(&read_file(path)?).map_err(|cause| format!("{}: {cause}", path.display()))?;
        let mut properties = Self { entries, folder: path.parent().unwrap_or(Path::new("")).into() };
        properties.fill_placeholders()?;
        Ok(properties)
    }

    /// The last of the keys that is there, and not empty. All are taken.
    pub fn take(&mut self, keys: &[&str]) -> Option<String> {
        keys.iter().filter_map(|key| self.entries.remove(*key)).rfind(|value| !value.is_empty())
    }

    /// From the working directory, as Java takes it, or else from the file's own folder.
    pub fn locate(&self, path: &str) -> PathBuf {
        Some(self.folder.join(path))
            .filter(|beside| !Path::new(path).exists() && beside.exists())
            .unwrap_or(path.into())
    }

    fn fill_placeholders(&mut self) -> Result<(), String> {
        let names = self.take(&["config.providers"]).unwrap_or_default();
        for name in names.split(',').map(str::trim).filter(|name| !name.is_empty()) {
            let class = self.take(&[&format!("config.providers.{name}.class")]).unwrap_or_default();
            for (key, value) in &mut self.entries {
                *value = filled(value, name, &class).map_err(|cause| format!("`{key}`: {cause}"))?;
            }
        }
        Ok(())
    }
}

fn filled(value: &str, provider: &str, class: &str) -> Result<String, String> {
    let opening = format!("${{{provider}:");
    let mut parts = value.split(&opening);
    let first = parts.next().unwrap_or_default().to_owned();
    parts.try_fold(first, |text, part| {
        let (reference, rest) = part.split_once('}').ok_or("a placeholder lacks its `}`")?;
        Ok(text + &provided(class, reference)? + rest)
    })
}

fn provided(class: &str, reference: &str) -> Result<String, String> {
    let (path, key) = reference.rsplit_once(':').unwrap_or(("", reference));
    match class.rsplit('.').next().unwrap_or_default() {
        "EnvVarConfigProvider" if !path.is_empty() => Err("a variable's placeholder takes only its name".to_owned()),
        "EnvVarConfigProvider" => std::env::var(key).map_err(|_| format!("the variable {key} is not set")),
        "FileConfigProvider" => {
            parse(&read_file(path.as_ref())?)?.remove(key).ok_or_else(|| format!("{path} has no `{key}`"))
        }
        "DirectoryConfigProvider" => Ok(text_of(&read_file(&Path::new(path).join(key))?).trim().to_owned()),
        other => Err(format!("the config provider `{other}` cannot be used; EnvVar, File and Directory can")),
    }
}
