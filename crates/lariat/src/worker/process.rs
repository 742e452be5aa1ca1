//! The parent's end of a worker process.

use std::io::{self, BufReader};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::{Arc, mpsc};
use std::thread::Builder;
use std::time::Duration;

use lariat_core::{Error, LoadSpec, Result};
use parking_lot::Mutex;

use super::frames::{self, GREETING};
use super::log_tail::LogTail;
use super::{Notice, Order, Worker, child, not_started};
use crate::EngineConfig;

pub struct ProcessWorker {
    /// A thread does the writing, since a frozen child would block it.
    orders: mpsc::Sender<Order>,
    child: Arc<Mutex<Child>>,
    pid: u32,
}

pub fn spawn(
    config: &EngineConfig,
    spec: LoadSpec,
    notify: impl Fn(Notice) + Send + 'static,
) -> Result<ProcessWorker> {
    let executable = executable(config)?;
    start(&executable, spec, notify)
        .map_err(|error| not_started(format!("{}: {error}", executable.display())))
}

fn executable(config: &EngineConfig) -> Result<PathBuf> {
    match &config.worker_executable {
        Some(path) => Ok(path.clone()),
        None if child::can_be_worker() => match std::env::current_exe().map_err(not_started)? {
            // An upgrade has replaced the file, and Linux still has the one that is running.
            path if cfg!(target_os = "linux") && !path.exists() => Ok("/proc/self/exe".into()),
            path => Ok(path),
        },
        // A copy of this program would run its `main` again, and start copies of its own.
        None => Err(Error::invalid(
            "isolation",
            "process isolation needs lariat::init_worker() at the top of main, or a worker executable",
        )),
    }
}

fn start(
    executable: &Path,
    spec: LoadSpec,
    notify: impl Fn(Notice) + Send + 'static,
) -> io::Result<ProcessWorker> {
    // Frames go both ways on the child's stdin, which leaves stdout to native code.
    let (socket, childs_socket) = UnixStream::pair()?;
    let (log, childs_log) = io::pipe()?;
    let log = LogTail::follow(log)?;

    let (orders, queued) = mpsc::channel::<Order>();
    let writer = socket.try_clone()?;
    Builder::new().name("lariat-orders".into()).spawn(move || -> io::Result<()> {
        frames::write(&writer, &GREETING)?;
        frames::write(&writer, &spec)?;
        queued.iter().try_for_each(|order| frames::write(&writer, &order))
    })?;

    let child = Command::new(executable)
        .arg(child::WORKER_FLAG)
        // On a failed assert ggml would otherwise attach a debugger, which takes seconds.
        .env("GGML_NO_BACKTRACE", "1")
        .stdin(OwnedFd::from(childs_socket))
        .stdout(childs_log.try_clone()?)
        .stderr(childs_log)
        // A terminal's Ctrl-C goes to the foreground group, and is the host's to handle.
        .process_group(0)
        .spawn()?;
    let worker = ProcessWorker { orders, pid: child.id(), child: Arc::new(Mutex::new(child)) };

    let child = Arc::clone(&worker.child);
    let watch = Builder::new().name("lariat-watch".into()).spawn(move || {
        let refusal = forward_reports(socket, &notify);
        let status = reap(&child);
        notify(Notice::Ended(refusal.unwrap_or_else(|| lost(status, log.finish()))));
    });
    watch.inspect_err(|_| drop(reap(&worker.child)))?;
    Ok(worker)
}

/// Passes reports on until the socket closes. Returns an error if the child is another version.
fn forward_reports(socket: UnixStream, notify: &impl Fn(Notice)) -> Option<Error> {
    let mut socket = BufReader::new(socket);
    let greeting: String = frames::read(&mut socket).ok()?;
    if greeting != GREETING {
        return Some(Error::unsupported(
            "the worker executable",
            format!("it is {greeting}, and this is {GREETING}"),
        ));
    }
    while let Ok(report) = frames::read(&mut socket) {
        notify(Notice::Report(report));
    }
    None
}

/// Ends the child if it has not ended, and collects it. An error means that the host collects
/// children itself, so this one is gone all the same.
fn reap(child: &Mutex<Child>) -> io::Result<ExitStatus> {
    let _ = child.lock().kill();
    // Polling keeps the lock free, so that `kill` cannot block the supervisor.
    loop {
        if let Some(status) = child.lock().try_wait()? {
            return Ok(status);
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}

fn lost(status: io::Result<ExitStatus>, log_tail: String) -> Error {
    match status {
        Ok(status) => Error::worker_lost(
            format!("its process ended with {status}"),
            status.signal(),
            log_tail,
        ),
        Err(_) => Error::worker_lost("its process ended", None, log_tail),
    }
}

impl Worker for ProcessWorker {
    fn send(&self, order: Order) {
        // If the child is gone, the watch thread is about to say so.
        let _ = self.orders.send(order);
    }

    fn kill(&self) -> bool {
        // A failure shows as a child that is not reaped in time.
        let _ = self.child.lock().kill();
        true
    }

    fn pid(&self) -> Option<u32> {
        Some(self.pid)
    }
}

impl Drop for ProcessWorker {
    fn drop(&mut self) {
        self.kill();
    }
}
