//! Decodes a member's assignment and subscription in the consumer protocol. Every version begins with the same fields.

use crate::wire::Decoder;

/// Topics with their partitions. A topic may appear more than once.
pub type Assignment = Vec<(String, Vec<i32>)>;

/// `None` for malformed bytes. A member that has not been assigned anything yet has no bytes.
pub fn decode(bytes: &[u8]) -> Option<Assignment> {
    let mut decoder = Decoder::new(bytes);
    let Some(_version) = decoder.i16() else { return bytes.is_empty().then(Assignment::new) };
    decoder.array(|decoder| Some((decoder.string()?.to_owned(), decoder.array(Decoder::i32)?)))
}

/// The topics that a member asked for. `None` for empty or malformed bytes.
pub fn decode_subscription(bytes: &[u8]) -> Option<Vec<String>> {
    let mut decoder = Decoder::new(bytes);
    let _version = decoder.i16()?;
    decoder.array(|decoder| decoder.string().map(str::to_owned))
}
