//! Secrets and ids.

use tidemark_types::Name;

/// 256 bits for a secret, 96 for an id.
pub fn random_hex(bytes: usize) -> String {
    (0..bytes).map(|_| format!("{:02x}", rand::random::<u8>())).collect()
}

pub fn random_id() -> Name {
    random_hex(12).into()
}
