//! The settings of a new engine.

use std::path::PathBuf;

use lariat::{EngineConfig, Limits, Result, Storage};
use lariat_core::json::Fields;
use schemars::JsonSchema;

use crate::call::LIMITS;

/// How an engine runs its model.
#[derive(JsonSchema)]
#[schemars(rename = "EngineConfig", deny_unknown_fields)]
pub struct Config {
    /// How long things may take, and how many may wait.
    limits: Option<Limits>,
    /// Where models are kept and fetched from.
    storage: Option<Storage>,
    /// A `lariat` executable of this version, in which native code then runs. Default: a thread.
    worker_executable: Option<PathBuf>,
}

/// Reads the JSON object that configures an engine.
pub fn engine_config(json: &str) -> Result<EngineConfig> {
    let mut fields: Fields = Fields::parse("config", json.as_bytes(), LIMITS)?;
    let Config { limits, storage, worker_executable } = Config {
        limits: fields.take("limits")?,
        storage: fields.take("storage")?,
        worker_executable: fields.take("worker_executable")?,
    };
    fields.finish()?;
    let config =
        EngineConfig::new().limits(limits.unwrap_or_default()).storage(storage.unwrap_or_default());
    Ok(worker_executable.into_iter().fold(config, EngineConfig::worker_executable))
}
