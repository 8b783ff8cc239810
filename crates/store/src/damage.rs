//! Keeps count of the stored data that was found damaged, so that a gap in a chart has its explanation.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use crate::Error;

const MOST_COUNTED: usize = 10_000;

static FOUND: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// Each piece is logged once, however often it is read.
pub fn report(piece: std::fmt::Arguments<'_>, error: &Error) {
    let mut found = FOUND.lock().unwrap_or_else(PoisonError::into_inner);
    if found.len() < MOST_COUNTED && found.insert(piece.to_string()) {
        tracing::error!("{piece} is lost: {error}");
    }
}

/// Since the process started.
pub fn damaged_pieces() -> usize {
    FOUND.lock().unwrap_or_else(PoisonError::into_inner).len()
}
