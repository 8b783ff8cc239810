//! A position in a list that is sorted newest first.

use std::fmt::{self, Display};
use std::str::FromStr;

use crate::{ApiError, Millis, bad_request};

/// The time and id of the last row of a page. The next page begins after that row. A time alone is not enough, because
/// one poll can give any number of rows the same time.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cursor<Id> {
    pub at: Millis,
    pub id: Id,
}

impl<Id: Display> Display for Cursor<Id> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}_{}", self.at, self.id)
    }
}

impl<Id: FromStr> FromStr for Cursor<Id> {
    type Err = ApiError;

    fn from_str(text: &str) -> Result<Self, ApiError> {
        let parse = |(at, id): (&str, &str)| Some(Self { at: at.parse().ok()?, id: id.parse().ok()? });
        let cursor = text.split_once('_').and_then(parse);
        cursor.ok_or_else(|| bad_request("`cursor` must be the `next_cursor` of an earlier response"))
    }
}

/// Cuts `rows` to `limit`. If that removes a row, returns the cursor of the last row that is left.
pub fn cut_page<T, Id: Display>(rows: &mut Vec<T>, limit: usize, cursor: impl Fn(&T) -> Cursor<Id>) -> Option<String> {
    let has_more = rows.len() > limit;
    rows.truncate(limit);
    rows.last().filter(|_| has_more).map(|last| cursor(last).to_string())
}
