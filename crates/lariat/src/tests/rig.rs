//! An engine on the scripted backend, and ways to wait that fail instead of hanging.

use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, test_kill_process};
use tempfile::TempDir;

use super::scripted;
use crate::{
    Engine, EngineConfig, ErrorKind, Event, Isolation, Limits, ModelConfig, Reply, Task,
    TextOptions,
};

pub const BOTH: [Isolation; 2] = [Isolation::Thread, Isolation::Process];
/// For a limit that a test means to hit.
pub const SHORT: Duration = Duration::from_millis(200);
/// For a limit that a test must not hit.
pub const NEVER: Duration = Duration::from_secs(3600);
/// What counts as a hang.
const HANG: Duration = Duration::from_secs(20);

/// Limits that only act when a test shortens them.
pub fn patient() -> Limits {
    Limits::new()
        .close_timeout(NEVER)
        .ping_timeout(NEVER)
        .stall_timeout(NEVER)
        .cancel_grace(NEVER)
        .restart_backoff(Duration::ZERO)
}

pub struct Rig {
    pub engine: Engine,
    pub folder: TempDir,
}

impl Rig {
    pub fn empty(isolation: Isolation, limits: Limits) -> Self {
        Self::with_config(EngineConfig::new().isolation(isolation).limits(limits))
    }

    pub fn with_config(config: EngineConfig) -> Self {
        let engine = Engine::with_fetch(config, scripted::fetch);
        Self { engine, folder: TempDir::new().unwrap() }
    }

    pub fn loaded(isolation: Isolation, limits: Limits) -> Self {
        Self::empty(isolation, limits).holding("good", 4)
    }

    pub fn holding(self, name: &str, parallel: usize) -> Self {
        end(self.engine.set_model(self.model(name).parallel(parallel))).unwrap();
        self
    }

    pub fn model(&self, name: &str) -> ModelConfig {
        self.folder.path().join(name).into()
    }

    pub fn set_model(&self, name: &str) -> Task<()> {
        self.engine.set_model(self.model(name))
    }

    pub fn run(&self, script: &str) -> Task<Reply> {
        self.engine.complete(script, &TextOptions::new())
    }

    /// A request that the backend has begun.
    pub fn running(&self, script: &str) -> Task<Reply> {
        let mut task = self.run(script);
        while !matches!(next(&mut task).expect("the request ended at once"), Event::Text(_)) {}
        task
    }

    pub fn assert_serves(&self, model: &str) {
        assert_eq!(end(self.run("3")).unwrap().text, model);
    }

    /// Lets stuck native calls return.
    pub fn release(&self) {
        std::fs::write(self.folder.path().join("release"), "").unwrap();
    }

    pub fn journal(&self, prefix: &str) -> Vec<String> {
        journal(&self.folder, prefix)
    }

    pub fn signal_worker(&self, signal: Signal) -> u32 {
        let pid = self.engine.worker_pid().unwrap();
        kill_process(Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
        pid
    }
}

pub fn journal(folder: &TempDir, prefix: &str) -> Vec<String> {
    let journal = std::fs::read_to_string(folder.path().join("journal")).unwrap_or_default();
    journal.lines().filter(|line| line.starts_with(prefix)).map(str::to_owned).collect()
}

/// True only once the process was reaped: a zombie still takes signals.
pub fn is_gone(pid: u32) -> bool {
    test_kill_process(Pid::from_raw(pid as i32).unwrap()).is_err()
}

#[track_caller]
pub fn end<T>(task: Task<T>) -> crate::Result<T> {
    within(HANG, task.into_future()).expect("the task hangs")
}

#[track_caller]
pub fn failure<T>(task: Task<T>) -> ErrorKind {
    end(task).err().expect("the task succeeded").kind()
}

#[track_caller]
pub fn next<T>(task: &mut Task<T>) -> Option<Event> {
    within(HANG, task.next()).expect("the stream hangs")
}

#[track_caller]
pub fn eventually(holds: impl Fn() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < HANG, "the condition never came to hold");
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// The future's output, if it is woken with one in time.
pub fn within<F: Future>(time: Duration, future: F) -> Option<F::Output> {
    let (parker, unparker) = parking::pair();
    let waker = Waker::from(unparker);
    let (mut future, deadline) = (pin!(future), Instant::now() + time);
    while Instant::now() < deadline {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return Some(output);
        }
        parker.park_deadline(deadline);
    }
    None
}
