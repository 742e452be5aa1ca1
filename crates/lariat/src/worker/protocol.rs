//! What a supervisor and its worker say to each other.

use std::sync::Arc;
use std::time::Duration;

use lariat_core::{Error, Event, Job, ModelInfo, Output, Progress, RequestId, Result};
use serde::{Deserialize, Serialize};

/// From the supervisor.
#[derive(Debug, Serialize, Deserialize)]
pub enum Order {
    /// A job, with the id and the index of each of its choices that is wanted.
    Submit(Vec<(RequestId, usize)>, Arc<Job>),
    Cancel(RequestId),
    /// The reader has taken events of this much weight.
    Credit(RequestId, usize),
    /// Whether the request is to take no step for now.
    Pause(RequestId, bool),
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
    /// Native work on the request is about to begin.
    Started(RequestId),
    Event(RequestId, Event),
    /// The request's native work has stopped, and nothing more will be said of it.
    Done(RequestId, Result<Output>),
    Pong(Vitals),
    /// The model's files changed under the worker, which does nothing more until it is closed.
    Outdated(Error),
    /// A warning from a worker process. A worker thread logs to the host's subscriber directly.
    Warning(String),
}

/// Signs of life, gathered without the help of the thread that runs native code.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Vitals {
    /// Whether the worker is inside a backend call.
    pub busy: bool,
    /// Grows with every step, event and native heartbeat.
    pub heartbeats: u64,
    /// A child's CPU time, where that is a sign of progress. It is not in a thread, whose host's
    /// own work would hide a stall, nor with a backend that sends heartbeats.
    pub cpu_time: Duration,
    /// The requests that the backend's current call is working on.
    pub in_call: Vec<RequestId>,
    /// The requests of each preparation that is running.
    pub preparing: Vec<Vec<RequestId>>,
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
