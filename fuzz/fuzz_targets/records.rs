//! Decodes arbitrary bytes as the key and value of a record in Kafka's internal topics.
#![no_main]

libfuzzer_sys::fuzz_target!(|record: (&[u8], Option<&[u8]>)| tidemark_kafka::decode_anything(record.0, record.1));
