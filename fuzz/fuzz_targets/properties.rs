//! Parses arbitrary bytes as a `client.properties` file and as a JAAS file.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| tidemark_kafka::parse_anything(bytes));
