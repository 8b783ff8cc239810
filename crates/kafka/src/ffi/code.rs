//! Kafka's error codes, and their texts for users.

use std::ffi::{CString, c_int};

use rdkafka::bindings as sys;
use rdkafka::types::RDKafkaRespErr;
use tidemark_core::{BrokerId, ErrorText};

use super::memory::str_from_c;
use super::untyped;

/// An error code of Kafka or librdkafka. It is a plain number, because a broker may send a code that librdkafka's enum
/// lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KafkaCode(pub i32);

impl KafkaCode {
    pub const TIMED_OUT: KafkaCode = KafkaCode(RDKafkaRespErr::RD_KAFKA_RESP_ERR__TIMED_OUT as i32);
    pub const BAD_MESSAGE: KafkaCode = KafkaCode(RDKafkaRespErr::RD_KAFKA_RESP_ERR__BAD_MSG as i32);
    pub const PARTIAL: KafkaCode = KafkaCode(RDKafkaRespErr::RD_KAFKA_RESP_ERR__PARTIAL as i32);
    pub const PARTITION_EOF: KafkaCode = KafkaCode(RDKafkaRespErr::RD_KAFKA_RESP_ERR__PARTITION_EOF as i32);
    pub const TOPIC_AUTHORIZATION_FAILED: KafkaCode =
        KafkaCode(RDKafkaRespErr::RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED as i32);
    pub const GROUP_AUTHORIZATION_FAILED: KafkaCode =
        KafkaCode(RDKafkaRespErr::RD_KAFKA_RESP_ERR_GROUP_AUTHORIZATION_FAILED as i32);
    pub const GROUP_ID_NOT_FOUND: KafkaCode = KafkaCode(RDKafkaRespErr::RD_KAFKA_RESP_ERR_GROUP_ID_NOT_FOUND as i32);
    pub const NOT_COORDINATOR: KafkaCode = KafkaCode(RDKafkaRespErr::RD_KAFKA_RESP_ERR_NOT_COORDINATOR as i32);
    const TRANSPORT: KafkaCode = KafkaCode(RDKafkaRespErr::RD_KAFKA_RESP_ERR__TRANSPORT as i32);
    const TIMED_OUT_IN_QUEUE: KafkaCode = KafkaCode(RDKafkaRespErr::RD_KAFKA_RESP_ERR__TIMED_OUT_QUEUE as i32);

    pub fn check(raw: i32) -> Result<(), KafkaCode> {
        if raw == 0 { Ok(()) } else { Err(KafkaCode(raw)) }
    }

    /// Whether the broker did not respond at all.
    pub fn is_no_response(self) -> bool {
        [KafkaCode::TIMED_OUT, KafkaCode::TIMED_OUT_IN_QUEUE, KafkaCode::TRANSPORT].contains(&self)
    }

    /// Whether a write was refused because the group is not empty.
    pub fn is_group_not_empty(self) -> bool {
        let codes = [
            RDKafkaRespErr::RD_KAFKA_RESP_ERR_UNKNOWN_MEMBER_ID,
            RDKafkaRespErr::RD_KAFKA_RESP_ERR_REBALANCE_IN_PROGRESS,
            RDKafkaRespErr::RD_KAFKA_RESP_ERR_NON_EMPTY_GROUP,
            RDKafkaRespErr::RD_KAFKA_RESP_ERR_GROUP_SUBSCRIBED_TO_TOPIC,
        ];
        codes.into_iter().any(|code| code as i32 == self.0)
    }

    /// The text shown for a group whose coordinator returned this code.
    pub fn coordinator_error_text(self, broker: BrokerId) -> ErrorText {
        match self {
            KafkaCode::GROUP_AUTHORIZATION_FAILED => {
                "not authorised: Tidemark needs the Describe right on this group".into()
            }
            _ if self.is_no_response() => format!("its coordinator, broker {broker}, does not answer").into(),
            _ => format!("its coordinator, broker {broker}, answered: {self}").into(),
        }
    }

    /// The text shown for a partition whose leader returned this code.
    pub fn leader_error_text(self, broker: BrokerId) -> ErrorText {
        match self {
            KafkaCode::TOPIC_AUTHORIZATION_FAILED => {
                "not authorised: Tidemark needs the Describe right on this topic".into()
            }
            _ if self.is_no_response() => format!("the leader, broker {broker}, does not answer").into(),
            _ => format!("the leader, broker {broker}, answered: {self}").into(),
        }
    }
}

impl std::fmt::Display for KafkaCode {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        // SAFETY: the string is static or thread-local, and is copied at once.
        let message = unsafe { str_from_c(untyped::rd_kafka_err2str(self.0)) }.into_owned();
        formatter.write_str(message.trim_start_matches("Broker: ").trim_start_matches("Local: "))
    }
}

/// # Safety
/// `field` points to the error code in a live struct.
pub unsafe fn check_field(field: *const sys::rd_kafka_resp_err_t) -> Result<(), KafkaCode> {
    // SAFETY: by this function's contract; the enum is a C int.
    KafkaCode::check(unsafe { field.cast::<c_int>().read() })
}

/// # Safety
/// `error` is null or live.
pub unsafe fn check_error(error: *const sys::rd_kafka_error_t) -> Result<(), KafkaCode> {
    // SAFETY: by this function's contract.
    if error.is_null() { Ok(()) } else { KafkaCode::check(unsafe { untyped::rd_kafka_error_code(error) }) }
}

/// Fails for a string that contains a NUL byte.
pub fn to_c_string(text: &str) -> Result<CString, KafkaCode> {
    CString::new(text).map_err(|_| KafkaCode::BAD_MESSAGE)
}
