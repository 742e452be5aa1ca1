//! The supervisor: one thread for each engine, which owns its worker and ends its tasks.
//!
//! All state changes happen on that thread, one command at a time, and it never waits on a
//! worker. `docs/architecture.md` lists the rules that it keeps.

mod deadlines;
mod handle;
mod lifecycle;
mod pending;
mod reports;
mod requests;
mod watchdog;

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

pub use handle::SupervisorHandle;
use lariat_core::{Job, LoadSpec, ModelConfig, ModelInfo, Monitor, RequestId, Result};
use lifecycle::Lifecycle;
use parking_lot::Mutex;
use pending::Pending;

use crate::status::Status;
use crate::task::{Completer, Signal};
use crate::worker::Notice;
use crate::{EngineConfig, Storage};

/// Finds or downloads a model's files. Tests replace it.
pub type Fetch = fn(&Storage, &ModelConfig, Monitor) -> Result<LoadSpec>;

/// What a task asks for.
pub enum Submission {
    Run(Arc<Job>),
    SetModel(ModelConfig),
    /// Blocking work that needs no model, such as a download.
    BlockingJob(BlockingJob),
    Close,
}

/// Runs on a thread of its own. A `set_model` is one that finds files to load.
pub type BlockingJob = Box<dyn FnOnce(Monitor) -> Result<Option<LoadSpec>> + Send>;

enum Command {
    Submit(RequestId, Submission, Completer),
    /// A job, with a task for each of its choices.
    SubmitChoices(Arc<Job>, Vec<(RequestId, Completer)>),
    Signal(RequestId, Signal),
    BlockingJobEnded(RequestId, Result<Option<LoadSpec>>),
    /// From the worker with this serial number.
    Notice(u64, Notice),
    /// The last handle is gone.
    Release,
}

/// The model that the engine has, whether or not a worker holds it right now.
struct Model {
    spec: LoadSpec,
    info: Arc<ModelInfo>,
    load_time: Duration,
}

struct Closing {
    deadline: Instant,
    waiters: Vec<Completer>,
}

struct Supervisor {
    config: EngineConfig,
    fetch: Fetch,
    commands: mpsc::Sender<Command>,
    status: Arc<Mutex<Status>>,
    lifecycle: Lifecycle,
    pending: Pending,
    model: Option<Model>,
    closing: Option<Closing>,
    workers_started: u64,
    /// Crashes since a request last succeeded, and when the back-off from the latest ends.
    crashes: u32,
    restart_at: Instant,
}

impl Supervisor {
    fn run(mut self, commands: &mpsc::Receiver<Command>) {
        let mut released = false;
        let mut alarm: Option<Instant> = None;
        while !(released && self.lifecycle.is_final()) {
            let first = match alarm {
                Some(at) => {
                    commands.recv_timeout(at.saturating_duration_since(Instant::now())).ok()
                }
                None => commands.recv().ok(),
            };
            // Waiting commands are handled before deadlines are checked. The cap keeps a flood
            // of commands from holding timers off.
            for command in first.into_iter().chain(commands.try_iter().take(1024)) {
                match command {
                    Command::Submit(id, request, completer) => self.accept(id, request, completer),
                    Command::SubmitChoices(job, tasks) => self.accept_choices(&job, tasks),
                    Command::Signal(id, signal) => self.handle_signal(id, signal),
                    Command::BlockingJobEnded(id, found) => self.blocking_job_ended(id, found),
                    Command::Notice(serial, notice) => self.handle_notice(serial, notice),
                    Command::Release => {
                        released = true;
                        self.begin_close();
                    }
                }
            }
            self.enforce_deadlines();
            self.advance();
            alarm = self.next_alarm();

            // The status goes first, so that whoever a task wakes sees the state that ended it.
            *self.status.lock() = Status {
                health: self.lifecycle.health(),
                model: self.model.as_ref().map(|model| Arc::clone(&model.info)),
                worker_pid: self.lifecycle.worker().and_then(|worker| worker.link.pid()),
            };
            self.pending.deliver();
        }
    }
}

/// `from + wait`, where a wait too long to add means never.
fn after(from: Instant, wait: Duration) -> Instant {
    from + wait.min(Duration::from_secs(u32::MAX.into()))
}
