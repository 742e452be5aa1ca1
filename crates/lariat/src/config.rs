//! The settings of an engine, as opposed to those of its model.

use std::path::PathBuf;
use std::time::Duration;

use lariat_core::{seconds, setters};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Storage;

/// Where native code runs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Isolation {
    /// On a thread of this process. A native crash ends the program, and a native call that
    /// never returns leaves the engine at [`CleanupUnverified`](crate::Error::CleanupUnverified).
    #[default]
    Thread,
    /// In a child process, which is killed and replaced when it crashes or hangs. It needs
    /// [`init_worker`](crate::init_worker) at the top of `main`, or a
    /// [`worker_executable`](field@EngineConfig::worker_executable).
    Process,
}

/// How an [`Engine`](crate::Engine) runs its model.
///
/// ```
/// # pollster::block_on(async {
/// use lariat::{Engine, EngineConfig, Limits};
///
/// let engine = Engine::new(EngineConfig::new().limits(Limits::new().max_pending(16)));
/// assert!(engine.model().is_none());
/// engine.close().await?;
/// # Ok::<(), lariat::Error>(()) }).unwrap()
/// ```
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct EngineConfig {
    /// Where native code runs.
    pub isolation: Isolation,
    /// For process isolation: a `lariat` executable of this version to run as the worker.
    /// Default: a copy of this program.
    pub worker_executable: Option<PathBuf>,
    /// How long things may take, and how many may wait.
    pub limits: Limits,
    /// Where models are kept and fetched from.
    pub storage: Storage,
}

impl EngineConfig {
    /// Thread isolation, with the default limits.
    pub fn new() -> Self {
        Self::default()
    }

    setters! { isolation: Isolation, limits: Limits, storage: Storage }

    /// Chooses process isolation, with this `lariat` executable as the worker.
    #[must_use]
    pub fn worker_executable(mut self, path: impl Into<PathBuf>) -> Self {
        self.worker_executable = Some(path.into());
        self.isolation(Isolation::Process)
    }
}

/// The times and sizes that the supervisor enforces.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Limits {
    /// Requests that may be running or waiting. One more is `Busy`. Default 256.
    pub max_pending: usize,
    /// How long native code may take to load a model. Downloads do not count. Default 10 minutes.
    #[serde(with = "seconds")]
    #[schemars(with = "f64")]
    pub load_timeout: Duration,
    /// How long a worker may take to stop, before it is killed or given up. Default 10 s.
    #[serde(with = "seconds")]
    #[schemars(with = "f64")]
    pub close_timeout: Duration,
    /// How long a child may leave pings unanswered. Default 10 s.
    #[serde(with = "seconds")]
    #[schemars(with = "f64")]
    pub ping_timeout: Duration,
    /// How long a busy worker may show no progress, and how long preparing a request may take.
    /// Default 30 s.
    #[serde(with = "seconds")]
    #[schemars(with = "f64")]
    pub stall_timeout: Duration,
    /// How long a child may ignore a cancel. The last load's time is used if that is longer, so
    /// that killing never costs more than it saves. Default 1 s.
    #[serde(with = "seconds")]
    #[schemars(with = "f64")]
    pub cancel_grace: Duration,
    /// The wait before a restart after a crash. It doubles with each crash in a row, up to
    /// 64 times this. Default 100 ms.
    #[serde(with = "seconds")]
    #[schemars(with = "f64")]
    pub restart_backoff: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            max_pending: 256,
            load_timeout: Duration::from_secs(600),
            close_timeout: Duration::from_secs(10),
            ping_timeout: Duration::from_secs(10),
            stall_timeout: Duration::from_secs(30),
            cancel_grace: Duration::from_secs(1),
            restart_backoff: Duration::from_millis(100),
        }
    }
}

impl Limits {
    /// The defaults.
    pub fn new() -> Self {
        Self::default()
    }

    setters! {
        max_pending: usize,
        load_timeout: Duration,
        close_timeout: Duration,
        ping_timeout: Duration,
        stall_timeout: Duration,
        cancel_grace: Duration,
        restart_backoff: Duration,
    }
}
