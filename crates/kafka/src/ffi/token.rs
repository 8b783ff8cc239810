//! Gives a handle its OAUTHBEARER token, with the extensions that the rdkafka crate cannot pass.

use std::ffi::{CString, c_char};
use std::time::{SystemTime, UNIX_EPOCH};

use super::untyped;
use crate::client::Client;
use crate::security::Token;

/// librdkafka's own complaint is not passed on, since it may quote the token.
pub fn set_token(client: &Client, token: &Token) -> Result<(), String> {
    let malformed = || "the token, or one of its extensions, has expired or is malformed".to_owned();
    let texts = [&token.value].into_iter().chain(&token.extensions).map(|text| CString::new(&**text));
    let texts = texts.collect::<Result<Vec<_>, _>>().map_err(|_| malformed())?;
    let extensions = Vec::from_iter(texts[1..].iter().map(|text| text.as_ptr()));
    let expires = (SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default() + token.left()).as_millis() as i64;
    let mut complaint = [0 as c_char; 256];
    // SAFETY: the handle is live, each array comes with its length, and the call copies every string.
    let code = unsafe {
        untyped::rd_kafka_oauthbearer_set_token(
            client.raw(),
            texts[0].as_ptr(),
            expires,
            c"tidemark".as_ptr(),
            extensions.as_ptr(),
            extensions.len(),
            complaint.as_mut_ptr(),
            complaint.len(),
        )
    };
    if code == 0 { Ok(()) } else { Err(malformed()) }
}
