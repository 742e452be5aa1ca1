//! Other processes: this one's parent, and the workers that a check has started.

use std::io;
use std::time::Duration;

use rustix::process::{Pid, Signal, getppid, kill_process, test_kill_process};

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

/// A function that returns once the parent has gone.
///
/// Linux can send a signal by itself, but does so when the parent's thread ends, and an app may
/// well start a server from a thread that is soon done.
pub fn watch_parent() -> io::Result<impl FnOnce() + Send> {
    let parent = getppid();
    Ok(move || {
        while getppid() == parent {
            std::thread::sleep(Duration::from_millis(100));
        }
    })
}
