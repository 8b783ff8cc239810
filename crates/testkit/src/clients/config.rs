//! Builds the librdkafka settings and offset lists that the clients share.

use rdkafka::config::RDKafkaLogLevel;
use rdkafka::{ClientConfig, Offset, TopicPartitionList};

pub(super) fn client_config(address: &str, settings: &[(&str, &str)]) -> ClientConfig {
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", address).set("enable.metrics.push", "false").set_log_level(RDKafkaLogLevel::Emerg);
    config.extend(settings.iter().map(|(key, value)| (key.to_string(), value.to_string())));
    config
}

pub(super) fn offset_list(topic: &str, offsets: &[(i32, i64)], metadata: &str) -> TopicPartitionList {
    let mut list = TopicPartitionList::new();
    for (partition, offset) in offsets {
        let mut element = list.add_partition(topic, *partition);
        element.set_offset(Offset::Offset(*offset)).expect("the offset is not negative");
        element.set_metadata(metadata);
    }
    list
}
