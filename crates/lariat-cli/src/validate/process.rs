//! Signals for the worker processes that a check has started. Only Unix has such workers.

#[cfg(unix)]
pub use unix::{freeze, kill, runs};

#[cfg(unix)]
mod unix {
    use std::io;

    use rustix::process::{Pid, Signal, kill_process, test_kill_process};

    fn id(pid: u32) -> io::Result<Pid> {
        i32::try_from(pid).ok().and_then(Pid::from_raw).ok_or(io::ErrorKind::InvalidInput.into())
    }

    pub fn freeze(pid: u32) -> io::Result<()> {
        Ok(kill_process(id(pid)?, Signal::STOP)?)
    }

    pub fn kill(pid: u32) -> io::Result<()> {
        Ok(kill_process(id(pid)?, Signal::KILL)?)
    }

    /// An orphan that has ended does not count, though a container may never collect it.
    pub fn runs(pid: u32) -> bool {
        let is_zombie = std::fs::read_to_string(format!("/proc/{pid}/stat"))
            .is_ok_and(|stat| stat.contains(") Z "));
        !is_zombie && id(pid).is_ok_and(|pid| test_kill_process(pid).is_ok())
    }
}

#[cfg(not(unix))]
pub use {unsupported as freeze, unsupported as kill};

#[cfg(not(unix))]
pub fn unsupported(_: u32) -> std::io::Result<()> {
    Err(std::io::ErrorKind::Unsupported.into())
}

#[cfg(not(unix))]
pub fn runs(_: u32) -> bool {
    false
}
