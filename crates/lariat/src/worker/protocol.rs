//! What a supervisor and its worker say to each other.

use std::sync::Arc;
use std::time::Duration;

use lariat_core::{Error, Event, Job, ModelInfo, Output, Progress, RequestId, Result};
use serde::{Deserialize, Serialize};

/// From the supervisor.
#[derive(Debug, Serialize, Deserialize)]
pub enum Order {
    Submit(RequestId, Arc<Job>),
    Cancel(RequestId),
    /// The reader has taken events of this much weight.
    Credit(RequestId, usize),
    Ping,
    /// Cancel everything, a load included, free the model and end.
    Close,
}

/// From the worker.
#[derive(Debug, Serialize, Deserialize)]
pub enum Report {
    Loading(Progress),
    /// After a failure the worker ends by itself.
    Loaded(Result<ModelInfo>),
    /// Native work on the request is about to begin, so it can no longer be sent again.
    Started(RequestId),
    Event(RequestId, Event),
    /// The request's native work has stopped, and nothing more will be said of it.
    Done(RequestId, Result<Output>),
    Pong(Vitals),
    /// A warning from a worker process. A worker thread logs to the host's subscriber directly.
    Warning(String),
}

/// Signs of life, gathered without the help of the thread that runs native code.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Vitals {
    /// Whether the worker is inside a backend call.
    pub busy: bool,
    /// Grows with every step, event and native heartbeat.
    pub heartbeats: u64,
    /// A child's CPU time. A thread reports none, since the host's own work would hide a stall.
    pub cpu_time: Duration,
}

/// What the supervisor hears about a worker.
#[derive(Debug)]
pub enum Notice {
    Report(Report),
    /// The thread freed its backend, or the process was reaped. The error is for any request
    /// that was left.
    Ended(Error),
    /// The thread ended without freeing its backend.
    Leaked(String),
}
