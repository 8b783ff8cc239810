//! The questions that the engine answers, a file for each subject.

mod backtest;
mod groups;
mod history;
mod past;
mod search;
mod topics;
mod whole;

use std::sync::Arc;

pub use tidemark_types::bad_request;
use tidemark_types::{ApiError, ErrorCode};
use tokio::sync::Semaphore;

pub use self::backtest::backtest_database;
pub use self::past::group_in_the_past;
use crate::watched::Watched;

pub fn not_found(cluster: &Watched, what: std::fmt::Arguments<'_>) -> ApiError {
    ApiError::new(ErrorCode::NotFound, format!("cluster `{}` {what}", cluster.name))
}

pub fn within(name: &str, asked: Option<u32>, default: u32, most: u32) -> Result<usize, ApiError> {
    match asked.unwrap_or(default) {
        count if (1..=most).contains(&count) => Ok(count as usize),
        _ => Err(bad_request(format!("`{name}` must be from 1 to {most}"))),
    }
}

/// Reads history on a thread of its own: decoding a long range must not hold up other requests, or a poll's write.
async fn read_store<T: Send + 'static>(
    cluster: &Arc<Watched>,
    read: impl AsyncFnOnce(&tidemark_store::Archive) -> Result<T, tidemark_store::Error> + Send + 'static,
) -> Result<T, ApiError> {
    // A request that is abandoned while it waits for its turn costs nothing.
    static TURNS: Semaphore = Semaphore::const_new(8);
    let (turn, cluster, runtime) = (TURNS.acquire().await, cluster.clone(), tokio::runtime::Handle::current());
    let cause = match tokio::task::spawn_blocking(move || (runtime.block_on(read(&cluster.archive)), turn).0).await {
        Ok(Ok(answer)) => return Ok(answer),
        Ok(Err(tidemark_store::Error::Refused(limit))) => return Err(bad_request(limit)),
        Ok(Err(error)) => error.to_string(),
        Err(error) => error.to_string(),
    };
    tracing::error!("history cannot be read: {cause}");
    Err(ApiError::new(ErrorCode::Internal, "history cannot be read; Tidemark's log has the cause"))
}
