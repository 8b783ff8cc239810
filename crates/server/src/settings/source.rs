//! Holds the text of a settings file, so that an error can name its line.

use std::fmt::Display;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use tidemark_core::Pattern;
use tidemark_types::Millis;

use super::error::{Result, SettingsError};
use crate::files::read_at_most;
use crate::values::PositiveDuration;

const MAX_MEBIBYTES: u64 = 4;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SettingsText {
    pub path: PathBuf,
    pub text: String,
}

impl SettingsText {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes =
            read_at_most(path, MAX_MEBIBYTES).map_err(|cause| SettingsError::ReadFile { path: path.into(), cause })?;
        // A malformed byte is an error, because U+FFFD in a pattern or a secret would change its meaning unnoticed.
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        if is_malformed {
            return Err(SettingsError::Encoding(path.into()));
        }
        Ok(Self { path: path.into(), text: text.into_owned() })
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text)
            .map_err(|error| self.error_at(error.span().unwrap_or_default(), error.message().trim()))
    }

    /// An error that names this file and the line on which `span` starts.
    pub fn error_at(&self, span: Range<usize>, cause: impl Display) -> SettingsError {
        let line = self.text.bytes().take(span.start).filter(|byte| *byte == b'\n').count() + 1;
        SettingsError::AtLine { path: self.path.clone(), line, message: cause.to_string().replace('\n', "; ") }
    }

    /// Resolves a path that this file names. A relative path starts at the file's own folder.
    pub fn resolve_path(&self, path: impl AsRef<Path>) -> PathBuf {
        self.path.parent().unwrap_or(Path::new("")).join(path)
    }
}

/// A TOML string that is parsed in the same way as the value of a flag.
#[derive(Clone, Debug)]
pub struct Parsed<T>(pub T);

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map(Parsed).map_err(serde::de::Error::custom)
    }
}

pub fn parsed_value<T: Clone>(setting: &Option<Parsed<T>>) -> Option<T> {
    setting.as_ref().map(|text| text.0.clone())
}

/// The duration from the flag, or else from the setting.
pub fn resolve_duration(flag: Option<PositiveDuration>, setting: &Option<Parsed<PositiveDuration>>) -> Option<Millis> {
    flag.or(parsed_value(setting)).map(|duration| duration.0)
}

pub fn parsed_values<T: Clone>(setting: &[Parsed<T>]) -> Vec<T> {
    setting.iter().map(|text| text.0.clone()).collect()
}

/// A template leaves a pattern empty when it has nothing to exclude, but an empty pattern matches every name.
pub fn without_empty(mut patterns: Vec<Pattern>) -> Vec<Pattern> {
    patterns.retain(|pattern| !pattern.as_str().is_empty());
    patterns
}
