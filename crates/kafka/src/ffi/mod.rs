//! The calls that the rdkafka crate lacks, or makes in a way that can panic. Every C object has an owner that frees
//! it, and nothing borrowed from C leaves this module.
#![allow(unsafe_code)]

mod arenas;
mod calls;
mod commits;
mod groups;
mod list;
mod offsets;
mod reader;
mod rights;
mod token;
mod topics;
mod writes;

use std::borrow::Cow;
use std::ffi::{CStr, CString, c_char, c_int};
use std::ptr::NonNull;
use std::time::Duration;

use rdkafka::bindings as sys;

pub use self::arenas::limit_arenas;
pub use self::calls::Admin;
pub use self::commits::Commits;
#[cfg(test)]
pub use self::groups::Listed;
pub use self::groups::{Description, Listing, MemberView};
pub use self::offsets::{Edge, LeaderBatch};
#[cfg(test)]
pub use self::reader::Record;
pub use self::reader::{Delivery, Reader};
pub use self::token::set_token;
pub use self::writes::{Refused, Write};
use crate::client::Client;
use crate::fault::Code;

/// Declared again with plain integers: a code that the bindings' enum lacks would be undefined behaviour.
#[allow(clashing_extern_declarations)]
mod untyped {
    use super::{c_char, c_int, sys};

    unsafe extern "C" {
        pub safe fn rd_kafka_err2str(code: c_int) -> *const c_char;
        pub fn rd_kafka_event_error(event: *mut sys::rd_kafka_event_t) -> c_int;
        pub fn rd_kafka_error_code(error: *const sys::rd_kafka_error_t) -> c_int;
        pub fn rd_kafka_oauthbearer_set_token(
            client: *mut sys::rd_kafka_t,
            token: *const c_char,
            expires_ms: i64,
            principal: *const c_char,
            extensions: *const *const c_char,
            extension_count: usize,
            complaint: *mut c_char,
            room: usize,
        ) -> c_int;
        pub fn rd_kafka_list_groups(
            client: *mut sys::rd_kafka_t,
            group: *const c_char,
            list: *mut *const sys::rd_kafka_group_list,
            timeout_ms: c_int,
        ) -> c_int;
    }
}

/// A C object that is freed when dropped.
struct Owned<T> {
    pointer: NonNull<T>,
    free: unsafe extern "C" fn(*mut T),
}

impl<T> Owned<T> {
    /// # Safety
    /// `pointer` is null, or is the only owner of an object that `free` frees.
    unsafe fn new(pointer: *mut T, free: unsafe extern "C" fn(*mut T)) -> Option<Self> {
        NonNull::new(pointer).map(|pointer| Self { pointer, free })
    }

    fn raw(&self) -> *mut T {
        self.pointer.as_ptr()
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: by the contract of `new`.
        unsafe { (self.free)(self.raw()) }
    }
}

/// # Safety
/// `pointer` is null, or a C string that outlives `'a`.
unsafe fn text<'a>(pointer: *const c_char) -> Cow<'a, str> {
    // SAFETY: by this function's contract.
    if pointer.is_null() { "".into() } else { unsafe { CStr::from_ptr(pointer) }.to_string_lossy() }
}

/// # Safety
/// `pointer` is null, or points to `count` valid items that outlive `'a`.
unsafe fn items<'a, T>(pointer: *const T, count: impl TryInto<usize>) -> &'a [T] {
    match count.try_into() {
        // SAFETY: by this function's contract.
        Ok(count) if !pointer.is_null() => unsafe { std::slice::from_raw_parts(pointer, count) },
        _ => &[],
    }
}

/// # Safety
/// `field` points to the error code in a live struct.
unsafe fn check_field(field: *const sys::rd_kafka_resp_err_t) -> Result<(), Code> {
    // SAFETY: the enum is a C int.
    Code::check(unsafe { field.cast::<c_int>().read() })
}

/// # Safety
/// `error` is null or live.
unsafe fn check_error(error: *const sys::rd_kafka_error_t) -> Result<(), Code> {
    // SAFETY: by this function's contract.
    if error.is_null() { Ok(()) } else { Code::check(unsafe { untyped::rd_kafka_error_code(error) }) }
}

fn c_string(name: &str) -> Result<CString, Code> {
    CString::new(name).map_err(|_| Code::BAD_ANSWER)
}

fn millis(duration: Duration) -> c_int {
    duration.as_millis().try_into().unwrap_or(c_int::MAX)
}

pub fn describe_code(code: Code) -> String {
    // SAFETY: the text is static or thread-local, and is copied at once.
    unsafe { text(untyped::rd_kafka_err2str(code.0)) }.into_owned()
}

/// From the metadata that the handle already has.
pub fn controller_id(client: &Client) -> Option<i32> {
    // SAFETY: the handle is live.
    Some(unsafe { sys::rd_kafka_controllerid(client.raw(), 0) }).filter(|id| *id >= 0)
}

/// From the metadata that the handle already has.
pub fn cluster_id(client: &Client) -> Option<String> {
    // SAFETY: the handle is live, and the string is ours to free once it is copied.
    unsafe {
        let id = NonNull::new(sys::rd_kafka_clusterid(client.raw(), 0))?;
        let copy = text(id.as_ptr()).into_owned();
        sys::rd_kafka_mem_free(client.raw(), id.as_ptr().cast());
        Some(copy)
    }
}
