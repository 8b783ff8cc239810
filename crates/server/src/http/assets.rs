//! Serves the web app's files, which are embedded in the binary. tower-http's `ServeDir` reads only from disk, so the
//! encoding and the content type are chosen here.

use axum::extract::Path;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};

/// A file's content in each of its encodings, smallest first.
type Encodings = &'static [(&'static str, &'static [u8])];

const ASSETS: &[(&str, Encodings)] = include!(concat!(env!("OUT_DIR"), "/assets.rs"));
/// A digest of all the files. It is part of their URLs, so browsers can cache them for ever.
pub const VERSION: &str = env!("TIDEMARK_ASSETS_VERSION");

pub async fn serve(Path((version, name)): Path<(String, String)>, request: HeaderMap) -> Response {
    let accepted = request.get(header::ACCEPT_ENCODING).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let encodings = ASSETS
        .iter()
        .find(|(known, _)| *known == name && version == VERSION)
        .map_or(&[][..], |(_, encodings)| encodings);
    let Some((encoding, content)) =
        encodings.iter().find(|(encoding, _)| *encoding == "identity" || accepts_encoding(accepted, encoding))
    else {
        return (StatusCode::NOT_FOUND, "no such file\n").into_response();
    };
    let headers = [
        (header::CONTENT_TYPE, content_type(&name)),
        (header::CACHE_CONTROL, "public, max-age=31536000, immutable"),
        (header::VARY, "accept-encoding"),
    ];
    (headers, (*encoding != "identity").then_some([(header::CONTENT_ENCODING, *encoding)]), *content).into_response()
}

fn accepts_encoding(header: &str, encoding: &str) -> bool {
    header.split(',').any(|offer| {
        let (name, weight) = offer.split_once(';').unwrap_or((offer, ""));
        name.trim() == encoding && weight.trim().trim_start_matches("q=").parse::<f32>() != Ok(0.0)
    })
}

fn content_type(name: &str) -> &'static str {
    match name.rsplit('.').next() {
        Some("wasm") => "application/wasm",
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "application/octet-stream",
    }
}
