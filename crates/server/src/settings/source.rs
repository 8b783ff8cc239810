//! The text of a file of settings, so that a complaint can name its line.

use std::fmt::Display;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Error, Result, anyhow};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};

use crate::files::read_at_most;

const MAX_MEBIBYTES: u64 = 4;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Source {
    pub path: PathBuf,
    pub text: String,
}

impl Source {
    pub fn read(path: &Path) -> Result<Self> {
        let failed = |cause: &dyn Display| anyhow!("cannot read the settings in {}: {cause}", path.display());
        let bytes = read_at_most(path, MAX_MEBIBYTES).map_err(|error| failed(&error))?;
        let text = String::from_utf8(bytes).map_err(|_| failed(&"it is not UTF-8; save it in that encoding"))?;
        Ok(Self { path: path.into(), text })
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text).map_err(|error| self.fault(error.span().unwrap_or_default(), error.message().trim()))
    }

    pub fn fault(&self, span: Range<usize>, cause: impl Display) -> Error {
        let line = self.text.bytes().take(span.start).filter(|byte| *byte == b'\n').count() + 1;
        anyhow!("{}, line {line}: {}", self.path.display(), cause.to_string().replace('\n', "; "))
    }

    /// A path that the file gives is taken from the file's own folder.
    pub fn beside(&self, path: impl AsRef<Path>) -> PathBuf {
        self.path.parent().unwrap_or(Path::new("")).join(path)
    }
}

/// A value that is written as it would be on the command line.
#[derive(Clone, Debug)]
pub struct Text<T>(pub T);

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Text<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map(Text).map_err(serde::de::Error::custom)
    }
}

pub fn given<T: Clone>(setting: &Option<Text<T>>) -> Option<T> {
    setting.as_ref().map(|text| text.0.clone())
}

pub fn all<T: Clone>(setting: &[Text<T>]) -> Vec<T> {
    setting.iter().map(|text| text.0.clone()).collect()
}
