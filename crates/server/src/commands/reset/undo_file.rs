//! The undo file. It holds the old offsets of a change, as the JSON audit entries that a server would store.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use tempfile::NamedTempFile;
use tidemark_core::changes::Intent;
use tidemark_types::{Audit, AuditEntry};

use super::flags::ResetFlags;
use crate::files::read_text;

pub struct UndoFile(PathBuf);

impl UndoFile {
    /// Writes the file and syncs it to disk. An existing file is never replaced, because it may undo an earlier change.
    pub fn create(path: Option<&Path>, entries: &[AuditEntry]) -> Result<Self> {
        let default_path =
            || format!("tidemark-undo-{}.json", jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%3fZ")).into();
        let file = Self(std::path::absolute(path.map_or_else(default_path, Path::to_owned))?);
        let created = file
            .write_temporary(entries)
            .and_then(|temporary| Ok(temporary.persist_noclobber(&file.0)?))
            .and_then(|_| file.sync_folder());
        created.map_err(|error| {
            anyhow!(
                "nothing was changed, because {} cannot be written ({}); choose another file with --undo-file",
                file.0.display(),
                error.kind()
            )
        })?;
        Ok(file)
    }

    pub fn replace(&self, entries: &[AuditEntry]) -> std::io::Result<()> {
        self.write_temporary(entries)?.persist(&self.0)?;
        self.sync_folder()
    }

    fn folder(&self) -> &Path {
        self.0.parent().unwrap_or(&self.0)
    }

    fn write_temporary(&self, entries: &[AuditEntry]) -> std::io::Result<NamedTempFile> {
        let mut temporary = NamedTempFile::new_in(self.folder())?;
        temporary.write_all(&serde_json::to_vec_pretty(&Audit { entries: entries.to_vec(), ..Audit::default() })?)?;
        temporary.as_file().sync_all().map(|()| temporary)
    }

    fn sync_folder(&self) -> std::io::Result<()> {
        std::fs::File::open(self.folder())?.sync_all()
    }

    /// The command line that undoes the change.
    pub fn undo_command(&self, flags: &ResetFlags) -> String {
        let options = [
            ("--brokers", flags.cluster_flags.brokers.as_ref().map(|brokers| brokers.0.clone())),
            ("--zk", flags.cluster_flags.zk.as_ref().map(|address| address.0.clone())),
            ("--config", flags.cluster_flags.config.as_ref().map(|path| path.display().to_string())),
            ("--cluster", flags.cluster.clone()),
            ("--command-config", flags.cluster_flags.command_config.as_ref().map(|path| path.display().to_string())),
            ("--jaas-config", flags.cluster_flags.jaas_config.as_ref().map(|path| path.display().to_string())),
            ("--security-protocol", flags.cluster_flags.security_protocol.clone()),
            ("--undo", Some(self.0.display().to_string())),
        ];
        let arguments = options.iter().filter_map(|(flag, value)| Some([*flag, value.as_deref()?])).flatten();
        shlex::try_join(["tidemark", "reset"].into_iter().chain(arguments).chain(["--execute"])).unwrap_or_default()
    }
}

pub fn read_intents(path: &Path) -> Result<Vec<Intent>> {
    let saved: Audit = serde_json::from_str(&read_text(path)?)
        .map_err(|error| anyhow!("{} is not an undo file: {error}", path.display()))?;
    let undoable: Vec<_> = saved.entries.iter().filter(|entry| entry.outcome.can_be_undone()).collect();
    ensure!(!undoable.is_empty(), "the saved change moved no offset, so there is nothing to undo");
    Ok(undoable.into_iter().map(Intent::for_undo).collect::<Result<_, _>>()?)
}
