//! A secret in the settings: text, a file or an environment variable.

use std::path::{Path, PathBuf};

use encoding_rs::UTF_8;
use reqwest::Url;
use serde::Deserialize;

/// No variant holds the secret itself.
#[derive(Debug, thiserror::Error)]
pub enum SecretError {
    #[error("cannot read the secret in {}: {cause}", .path.display())]
    UnreadableFile { path: PathBuf, cause: std::io::Error },
    #[error("cannot read the secret in {}: the file is not valid UTF-8", .path.display())]
    NotText { path: PathBuf },
    #[error("the variable {0} is not set")]
    VariableNotSet(String),
    #[error("the address must be a URL that begins with https:// or http://")]
    NotAUrl,
}

/// A secret as it is written in a settings file.
#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "expected text, { file = \"…\" } or { env = \"…\" }")]
pub enum SecretSetting {
    Plain(String),
    File { file: PathBuf },
    Variable { env: String },
}

impl SecretSetting {
    /// A relative path starts from `directory`.
    pub fn to_secret(&self, directory: &Path) -> Secret {
        match self {
            SecretSetting::Plain(text) => Secret::Plain(text.clone()),
            SecretSetting::File { file } => Secret::File(directory.join(file)),
            SecretSetting::Variable { env } => Secret::Variable(env.clone()),
        }
    }
}

impl std::fmt::Debug for SecretSetting {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("(secret)")
    }
}

/// A secret is read at each use, so that its file can be rotated.
#[derive(Clone)]
pub enum Secret {
    Plain(String),
    File(PathBuf),
    Variable(String),
}

impl std::fmt::Debug for Secret {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("(secret)")
    }
}

impl Secret {
    pub fn reveal(&self) -> Result<String, SecretError> {
        match self {
            Secret::Plain(text) => Ok(text.clone()),
            Secret::File(path) => read_secret_file(path),
            Secret::Variable(name) => std::env::var(name).map_err(|_| SecretError::VariableNotSet(name.clone())),
        }
    }

    pub fn as_url(&self) -> Result<Url, SecretError> {
        let url = Url::parse(self.reveal()?.trim()).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        url.ok_or(SecretError::NotAUrl)
    }
}

fn read_secret_file(path: &Path) -> Result<String, SecretError> {
    let bytes = std::fs::read(path).map_err(|cause| SecretError::UnreadableFile { path: path.into(), cause })?;
    let (text, _, is_malformed) = UTF_8.decode(&bytes);
    if is_malformed {
        return Err(SecretError::NotText { path: path.into() });
    }
    Ok(text.trim_end_matches(['\r', '\n']).to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_read_at_each_use_without_its_byte_order_mark_or_last_line_break() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let secret = Secret::File(file.path().into());
        std::fs::write(&file, "\u{feff}clé \r\n").unwrap();
        assert_eq!(secret.reveal().unwrap(), "clé ");
        std::fs::write(&file, Vec::from_iter("\u{feff}new\n".encode_utf16().flat_map(u16::to_le_bytes))).unwrap();
        assert_eq!(secret.reveal().unwrap(), "new");
        std::fs::write(&file, b"cl\xe9").unwrap();
        assert!(matches!(secret.reveal(), Err(SecretError::NotText { .. })));
    }

    #[test]
    fn a_secret_is_not_printed() {
        let secret = Secret::Plain("ftp://canary".to_owned());
        let printed = format!("{secret:?} {}", secret.as_url().unwrap_err());
        assert!(!printed.contains("canary"), "{printed}");
    }
}
