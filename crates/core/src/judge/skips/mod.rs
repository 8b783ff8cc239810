//! Finds the records that a group never read, because they expired or because its commit jumped past them.
//!
//! Offsets alone do not show whether a consumer read a record. So each rule here names its evidence, and a skip that
//! a fast consumer could also explain is marked as not certain.

pub mod deleted_commits;
pub mod events;
pub mod tracker;
pub mod unread;
