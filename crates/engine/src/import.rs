//! Brings a KafkaOffsetMonitor history file into the store, a window at a time.

use std::ops::RangeInclusive;
use std::path::Path;

use tidemark_core::Rules;
use tidemark_core::import::Importer;
use tidemark_store::{FileError, HistoryFile, ImportedSegment, Location, OpenError, Store};
use tidemark_types::{DAY, Millis};

use crate::now;

#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Open(#[from] OpenError),
    #[error("cannot write the history: {0}")]
    Write(#[from] tidemark_store::Error),
}

/// How far an import has come, in samples.
#[derive(Clone, Debug, Default)]
pub struct ImportProgress {
    pub total: u64,
    pub read: u64,
    /// The others that were read had been imported before.
    pub added: u64,
    pub period: Option<RangeInclusive<Millis>>,
}

pub async fn import_history(
    file: &Path,
    database: &Location,
    (cluster, rules): (&str, Rules),
    mut report: impl FnMut(&ImportProgress),
) -> Result<ImportProgress, ImportError> {
    // The file first, so that a wrong one leaves no database behind.
    let mut file = HistoryFile::open(file).await?;
    let store = Store::open_beside(database).await?;
    let (import, mut importer) = (store.import_into(cluster).await?, Importer::new(rules));
    let mut progress = ImportProgress { total: file.samples, ..ImportProgress::default() };
    loop {
        report(&progress);
        let window = file.next_window(now() + DAY).await?;
        let Some(period) = window.period() else { break };
        let (stored, samples) = (import.stored(&period).await?, window.samples());
        for cohort in importer.sort(window, |group, at| stored.has(group, at)) {
            import.write(ImportedSegment::of(importer.polls(&cohort))?).await?;
            progress.added += cohort.samples() as u64;
        }
        progress.read += samples as u64;
        progress.period = Some(*progress.period.as_ref().unwrap_or(&period).start()..=*period.end());
    }
    store.close().await;
    Ok(progress)
}
