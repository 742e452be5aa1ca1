//! The engine's end of its supervisor.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use std::time::Instant;

use lariat_core::{Job, RequestId};
use parking_lot::Mutex;

use super::{Command, Fetch, Lifecycle, Pending, Submission, Supervisor};
use crate::status::Status;
use crate::task::{Completer, Mailbox};
use crate::{EngineConfig, Storage};

/// Dropping it starts a close, and does not wait for it.
pub struct SupervisorHandle {
    pub storage: Storage,
    commands: mpsc::Sender<Command>,
    status: Arc<Mutex<Status>>,
    next_id: AtomicU64,
}

impl SupervisorHandle {
    pub fn spawn(config: EngineConfig, fetch: Fetch) -> Self {
        let (commands, received) = mpsc::channel();
        let status = Arc::<Mutex<Status>>::default();
        let storage = config.storage.clone();
        let supervisor = Supervisor {
            config,
            fetch,
            commands: commands.clone(),
            status: Arc::clone(&status),
            lifecycle: Lifecycle::Stopped,
            pending: Pending::default(),
            model: None,
            closing: None,
            workers_started: 0,
            crashes: 0,
            restart_at: Instant::now(),
        };
        let thread = std::thread::Builder::new().name("lariat-supervisor".into());
        if let Err(error) = thread.spawn(move || supervisor.run(&received)) {
            tracing::error!("the supervisor thread did not start: {error}");
        }
        Self { storage, commands, status, next_id: AtomicU64::new(0) }
    }

    /// Sends a request. Its mailbox, which holds the cancel flag, exists first.
    pub fn submit(&self, request: Submission) -> Arc<Mailbox> {
        let has_effect = !matches!(&request, Submission::Run(job) if !job.has_effect());
        let (id, completer) = self.new_task(has_effect);
        let mailbox = Arc::clone(&completer.mailbox);
        // If nobody is listening the completer is dropped, which ends the task.
        let _ = self.commands.send(Command::Submit(id, request, completer));
        mailbox
    }

    /// Sends a job once, for `count` replies.
    pub fn submit_choices(&self, job: Job, count: usize) -> Vec<Arc<Mailbox>> {
        let tasks: Vec<_> = (0..count).map(|_| self.new_task(job.has_effect())).collect();
        let mailboxes = tasks.iter().map(|(_, task)| Arc::clone(&task.mailbox)).collect();
        let _ = self.commands.send(Command::SubmitChoices(Arc::new(job), tasks));
        mailboxes
    }

    fn new_task(&self, has_effect: bool) -> (RequestId, Completer) {
        let id = RequestId(self.next_id.fetch_add(1, Ordering::Relaxed));
        let commands = self.commands.clone();
        let signal = move |signal| drop(commands.send(Command::Signal(id, signal)));
        (id, Completer::new(Mailbox::new(has_effect, signal)))
    }

    pub fn status(&self) -> Status {
        self.status.lock().clone()
    }
}

impl Drop for SupervisorHandle {
    fn drop(&mut self) {
        let _ = self.commands.send(Command::Release);
    }
}
