//! The partitions that the consumer protocol gives a member.

use crate::wire::Wire;

/// Topics with their partitions. A topic may appear more than once.
pub type Assignment = Vec<(String, Vec<i32>)>;

/// Bytes that are absent or malformed assign nothing. Every version begins with the same fields.
pub fn decode(bytes: &[u8]) -> Assignment {
    let mut wire = Wire::new(bytes);
    let topics = wire.i16().and_then(|_| wire.array(|wire| Some((wire.string()?.to_owned(), wire.array(Wire::i32)?))));
    topics.unwrap_or_default()
}
