//! Work on a database with no running engine, for the command line.

mod copy;
mod import;
pub(crate) mod read_only;

pub use self::copy::{CopyError, back_up, copy_to_server};
pub use self::import::{ImportError, ImportProgress, import_history};
