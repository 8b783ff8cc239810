//! Counts the readable records after a committed offset, for the judge. No key or value is stored.

mod prober;
mod reader;
mod scan;

pub use self::prober::{Prober, Probes};
pub use self::reader::find_first_record;
