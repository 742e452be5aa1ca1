//! What the supervisor publishes about an engine.

use std::sync::Arc;

use lariat_core::ModelInfo;
use schemars::JsonSchema;
use serde::Serialize;

/// The state of an engine's worker.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Health {
    /// There is no worker. If the engine has a model, the next request loads it again.
    #[default]
    Stopped,
    /// A model is being loaded.
    Loading,
    /// The model is loaded and the worker answers.
    Ready,
    /// The worker has missed a ping, and will be killed if that goes on.
    Unresponsive,
    /// The worker is being stopped.
    Stopping,
    /// The engine is closed, and cleanup was verified.
    Closed,
    /// Native code never let go. The engine is unusable for good.
    CleanupUnverified,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Status {
    pub health: Health,
    pub model: Option<Arc<ModelInfo>>,
    pub worker_pid: Option<u32>,
}
