//! What is needed of the C library.

use std::ffi::c_long;
use std::time::Duration;

unsafe extern "C" {
    safe fn clock() -> c_long;
}

/// What all threads of this process have used. On Windows, C gives the wall clock instead.
pub fn process_cpu_time() -> Duration {
    let ticks = u64::try_from(clock()).unwrap_or_default();
    if cfg!(windows) { Duration::from_millis(ticks) } else { Duration::from_micros(ticks) }
}

/// Gives freed memory back to the system when it is dropped. glibc keeps what a thread freed in
/// that thread's own arena, and each engine has new threads, so reloads would add up.
pub struct TrimHeap;

impl Drop for TrimHeap {
    fn drop(&mut self) {
        #[cfg(all(target_os = "linux", target_env = "gnu"))]
        {
            unsafe extern "C" {
                safe fn malloc_trim(keep: usize) -> std::ffi::c_int;
            }
            malloc_trim(0);
        }
    }
}
