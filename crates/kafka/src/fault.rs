//! Kafka's error codes, and what to tell a user about them.

use rdkafka::types::RDKafkaRespErr as Known;
use tidemark_core::{BrokerId, Fault};

use crate::ffi;

/// A plain number, since a broker may send a code that the client's enum lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Code(pub i32);

impl Code {
    pub const TIMED_OUT: Code = Code(Known::RD_KAFKA_RESP_ERR__TIMED_OUT as i32);
    pub const BAD_ANSWER: Code = Code(Known::RD_KAFKA_RESP_ERR__BAD_MSG as i32);
    pub const PARTIAL: Code = Code(Known::RD_KAFKA_RESP_ERR__PARTIAL as i32);
    pub const END_OF_PARTITION: Code = Code(Known::RD_KAFKA_RESP_ERR__PARTITION_EOF as i32);
    pub const TOPIC_DENIED: Code = Code(Known::RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED as i32);
    pub const GROUP_DENIED: Code = Code(Known::RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED as i32);
    pub const NO_SUCH_GROUP: Code = Code(Known::RD_KAFKA_RESP_ERR_GROUP_ID_NOT_FOUND as i32);
    pub const NOT_COORDINATOR: Code = Code(Known::RD_KAFKA_RESP_ERR_NOT_COORDINATOR as i32);
    const TRANSPORT: Code = Code(Known::RD_KAFKA_RESP_ERR__TRANSPORT as i32);
    const TIMED_OUT_IN_QUEUE: Code = Code(Known::RD_KAFKA_RESP_ERR__TIMED_OUT_QUEUE as i32);

    pub fn check(raw: i32) -> Result<(), Code> {
        if raw == 0 { Ok(()) } else { Err(Code(raw)) }
    }

    /// Whether the broker gave no answer at all.
    pub fn is_silence(self) -> bool {
        [Code::TIMED_OUT, Code::TIMED_OUT_IN_QUEUE, Code::TRANSPORT].contains(&self)
    }

    /// Whether a write was refused because the group is not empty.
    pub fn is_about_members(self) -> bool {
        let codes = [
            Known::RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID,
            Known::RD_KAFKA_RESP_ERR_REBALANCE_IN_PROGRESS,
            Known::RD_KAFKA_RESP_ERR_NON_EMPTY_GROUP,
            Known::RD_KAFKA_RESP_ERR_GROUP_SUBSCRIBED_TO_TOPIC,
        ];
        codes.into_iter().any(|code| code as i32 == self.0)
    }

    pub fn of_coordinator(self, broker: BrokerId) -> Fault {
        match self {
            Code::GROUP_DENIED => "not authorised: Tidemark needs the Describe right on this group".into(),
            _ if self.is_silence() => format!("its coordinator, broker {broker}, does not answer").into(),
            _ => format!("its coordinator, broker {broker}, answered: {self}").into(),
        }
    }

    pub fn of_leader(self, broker: BrokerId) -> Fault {
        match self {
            Code::TOPIC_DENIED => "not authorised: Tidemark needs the Describe right on this topic".into(),
            _ if self.is_silence() => format!("the leader, broker {broker}, does not answer").into(),
            _ => format!("the leader, broker {broker}, answered: {self}").into(),
        }
    }
}

impl std::fmt::Display for Code {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(ffi::describe_code(*self).trim_start_matches("Broker: ").trim_start_matches("Local: "))
    }
}
