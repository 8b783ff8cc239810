//! The API errors that several request handlers return.

use tidemark_types::{ApiError, ErrorCode, bad_request};

pub fn not_found(message: impl Into<String>) -> ApiError {
    ApiError::new(ErrorCode::NotFound, message)
}

pub fn unavailable(cause: impl std::fmt::Display) -> ApiError {
    ApiError::new(ErrorCode::Unavailable, cause.to_string())
}

pub fn internal(cause: impl std::fmt::Display) -> ApiError {
    ApiError::new(ErrorCode::Internal, cause.to_string())
}

/// Also logs the error.
pub fn store_failed(error: tidemark_store::Error) -> ApiError {
    tracing::error!("a database request failed: {error}");
    unavailable(format_args!("the database request failed: {error}"))
}

/// Checks a query parameter that is a count, such as `limit`.
pub fn check_count(parameter: &str, value: Option<u32>, default: u32, max: u32) -> Result<usize, ApiError> {
    match value.unwrap_or(default) {
        count if (1..=max).contains(&count) => Ok(count as usize),
        _ => Err(bad_request(format!("`{parameter}` must be from 1 to {max}"))),
    }
}
