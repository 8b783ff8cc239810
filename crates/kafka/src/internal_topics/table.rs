//! What the tables of all internal topics have in common.

use crate::wire::Decoder;

/// The state that results from applying a compacted topic's records in order.
pub trait TopicTable: Default + Send + 'static {
    const TOPIC: &'static str;

    /// Returns false, and changes nothing, if the record is malformed or has an unknown version.
    fn apply(&mut self, partition: i32, key: &[u8], value: Option<&[u8]>) -> bool;
}

/// Decodes a value whose only known version is 0, which is a flexible version. A tombstone gives `Some(None)`.
pub fn decode_v0<'a, T>(
    value: Option<&'a [u8]>,
    decode: impl FnOnce(&mut Decoder<'a>) -> Option<T>,
) -> Option<Option<T>> {
    let Some(value) = value else { return Some(None) };
    let mut decoder = Decoder::new(value).flexible(true);
    decoder.i16().filter(|version| *version == 0).and_then(|_| decode(&mut decoder)).map(Some)
}
