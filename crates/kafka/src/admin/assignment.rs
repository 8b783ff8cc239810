//! Decodes a member's assignment in the consumer protocol.

use crate::wire::Decoder;

/// Topics with their partitions. A topic may appear more than once.
pub type Assignment = Vec<(String, Vec<i32>)>;

/// Empty or malformed bytes give an empty assignment. Every version begins with the same fields.
pub fn decode(bytes: &[u8]) -> Assignment {
    let mut decoder = Decoder::new(bytes);
    let topics = decoder
        .i16()
        .and_then(|_| decoder.array(|decoder| Some((decoder.string()?.to_owned(), decoder.array(Decoder::i32)?))));
    topics.unwrap_or_default()
}
