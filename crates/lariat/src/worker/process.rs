//! The parent's end of a worker process.

use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
use std::thread::Builder;
use std::time::Duration;

use lariat_core::{Error, LoadSpec, Result};
use parking_lot::Mutex;

use super::frames::{self, GREETING};
use super::log_tail::LogTail;
use super::{Notice, Order, Worker, child, not_started};
use crate::EngineConfig;
use crate::os::{self, Child, Ending, Spawned};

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
    let Spawned { child, orders: mut writer, reports, log } =
        os::spawn(executable, &spec.provider)?;
    let (orders, queued) = mpsc::channel::<Order>();
    let worker = ProcessWorker { orders, pid: child.id(), child: Arc::new(Mutex::new(child)) };
    let write_orders = move || -> io::Result<()> {
        frames::write(&mut writer, &GREETING)?;
        frames::write(&mut writer, &spec)?;
        queued.iter().try_for_each(|order| frames::write(&mut writer, &order))
    };
    let child = Arc::clone(&worker.child);
    let watch = LogTail::follow(log).and_then(|log| {
        Builder::new().name("lariat-orders".into()).spawn(write_orders)?;
        Builder::new().name("lariat-watch".into()).spawn(move || {
            let refusal = forward_reports(reports, &notify);
            let ending = reap(&child);
            notify(Notice::Ended(refusal.unwrap_or_else(|| lost(ending, log.finish()))));
        })
    });
    watch.inspect_err(|_| drop(reap(&worker.child)))?;
    Ok(worker)
}

/// Passes reports on until they end. Returns an error if the child is another version.
fn forward_reports(reports: impl Read, notify: &impl Fn(Notice)) -> Option<Error> {
    let mut reports = BufReader::new(reports);
    let greeting: String = frames::read(&mut reports).ok()?;
    if greeting != GREETING {
        return Some(Error::unsupported(
            "the worker executable",
            format!("it is {greeting}, and this is {GREETING}"),
        ));
    }
    while let Ok(report) = frames::read(&mut reports) {
        notify(Notice::Report(report));
    }
    None
}

/// Ends the child if it has not ended, and collects it. An error means that the host collects
/// children itself, so this one is gone all the same.
fn reap(child: &Mutex<Child>) -> io::Result<Ending> {
    let _ = child.lock().kill();
    // Polling keeps the lock free, so that `kill` cannot block the supervisor.
    loop {
        if let Some(ending) = child.lock().try_wait()? {
            return Ok(ending);
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}

fn lost(ending: io::Result<Ending>, log_tail: String) -> Error {
    match ending {
        Ok(Ending { reason, signal }) => Error::worker_lost(reason, signal, log_tail),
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
