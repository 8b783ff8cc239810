//! The frozen record of the unread records after a commit, and the section of commits that were deleted.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tidemark_core::Probe;
use tidemark_core::judge_state::{DeletedCommits, UnreadRecords};
use tidemark_types::{Name, RecordCount};

use super::sections::Record;

#[derive(Serialize, Deserialize)]
pub struct UnreadRecord {
    commit: i64,
    expired_offsets: i64,
    expired_records: (i64, i64),
    expired_beside_consumer: bool,
    probe: Option<ProbeRecord>,
}

#[derive(Serialize, Deserialize)]
struct ProbeRecord {
    at: i64,
    from: i64,
    to: i64,
    readable: i64,
    first_offset: Option<i64>,
    first_timestamp: Option<i64>,
}

impl From<UnreadRecords> for UnreadRecord {
    fn from(
        UnreadRecords { commit, expired_offsets, expired_records, expired_beside_consumer, probe }: UnreadRecords,
    ) -> Self {
        let probe = probe.map(|Probe { at, from, to, readable, first_offset, first_timestamp }| ProbeRecord {
            at,
            from,
            to,
            readable,
            first_offset,
            first_timestamp,
        });
        Self {
            commit,
            expired_offsets,
            expired_records: (expired_records.min, expired_records.max),
            expired_beside_consumer,
            probe,
        }
    }
}

impl From<UnreadRecord> for UnreadRecords {
    fn from(
        UnreadRecord { commit, expired_offsets, expired_records: (min, max), expired_beside_consumer, probe }: UnreadRecord,
    ) -> Self {
        let probe = probe.map(|ProbeRecord { at, from, to, readable, first_offset, first_timestamp }| Probe {
            at,
            from,
            to,
            readable,
            first_offset,
            first_timestamp,
        });
        Self { commit, expired_offsets, expired_records: RecordCount { min, max }, expired_beside_consumer, probe }
    }
}

#[derive(Serialize, Deserialize)]
pub struct DeletedCommitsRecord {
    group: Arc<str>,
    at: i64,
    commits: Vec<((Arc<str>, i32), UnreadRecord)>,
}

impl Record for DeletedCommitsRecord {
    const SECTION_ID: u16 = 6;
    const VERSION: u16 = 1;
    const SECTION_NAME: &'static str = "deleted commits";
}

impl DeletedCommitsRecord {
    pub fn new(group: &Name, deleted: &DeletedCommits) -> Self {
        let commits = deleted.commits.iter().map(|(partition, unread)| (partition.clone(), (*unread).into()));
        Self { group: group.clone(), at: deleted.at, commits: commits.collect() }
    }

    pub fn into_state(self) -> (Name, DeletedCommits) {
        let commits = self.commits.into_iter().map(|(partition, unread)| (partition, unread.into()));
        (self.group, DeletedCommits { at: self.at, commits: commits.collect() })
    }
}
