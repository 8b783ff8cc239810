//! Random secrets and ids.

use tidemark_types::Name;

fn random_hex(bytes: usize) -> String {
    (0..bytes).map(|_| format!("{:02x}", rand::random::<u8>())).collect()
}

/// 256 random bits, in hex.
pub fn random_secret() -> String {
    random_hex(32)
}

/// 96 random bits, in hex.
pub fn random_id() -> Name {
    random_hex(12).into()
}
