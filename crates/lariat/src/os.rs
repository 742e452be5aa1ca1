//! The few calls about processes that the standard library lacks.
#![allow(unsafe_code)]

/// Runs `hook` when the program exits normally, before the destructors of native statics that
/// already exist.
pub fn at_exit(hook: extern "C" fn()) {
    // SAFETY: the hook is a plain function, which lives as long as the program.
    unsafe { libc::atexit(hook) };
}

/// Ends the process without running destructors, which could race with native threads.
#[cfg(unix)]
pub fn exit_now(code: i32) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(code) }
}

/// The CPU time that all threads of this process have used.
#[cfg(unix)]
pub fn process_cpu_time() -> std::time::Duration {
    let mut time = libc::timespec::default();
    // SAFETY: `time` is valid to write to. It stays zero if the clock is missing.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    std::time::Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// Gives the system back the memory that has been freed. glibc keeps what lies between blocks that
/// are in use, which after a model of many small tensors can be hundreds of megabytes.
pub fn release_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: `malloc_trim` has no preconditions.
    unsafe {
        libc::malloc_trim(0);
    }
}
