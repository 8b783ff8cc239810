//! Decodes arbitrary bytes as each kind of stored blob.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| tidemark_store::decode_anything(bytes));
