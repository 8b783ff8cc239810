//! Parses a `[[receiver]]` table of any kind.

use std::fmt;
use std::path::Path;
use std::sync::LazyLock;

use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::kinds::KINDS;
use crate::receiver::{Channel, Kind};
use crate::table::{SettingsError, Table, Values};
use crate::timeout::{TIMEOUT_KEY, read_timeout};

static KIND_NAMES: LazyLock<Vec<&'static str>> = LazyLock::new(|| KINDS.iter().map(|kind| kind.name).collect());

/// The keys of all kinds. The settings reference in the manual is generated from this list.
static ALL_KEYS: LazyLock<Vec<&'static str>> = LazyLock::new(|| {
    let mut keys = vec!["name", "type"];
    for key in KINDS.iter().flat_map(|kind| kind.keys) {
        if !keys.contains(key) {
            keys.push(*key);
        }
    }
    keys.push(TIMEOUT_KEY);
    keys
});

/// This is not a tagged enum, because serde buffers the fields of one and TOML then cannot give an error's line.
pub struct ReceiverSettings {
    pub name: String,
    kind: &'static Kind,
    values: Values,
}

impl ReceiverSettings {
    /// Validates the table, without reading its secrets. Relative paths start from `directory`.
    pub fn build(&self, directory: &Path) -> Result<Channel, SettingsError> {
        let kind = self.kind;
        let allowed = [kind.keys, &[TIMEOUT_KEY]].concat();
        if let Some(key) = self.values.keys().copied().find(|key| !allowed.contains(key)) {
            return Err(SettingsError::KeyOfAnotherKind { key, allowed });
        }
        let table = Table { values: &self.values, directory };
        Ok(Channel::new(kind, (kind.build)(&table)?, read_timeout(&table)?))
    }
}

/// Leaves out the values, which may be secrets.
impl fmt::Debug for ReceiverSettings {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} receiver `{}`", self.kind.name, self.name)
    }
}

impl<'de> Deserialize<'de> for ReceiverSettings {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(TableVisitor)
    }
}

struct TableVisitor;

impl<'de> Visitor<'de> for TableVisitor {
    type Value = ReceiverSettings;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a [[receiver]] table")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<ReceiverSettings, A::Error> {
        let mut name = None;
        let mut kind = None;
        let mut values = Values::new();
        while let Some(KnownKey(key)) = map.next_key::<KnownKey>()? {
            match key {
                "name" => name = Some(map.next_value::<String>()?),
                "type" => kind = Some(map.next_value::<KnownKind>()?.0),
                _ => {
                    values.insert(key, map.next_value()?);
                }
            }
        }
        Ok(ReceiverSettings {
            name: name.ok_or_else(|| A::Error::missing_field("name"))?,
            kind: kind.ok_or_else(|| A::Error::missing_field("type"))?,
            values,
        })
    }
}

/// A key that at least one kind has. Checking it during parsing puts the key's own line in the error.
struct KnownKey(&'static str);

impl<'de> Deserialize<'de> for KnownKey {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let key = ALL_KEYS.iter().copied().find(|key| *key == text);
        key.map(KnownKey).ok_or_else(|| D::Error::unknown_field(&text, ALL_KEYS.as_slice()))
    }
}

struct KnownKind(&'static Kind);

impl<'de> Deserialize<'de> for KnownKind {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let kind = KINDS.iter().copied().find(|kind| kind.name == text);
        kind.map(KnownKind).ok_or_else(|| D::Error::unknown_variant(&text, KIND_NAMES.as_slice()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{build_channel, settings_error};

    /// Returns the parser's message, and the text that it points at.
    fn parse_error(text: &str) -> (String, &str) {
        let error = toml::from_str::<ReceiverSettings>(text).unwrap_err();
        (error.message().to_owned(), &text[error.span().unwrap_or_default()])
    }

    #[test]
    fn an_unknown_key_is_located_and_the_known_keys_are_listed() {
        let (message, place) = parse_error("name = 'a'\ntype = 'slack'\nurll = 'x'");
        assert!(message.starts_with("unknown field `urll`, expected one of `name`, `type`, `url`,"), "{message}");
        assert_eq!(message.matches("`url`").count(), 1);
        assert_eq!(place, "urll");
    }

    #[test]
    fn an_unknown_type_is_located_and_the_known_types_are_listed() {
        let (message, place) = parse_error("name = 'a'\ntype = 'fax'");
        assert!(message.starts_with("unknown variant `fax`, expected one of `webhook`, `slack`,"), "{message}");
        assert_eq!(place, "'fax'");
    }

    #[test]
    fn name_and_type_are_required() {
        assert_eq!(parse_error("type = 'slack'").0, "missing field `name`");
        assert_eq!(parse_error("name = 'a'").0, "missing field `type`");
    }

    #[test]
    fn a_key_of_another_kind_is_refused() {
        let error = settings_error("type = 'slack'\nurl = 'https://chat.example'\nhost = 'a'");
        assert_eq!(error, "its type has no `host`, only url, headers, timeout");
    }

    #[test]
    fn a_value_of_the_wrong_type_is_located() {
        let text = "name = 'a'\ntype = 'slack'\nurl = 12";
        let error = toml::from_str::<ReceiverSettings>(text).unwrap().build(Path::new("")).unwrap_err();
        assert_eq!(error.to_string(), "expected text, { file = \"…\" } or { env = \"…\" }");
        assert_eq!(&text[error.span().unwrap()], "12");
    }

    #[test]
    fn secrets_are_read_by_check_and_not_by_build() {
        let channel = build_channel("type = 'slack'\nurl.env = 'TIDEMARK_TEST_NOT_SET'").unwrap();
        assert_eq!(channel.check().unwrap_err().to_string(), "the variable TIDEMARK_TEST_NOT_SET is not set");
    }

    #[test]
    fn a_secret_file_is_found_beside_the_settings() {
        let directory = tempfile::tempdir().unwrap();
        std::fs::write(directory.path().join("url"), "https://chat.example\n").unwrap();
        let settings: ReceiverSettings = toml::from_str("name = 'a'\ntype = 'slack'\nurl = { file = 'url' }").unwrap();
        settings.build(directory.path()).unwrap().check().unwrap();
    }

    #[test]
    fn an_invalid_header_is_named_without_its_value() {
        let error = settings_error("type = 'slack'\nurl = 'https://chat.example'\nheaders = { Token = \"a\\nb\" }");
        assert_eq!(error, "the header `Token` has a character that HTTP does not allow");
    }
}
