//! Stories that take minutes or days, told to the judge with the time passed in.

mod alerts;
mod everyday;
mod properties;
mod reasons;
mod statuses;
mod story;
mod time_lag;
