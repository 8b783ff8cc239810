//! Limits the number of glibc's malloc arenas.

/// glibc gives each thread an arena, up to eight for each core, and one arena cannot reuse memory freed in another.
/// librdkafka has a thread for each broker of each client, so the peaks of many arenas would add up.
///
/// Call this before any thread starts. It does nothing if `MALLOC_ARENA_MAX` is set.
pub fn limit_arenas() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if std::env::var_os("MALLOC_ARENA_MAX").is_none() {
        // SAFETY: `mallopt` takes no pointer, and only sets a limit.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, 2) };
    }
}
