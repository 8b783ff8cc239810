//! Imports a KafkaOffsetMonitor history file into the store, one time window after another.

use std::ops::RangeInclusive;
use std::path::Path;

use tidemark_core::JudgeRules;
use tidemark_core::import::Importer;
use tidemark_store::{ImportedSegment, Location, OffsetMonitorFile, OffsetMonitorFileError, OpenError, Store};
use tidemark_types::{DAY, Millis};

use crate::clock::now;

#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error(transparent)]
    File(#[from] OffsetMonitorFileError),
    #[error(transparent)]
    Open(#[from] OpenError),
    #[error("cannot write the history: {0}")]
    Write(#[from] tidemark_store::Error),
}

/// The progress of an import, in samples.
#[derive(Clone, Debug, Default)]
pub struct ImportProgress {
    pub total: u64,
    pub read: u64,
    /// This is less than `read` if an earlier import already added some samples.
    pub added: u64,
    pub period: Option<RangeInclusive<Millis>>,
}

pub async fn import_history(
    file: &Path,
    database: &Location,
    cluster: &str,
    rules: JudgeRules,
    mut on_progress: impl FnMut(&ImportProgress),
) -> Result<ImportProgress, ImportError> {
    // The file is opened first, so that a wrong file does not create a database.
    let mut file = OffsetMonitorFile::open(file).await?;
    let store = Store::open_to_write(database).await?;
    let import = store.import_into(cluster).await?;
    let mut importer = Importer::new(rules);
    let mut progress = ImportProgress { total: file.sample_count, ..ImportProgress::default() };
    loop {
        on_progress(&progress);
        let window = file.next_window(now() + DAY).await?;
        let Some(period) = window.period() else { break };
        let stored = import.stored_times(&period).await?;
        let samples = window.row_count();
        for cohort in importer.form_cohorts(window, |group, at| stored.contains(group, at)) {
            import.write(ImportedSegment::encode(importer.polls(&cohort))?).await?;
            progress.added += cohort.row_count() as u64;
        }
        progress.read += samples as u64;
        progress.period = Some(*progress.period.as_ref().unwrap_or(&period).start()..=*period.end());
    }
    store.close().await;
    Ok(progress)
}
