//! Logs and counts damaged stored data, so that a gap in a chart has an explanation.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use crate::error::Error;

const MAX_REPORTED: usize = 10_000;

static REPORTED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// Logs each damaged item once, however often it is read.
pub fn report(item: std::fmt::Arguments<'_>, error: &Error) {
    let mut reported = REPORTED.lock().unwrap_or_else(PoisonError::into_inner);
    if reported.len() < MAX_REPORTED && reported.insert(item.to_string()) {
        tracing::error!("{item} is lost: {error}");
    }
}

/// The number of damaged items found since the process started.
pub fn damaged_item_count() -> usize {
    REPORTED.lock().unwrap_or_else(PoisonError::into_inner).len()
}
