//! Reads ids from the metadata that a client has cached. No request is sent.

use std::ptr::NonNull;

use rdkafka::bindings as sys;
use rdkafka::client::NativeClient;

use super::memory::str_from_c;

pub fn controller_id(client: &NativeClient) -> Option<i32> {
    // SAFETY: the client is live.
    Some(unsafe { sys::rd_kafka_controllerid(client.ptr(), 0) }).filter(|id| *id >= 0)
}

pub fn cluster_id(client: &NativeClient) -> Option<String> {
    // SAFETY: the client is live. The caller owns the returned string, and frees it here after copying it.
    unsafe {
        let id = NonNull::new(sys::rd_kafka_clusterid(client.ptr(), 0))?;
        let copy = str_from_c(id.as_ptr()).into_owned();
        sys::rd_kafka_mem_free(client.ptr(), id.as_ptr().cast());
        Some(copy)
    }
}
