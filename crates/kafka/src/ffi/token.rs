//! Gives a client its OAUTHBEARER token, with the extensions that the rdkafka crate cannot pass.

use std::ffi::{CString, c_char};
use std::time::{SystemTime, UNIX_EPOCH};

use rdkafka::client::NativeClient;

use super::code::{KafkaCode, to_c_string};
use super::untyped;
use crate::security::Token;

/// librdkafka's error text is discarded, because it may quote the token.
pub fn set_token(client: &NativeClient, token: &Token) -> Result<(), KafkaCode> {
    let value = to_c_string(&token.value)?;
    let extensions: Vec<CString> = token.extensions.iter().map(|text| to_c_string(text)).collect::<Result<_, _>>()?;
    let extension_pointers = Vec::from_iter(extensions.iter().map(|text| text.as_ptr()));
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    let expires_ms = (now + token.time_left()).as_millis() as i64;
    let mut error_buffer = [0 as c_char; 256];
    // SAFETY: the client is live, each array comes with its length, and the call copies every string.
    let code = unsafe {
        untyped::rd_kafka_oauthbearer_set_token(
            client.ptr(),
            value.as_ptr(),
            expires_ms,
            c"tidemark".as_ptr(),
            extension_pointers.as_ptr(),
            extension_pointers.len(),
            error_buffer.as_mut_ptr(),
            error_buffer.len(),
        )
    };
    KafkaCode::check(code)
}
