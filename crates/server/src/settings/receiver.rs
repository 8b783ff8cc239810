//! Connects `[[receiver]]` tables and secrets to the settings file that holds them. The `notify` crate declares the keys.

use std::ops::Range;

use serde::Deserialize;
use tidemark_notify::{Channel, ReceiverSettings, Secret};

use super::source::SettingsText;

#[derive(Debug, Deserialize)]
#[serde(transparent)]
pub struct SecretSetting(tidemark_notify::SecretSetting);

impl SecretSetting {
    pub fn build(&self, source: &SettingsText) -> Secret {
        self.0.to_secret(&source.resolve_path(""))
    }
}

#[derive(Debug, Deserialize)]
#[serde(from = "ReceiverSettings")]
pub struct ReceiverTable {
    pub name: String,
    settings: ReceiverSettings,
}

impl From<ReceiverSettings> for ReceiverTable {
    fn from(settings: ReceiverSettings) -> Self {
        Self { name: settings.name.clone(), settings }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("receiver `{name}`: {cause}")]
pub struct ReceiverError {
    name: String,
    cause: tidemark_notify::SettingsError,
}

impl ReceiverError {
    /// Returns the position in the settings file, if the error is about one value.
    pub fn span(&self) -> Option<Range<usize>> {
        self.cause.span()
    }
}

impl ReceiverTable {
    /// With `check_secrets`, also reads the receiver's secrets and checks their values.
    pub fn build(&self, source: &SettingsText, check_secrets: bool) -> Result<Channel, ReceiverError> {
        let with_name = |cause| ReceiverError { name: self.name.clone(), cause };
        let channel = self.settings.build(&source.resolve_path("")).map_err(with_name)?;
        if check_secrets {
            channel.check().map_err(with_name)?;
        }
        Ok(channel)
    }
}
