//! Ownership of C objects, and conversions between C's values and Rust's.

use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_int};
use std::ptr::NonNull;
use std::time::Duration;

/// A C object that is freed when dropped.
pub struct Owned<T> {
    pointer: NonNull<T>,
    free: unsafe extern "C" fn(*mut T),
}

impl<T> Owned<T> {
    /// # Safety
    /// `pointer` is null, or is the only owner of an object that `free` frees.
    pub unsafe fn new(pointer: *mut T, free: unsafe extern "C" fn(*mut T)) -> Option<Self> {
        NonNull::new(pointer).map(|pointer| Self { pointer, free })
    }

    pub fn raw(&self) -> *mut T {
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
pub unsafe fn str_from_c<'a>(pointer: *const c_char) -> Cow<'a, str> {
    // SAFETY: by this function's contract.
    if pointer.is_null() { "".into() } else { unsafe { CStr::from_ptr(pointer) }.to_string_lossy() }
}

/// # Safety
/// `pointer` is null, or points to `count` valid items that outlive `'a`.
pub unsafe fn slice_from_c<'a, T>(pointer: *const T, count: impl TryInto<usize>) -> &'a [T] {
    match count.try_into() {
        // SAFETY: by this function's contract.
        Ok(count) if !pointer.is_null() => unsafe { std::slice::from_raw_parts(pointer, count) },
        _ => &[],
    }
}

pub fn to_c_millis(duration: Duration) -> c_int {
    duration.as_millis().try_into().unwrap_or(c_int::MAX)
}
