//! Parses Java properties files, and fills the placeholders of Kafka's config providers.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Once;

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use java_properties::PropertiesIter;

use super::error::SecurityError;
use super::files::{decode, read_file, read_text};

/// Kafka's tools read `client.properties` as Latin-1 (`Utils.loadProps`), which Windows-1252 extends. So the same file
/// gives the same password in both. A file in UTF-8 needs a byte order mark if a value has letters outside ASCII.
pub static JAVA_ENCODING: &Encoding = WINDOWS_1252;

/// The settings that no parser has taken yet.
#[derive(Default)]
pub struct Properties {
    pub entries: BTreeMap<String, String>,
    directory: PathBuf,
}

impl Properties {
    pub fn read(path: &Path) -> Result<Self, SecurityError> {
        let entries = parse(&read_file(path)?, JAVA_ENCODING).map_err(|error| error.in_file(path))?;
        warn_about_non_ascii_values(path, &entries);
        let mut properties = Self { entries, directory: path.parent().unwrap_or(Path::new("")).into() };
        properties.apply_providers()?;
        Ok(properties)
    }

    /// Returns the value of the last of `keys` that is set and not empty. Removes all of `keys`.
    pub fn take(&mut self, keys: &[&str]) -> Option<String> {
        // A key that stayed would reach librdkafka, and override the chosen value.
        let values: Vec<_> = keys.iter().filter_map(|key| self.entries.remove(*key)).collect();
        values.into_iter().rfind(|value| !value.is_empty())
    }

    /// Looks in the working directory, as Java does, and then in the directory of the properties file.
    pub fn resolve_path(&self, path: &str) -> PathBuf {
        let beside_file = self.directory.join(path);
        if !Path::new(path).exists() && beside_file.exists() { beside_file } else { path.into() }
    }

    fn apply_providers(&mut self) -> Result<(), SecurityError> {
        let providers = self.take(&["config.providers"]).unwrap_or_default();
        for provider in providers.split(',').map(str::trim).filter(|provider| !provider.is_empty()) {
            let class = self.take(&[&format!("config.providers.{provider}.class")]).unwrap_or_default();
            for (key, value) in &mut self.entries {
                *value = fill_placeholders(value, provider, &class).map_err(|error| error.in_setting(key))?;
            }
        }
        Ok(())
    }
}

/// Trims values, as Kafka does. `encoding` applies if the bytes have no byte order mark.
pub fn parse(bytes: &[u8], encoding: &'static Encoding) -> Result<BTreeMap<String, String>, SecurityError> {
    let text = clean_lines(&decode(bytes, encoding).replace("\r\n", "\n").replace('\r', "\n"));
    let mut entries = BTreeMap::new();
    PropertiesIter::new_with_encoding(text.as_bytes(), UTF_8)
        .read_into(|key, value| {
            entries.insert(key, value.trim().to_owned());
        })
        .map_err(|error| SecurityError::MalformedEscape { line: error.line_number().unwrap_or(1) })?;
    Ok(entries)
}

/// A UTF-8 file with no byte order mark gives other letters than were typed, and a failed login would not say why.
fn warn_about_non_ascii_values(path: &Path, entries: &BTreeMap<String, String>) {
    // The file is read again for each connection.
    static WARNING: Once = Once::new();
    if entries.values().any(|value| !value.is_ascii()) {
        WARNING.call_once(|| {
            tracing::warn!(
                "{} has a value with letters outside ASCII. Like Kafka's tools, Tidemark reads the file as Latin-1 unless \
                 it starts with a byte order mark; if it is UTF-8, add the mark or write each letter as \\uXXXX",
                path.display()
            );
        });
    }
}

/// Empties comment lines, because the library would parse escapes in them. Also removes spaces after a line's last
/// backslash: they are invisible, and would end the value at that line.
fn clean_lines(text: &str) -> String {
    let mut is_continued = false;
    let lines = text.lines().map(|line| {
        let line = if !is_continued && line.trim_start().starts_with(['#', '!']) { "" } else { line };
        is_continued = line.trim_end().bytes().rev().take_while(|byte| *byte == b'\\').count() % 2 == 1;
        if is_continued { line.trim_end() } else { line }
    });
    Vec::from_iter(lines).join("\n")
}

/// Replaces each `${provider:reference}` in `value`.
fn fill_placeholders(value: &str, provider: &str, class: &str) -> Result<String, SecurityError> {
    let opening = format!("${{{provider}:");
    let mut parts = value.split(&opening);
    let mut filled = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (reference, rest) = part.split_once('}').ok_or(SecurityError::UnclosedPlaceholder)?;
        filled.push_str(&look_up(class, reference)?);
        filled.push_str(rest);
    }
    Ok(filled)
}

/// Returns the value that the config provider `class` gives for `path:key` or `key`. Providers' files are UTF-8.
fn look_up(class: &str, reference: &str) -> Result<String, SecurityError> {
    let (path, key) = reference.rsplit_once(':').unwrap_or(("", reference));
    match class.rsplit('.').next().unwrap_or_default() {
        "EnvVarConfigProvider" if !path.is_empty() => Err(SecurityError::PathInVariablePlaceholder),
        "EnvVarConfigProvider" => std::env::var(key).map_err(|_| SecurityError::VariableNotSet(key.to_owned())),
        "FileConfigProvider" => parse(&read_file(path.as_ref())?, UTF_8)?
            .remove(key)
            .ok_or_else(|| SecurityError::ProvidedKeyMissing { path: path.to_owned(), key: key.to_owned() }),
        "DirectoryConfigProvider" => Ok(read_text(&Path::new(path).join(key))?.trim().to_owned()),
        other => Err(SecurityError::UnsupportedProvider(other.to_owned())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_overridden_alias_is_removed_too() {
        let entries = parse(b"sasl.mechanisms=PLAIN\nsasl.mechanism=GSSAPI", JAVA_ENCODING).unwrap();
        let mut properties = Properties { entries, ..Properties::default() };
        assert_eq!(properties.take(&["sasl.mechanisms", "sasl.mechanism"]).as_deref(), Some("GSSAPI"));
        assert!(properties.entries.is_empty());
    }

    #[test]
    fn a_file_without_a_byte_order_mark_is_read_as_kafka_reads_it() {
        let value_in = |bytes: &[u8]| parse(bytes, JAVA_ENCODING).unwrap().remove("a").unwrap();
        assert_eq!(value_in(b"a=\xe9"), "é");
        assert_eq!(value_in("a=é".as_bytes()), "Ã©");
        assert_eq!(value_in("\u{feff}a=é".as_bytes()), "é");
        assert_eq!(value_in("# 注释\na=1".as_bytes()), "1");
    }

    #[test]
    fn the_files_of_config_providers_are_utf8() {
        let directory = tempfile::tempdir().unwrap();
        std::fs::write(directory.path().join("secret"), "password=é\n").unwrap();
        let path = directory.path().display();
        assert_eq!(look_up("FileConfigProvider", &format!("{path}/secret:password")).unwrap(), "é");
        assert_eq!(look_up("DirectoryConfigProvider", &format!("{path}:secret")).unwrap(), "password=é");
    }
}
