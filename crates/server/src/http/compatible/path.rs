//! Splits and decodes URL paths, for the routes that match their paths themselves.

use axum::http::Uri;
use percent_encoding::percent_decode_str;

/// The segments of the path, still percent-encoded. A trailing slash adds no segment.
pub fn segments(uri: &Uri) -> Vec<&str> {
    let path = uri.path().strip_prefix('/').unwrap_or_default();
    path.strip_suffix('/').unwrap_or(path).split('/').collect()
}

pub fn percent_decode(segment: &str) -> String {
    percent_decode_str(segment).decode_utf8_lossy().into_owned()
}
