//! `--exit-with-parent`.

use crate::failure::Result;

/// Has this process interrupted, as by Ctrl-C, once its parent has gone.
///
/// Linux can send a signal by itself, but does so when the parent's thread ends, and an app may
/// well start a server from a thread that is soon done.
#[cfg(unix)]
pub fn exit_with() -> Result {
    use rustix::process::{Signal, getpid, getppid, kill_process};

    let parent = getppid();
    std::thread::Builder::new().name("lariat-parent".into()).spawn(move || {
        while getppid() == parent {
            std::thread::sleep(std::time::Duration::from_millis(100));
        }
        let _ = kill_process(getpid(), Signal::INT);
    })?;
    Ok(())
}

#[cfg(not(unix))]
pub fn exit_with() -> Result {
    let reason = "it needs Unix; on Windows, put the server in a job object";
    Err(lariat::Error::unsupported("--exit-with-parent", reason).into())
}
