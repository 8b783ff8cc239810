//! The kinds of value that a setting can have. Each is checked as it is parsed, wherever it comes from.

mod addresses;
mod times;

pub use self::addresses::*;
pub use self::times::*;
