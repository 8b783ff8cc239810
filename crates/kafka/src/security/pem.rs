//! Splits and writes PEM text.
//!
//! `rustls-pki-types` cannot do this job. It skips `ENCRYPTED PRIVATE KEY` blocks, which OpenSSL must receive
//! unchanged. It also needs line breaks, which PEM loses inside a properties file, and it does not write PEM.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

pub fn encode(label: &str, der: &[u8]) -> String {
    format_block(label, &BASE64_STANDARD.encode(der))
}

/// Returns the label and the body of each block.
pub fn blocks(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split("-----BEGIN ").skip(1).filter_map(|rest| rest.split_once("-----END ")?.0.split_once("-----"))
}

/// Repairs PEM that was the value of a property, where line breaks are lost.
pub fn restore_line_breaks(text: &str) -> String {
    blocks(text).map(|(label, body)| format_block(label, &body.replace(char::is_whitespace, ""))).collect()
}

fn format_block(label: &str, base64: &str) -> String {
    let lines = Vec::from_iter(base64.as_bytes().chunks(64).map(String::from_utf8_lossy)).join("\n");
    format!("-----BEGIN {label}-----\n{lines}\n-----END {label}-----\n")
}
