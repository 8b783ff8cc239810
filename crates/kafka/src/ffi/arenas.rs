//! The one call to the C library's allocator.

/// glibc gives each thread an arena, up to eight for each core, and what is freed in one is of no use to the others.
/// librdkafka has a thread for each broker of each handle, so the peaks of many arenas would add up.
///
/// Call it before any thread starts. `MALLOC_ARENA_MAX` overrules it.
pub fn limit_arenas() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if std::env::var_os("MALLOC_ARENA_MAX").is_none() {
        // SAFETY: it takes no pointer, and only sets a limit.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, 2) };
    }
}
