//! The file that holds a change's old offsets: the audit entries that a server would have kept, as JSON.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use tempfile::NamedTempFile;
use tidemark_core::changes::Intent;
use tidemark_types::{Audit, AuditEntry};

use super::ResetFlags;
use crate::files::read_text;

pub struct UndoFile(PathBuf);

impl UndoFile {
    /// It is on disk when this returns. It never takes the place of another file, which may be an earlier way back.
    pub fn create(path: Option<&Path>, entries: &[AuditEntry]) -> Result<Self> {
        let usual = || format!("tidemark-undo-{}.json", jiff::Timestamp::now().strftime("%Y%m%dT%H%M%S%3fZ")).into();
        let file = Self(std::path::absolute(path.map_or_else(usual, Path::to_owned))?);
        let created = file
            .draft(entries)
            .and_then(|draft| Ok(draft.persist_noclobber(&file.0)?))
            .and_then(|_| file.sync_folder());
        created.map_err(|error| {
            anyhow!(
                "nothing was changed, since {} cannot be written ({}); choose another with --undo-file",
                file.0.display(),
                error.kind()
            )
        })?;
        Ok(file)
    }

    pub fn replace(&self, entries: &[AuditEntry]) -> std::io::Result<()> {
        self.draft(entries)?.persist(&self.0)?;
        self.sync_folder()
    }

    fn folder(&self) -> &Path {
        self.0.parent().unwrap_or(&self.0)
    }

    fn draft(&self, entries: &[AuditEntry]) -> std::io::Result<NamedTempFile> {
        let mut draft = NamedTempFile::new_in(self.folder())?;
        draft.write_all(&serde_json::to_vec_pretty(&Audit { entries: entries.to_vec() })?)?;
        draft.as_file().sync_all().map(|()| draft)
    }

    fn sync_folder(&self) -> std::io::Result<()> {
        std::fs::File::open(self.folder())?.sync_all()
    }

    pub fn command(&self, flags: &ResetFlags) -> String {
        let place = [
            ("--brokers", flags.reach.brokers.as_ref().map(|brokers| brokers.0.clone())),
            ("--zk", flags.reach.zk.as_ref().map(|address| address.0.clone())),
            ("--config", flags.reach.config.as_ref().map(|path| path.display().to_string())),
            ("--cluster", flags.cluster.clone()),
            ("--command-config", flags.reach.command_config.as_ref().map(|path| path.display().to_string())),
            ("--jaas-config", flags.reach.jaas_config.as_ref().map(|path| path.display().to_string())),
            ("--security-protocol", flags.reach.security_protocol.clone()),
            ("--undo", Some(self.0.display().to_string())),
        ];
        let given = place.iter().filter_map(|(flag, value)| Some([*flag, value.as_deref()?])).flatten();
        shlex::try_join(["tidemark", "reset"].into_iter().chain(given).chain(["--execute"])).unwrap_or_default()
    }
}

pub fn intents(path: &Path) -> Result<Vec<Intent>> {
    let saved: Audit = serde_json::from_str(read_text(path)?.trim_start_matches('\u{feff}'))
        .map_err(|error| anyhow!("{} is not an undo file: {error}", path.display()))?;
    let undoable: Vec<_> = saved.entries.iter().filter(|entry| entry.outcome.can_be_undone()).collect();
    ensure!(!undoable.is_empty(), "that changed no offset, so there is nothing to undo");
    Ok(undoable.into_iter().map(Intent::to_undo).collect::<Result<_, _>>()?)
}
