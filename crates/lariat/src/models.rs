//! Manages the models on this machine without loading them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use lariat_core::{Error, LoadSpec, ModelConfig, Result, Runtime};
use lariat_hub::Store;
use serde::Serialize;

use crate::fetch::{check_checkpoint, fetch, fetch_from};
use crate::{Engine, Task};

/// A model in the cache.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct CachedModel {
    /// The source that loads it, and that [`remove`] takes.
    pub source: String,
    /// Its size on disk.
    pub bytes: u64,
    /// False for a download or an import that was broken off.
    pub complete: bool,
    /// Why Lariat cannot run it, for a safetensors repository that import refuses.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unsupported: Option<String>,
}

/// What a model's files say about it.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Description {
    /// The runtime that would load it.
    pub runtime: Runtime,
    /// Its file, or every shard.
    pub files: Vec<PathBuf>,
    /// Its projector.
    pub projector: Option<PathBuf>,
    /// The size of `files`.
    pub bytes: u64,
    /// How many weights there are of each tensor type.
    pub weights_by_type: BTreeMap<String, u64>,
    /// Every key of the header. An array is summarised as `{"items": length}`.
    pub metadata: BTreeMap<String, serde_json::Value>,
}

/// Downloads and imports a model, or updates it to its newest revision. Ends with its files.
///
/// ```no_run
/// let files = lariat::models::pull("hf://HuggingFaceTB/SmolLM2-135M-Instruct").blocking().wait()?;
/// # Ok::<(), lariat::Error>(())
/// ```
pub fn pull(model: impl Into<ModelConfig>) -> Task<Vec<PathBuf>> {
    let model = model.into();
    Engine::chore(move |monitor| {
        let spec = fetch_from(&Store::from_env()?, &model, true, monitor)?;
        Ok(spec.weights.into_iter().chain(spec.projector).collect())
    })
}

/// The models in the cache, partial and unsupported ones included.
///
/// ```
/// for model in lariat::models::list().blocking().wait()? {
///     println!("{}: {} bytes", model.source, model.bytes);
/// }
/// # Ok::<(), lariat::Error>(())
/// ```
pub fn list() -> Task<Vec<CachedModel>> {
    Engine::chore(|monitor| {
        let check = |dir: &Path| monitor.cancel.check().and_then(|()| check_checkpoint(dir));
        let entries = Store::from_env()?.list_checked(&check)?;
        monitor.cancel.check()?;
        Ok(entries
            .into_iter()
            .map(|entry| CachedModel {
                source: entry.source,
                bytes: entry.bytes,
                complete: entry.complete,
                unsupported: entry.unsupported,
            })
            .collect())
    })
}

/// Deletes a source from the cache, and ends with the bytes freed. Your own files are never deleted.
pub fn remove(source: impl Into<String>) -> Task<u64> {
    let source = source.into();
    Engine::chore(move |monitor| Store::from_env()?.remove(&source, monitor))
}

/// Reads a model's headers, first fetching it if need be.
///
/// ```
/// let found = lariat::models::inspect("hf://HuggingFaceTB/SmolLM2-135M-Instruct").blocking().wait()?;
/// assert_eq!(found.metadata["general.architecture"], "llama");
/// # Ok::<(), lariat::Error>(())
/// ```
pub fn inspect(model: impl Into<ModelConfig>) -> Task<Description> {
    let model = model.into();
    Engine::chore(move |monitor| describe(fetch(&model, monitor)?))
}

fn describe(spec: LoadSpec) -> Result<Description> {
    match spec.runtime {
        #[cfg(feature = "llama")]
        Runtime::LlamaCpp => {
            let whole = lariat_llama::Header::read_shards(&spec.weights)?;
            Ok(Description {
                runtime: spec.runtime,
                files: spec.weights,
                projector: spec.projector,
                bytes: whole.bytes,
                weights_by_type: whole.weights_by_type,
                metadata: whole.metadata,
            })
        }
        #[cfg(feature = "litert")]
        Runtime::LiteRtLm => crate::runtimes::describe_litert(spec),
        #[cfg(feature = "whisper")]
        Runtime::Whisper => {
            let lariat_whisper::Header { bytes, weights_by_type, metadata } =
                lariat_whisper::Header::read(&spec.weights)?;
            let (runtime, files) = (spec.runtime, spec.weights);
            Ok(Description { runtime, files, projector: None, bytes, weights_by_type, metadata })
        }
        runtime => Err(Error::unsupported(
            format!("inspecting a {runtime:?} model"),
            "this build cannot read one",
        )),
    }
}
