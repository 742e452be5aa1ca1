//! What each system does in its own way: starting a worker, talking to it, and ending it.
//!
//! Every system's file has the same items:
//!
//! - `spawn`, which starts a worker that dies with this process, and its `Child`;
//! - `parent`, which gives a worker its orders and the way for its reports;
//! - `exit_now`, which runs no destructors, since they could race with native threads;
//! - `process_cpu_time`, of all threads together.
#![allow(unsafe_code)]

#[cfg_attr(target_os = "emscripten", path = "browser.rs")]
#[cfg_attr(windows, path = "windows.rs")]
#[cfg_attr(not(any(windows, target_os = "emscripten")), path = "unix.rs")]
mod system;

use std::io::{Read, Write};

pub use system::{Child, exit_now, parent, process_cpu_time, spawn};

/// The argument that makes a program a worker.
pub const WORKER_FLAG: &str = "--lariat-worker";

/// The parent's ends of a new worker. Frames never go by its stdout, since native code prints there.
pub struct Spawned {
    pub child: Child,
    pub orders: Box<dyn Write + Send>,
    pub reports: Box<dyn Read + Send>,
    /// All that it prints.
    pub log: Box<dyn Read + Send>,
}

/// How a worker ended.
pub struct Ending {
    pub reason: String,
    pub signal: Option<i32>,
}

/// A worker's command, and the pipe that it prints to.
#[cfg(not(target_os = "emscripten"))]
fn command(
    executable: &std::path::Path,
) -> std::io::Result<(std::process::Command, std::io::PipeReader)> {
    let (log, childs_log) = std::io::pipe()?;
    let mut command = std::process::Command::new(executable);
    command.arg(WORKER_FLAG).stdout(childs_log.try_clone()?).stderr(childs_log);
    // On a failed assert ggml would otherwise attach a debugger, which takes seconds.
    command.env("GGML_NO_BACKTRACE", "1");
    Ok((command, log))
}

/// Runs `hook` when the program exits normally, before the destructors of native statics that
/// already exist.
pub fn at_exit(hook: extern "C" fn()) {
    // SAFETY: the hook is a plain function, which lives as long as the program.
    unsafe { libc::atexit(hook) };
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

/// The bytes of the device's memory. sysinfo does not compile for iOS.
#[cfg(target_os = "ios")]
pub fn physical_memory() -> u64 {
    // SAFETY: `sysconf` has no preconditions.
    let read = |name| u64::try_from(unsafe { libc::sysconf(name) }).unwrap_or(0);
    read(libc::_SC_PHYS_PAGES) * read(libc::_SC_PAGESIZE)
}

/// The bytes of the machine's memory.
#[cfg(not(any(target_os = "ios", target_os = "emscripten")))]
pub fn physical_memory() -> u64 {
    let mut system = sysinfo::System::new();
    system.refresh_memory_specifics(sysinfo::MemoryRefreshKind::nothing().with_ram());
    system.total_memory()
}
