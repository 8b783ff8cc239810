//! Gives a kind of receiver typed access to the values of its `[[receiver]]` table.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::Range;
use std::path::Path;

use serde::de::DeserializeOwned;
use toml::{Spanned, Value};

use crate::secret::{Secret, SecretError, SecretSetting};

pub type Values = BTreeMap<&'static str, Spanned<Value>>;

/// Why the settings of a receiver cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    #[error("it needs `{0}`")]
    MissingKey(&'static str),
    #[error("its type has no `{key}`, only {}", .allowed.join(", "))]
    KeyOfAnotherKind { key: &'static str, allowed: Vec<&'static str> },
    #[error("{cause}")]
    InvalidValue { span: Option<Range<usize>>, cause: String },
    #[error(transparent)]
    Secret(#[from] SecretError),
    #[error("the header `{0}` has a character that HTTP does not allow")]
    InvalidHeader(String),
}

impl SettingsError {
    /// Returns the position in the settings file, if the error is about one value.
    pub fn span(&self) -> Option<Range<usize>> {
        match self {
            SettingsError::InvalidValue { span, .. } => span.clone(),
            _ => None,
        }
    }
}

pub struct Table<'a> {
    pub values: &'a Values,
    /// The directory of the settings file, where relative paths start.
    pub directory: &'a Path,
}

impl Table<'_> {
    pub fn optional<T: DeserializeOwned>(&self, key: &'static str) -> Result<Option<T>, SettingsError> {
        let Some(value) = self.values.get(key) else { return Ok(None) };
        T::deserialize(value.get_ref().clone()).map(Some).map_err(|error| self.invalid(key, error.message().trim()))
    }

    pub fn required<T: DeserializeOwned>(&self, key: &'static str) -> Result<T, SettingsError> {
        self.optional(key)?.ok_or(SettingsError::MissingKey(key))
    }

    pub fn optional_secret(&self, key: &'static str) -> Result<Option<Secret>, SettingsError> {
        Ok(self.optional::<SecretSetting>(key)?.map(|setting| setting.to_secret(self.directory)))
    }

    pub fn required_secret(&self, key: &'static str) -> Result<Secret, SettingsError> {
        self.optional_secret(key)?.ok_or(SettingsError::MissingKey(key))
    }

    /// Reads one secret, or a list of at least one.
    pub fn required_secrets(&self, key: &'static str) -> Result<Vec<Secret>, SettingsError> {
        if !self.values.get(key).is_some_and(|value| value.get_ref().is_array()) {
            return Ok(vec![self.required_secret(key)?]);
        }
        let settings: Vec<SecretSetting> = self.required(key)?;
        if settings.is_empty() {
            return Err(self.invalid(key, format_args!("the list `{key}` is empty")));
        }
        Ok(settings.iter().map(|setting| setting.to_secret(self.directory)).collect())
    }

    /// Makes an error that points at the value of `key`.
    pub fn invalid(&self, key: &'static str, cause: impl Display) -> SettingsError {
        SettingsError::InvalidValue { span: self.values.get(key).map(Spanned::span), cause: cause.to_string() }
    }
}
