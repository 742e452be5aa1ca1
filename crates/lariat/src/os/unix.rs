//! A worker is a child process, whose stdin is a socket. That closes when the parent dies, however
//! it dies, and the worker then ends itself.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::time::Duration;

use super::{Ending, Spawned};

pub struct Child(std::process::Child);

pub fn spawn(executable: &Path, _provider: &str) -> io::Result<Spawned> {
    let (socket, childs_socket) = UnixStream::pair()?;
    let (orders, (mut command, log)) = (Box::new(socket.try_clone()?), super::command(executable)?);
    // A terminal's Ctrl-C goes to the foreground group, and is the host's to handle.
    let child = command.stdin(OwnedFd::from(childs_socket)).process_group(0).spawn()?;
    Ok(Spawned { child: Child(child), orders, reports: Box::new(socket), log: Box::new(log) })
}

impl Child {
    pub fn id(&self) -> u32 {
        self.0.id()
    }

    pub fn kill(&mut self) -> io::Result<()> {
        self.0.kill()
    }

    pub fn try_wait(&mut self) -> io::Result<Option<Ending>> {
        Ok(self.0.try_wait()?.map(|status| Ending {
            reason: format!("its process ended with {status}"),
            signal: status.signal(),
        }))
    }
}

pub fn parent() -> io::Result<(impl Read, impl Write + Send)> {
    let socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    Ok((socket.try_clone()?, socket))
}

pub fn exit_now(code: i32) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(code) }
}

pub fn process_cpu_time() -> Duration {
    let mut time = libc::timespec::default();
    // SAFETY: `time` is valid to write to. It stays zero if the clock is missing.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}
