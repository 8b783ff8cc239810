//! Runs the judge and the alert rules over minutes or days of simulated polls.

mod alerts;
mod fixture;
mod normal_operation;
mod properties;
mod reasons;
mod statuses;
mod time_lag;
