//! Manages the models on this machine without loading them.
//!
//! The functions here take their folders from the environment. A [`Storage`] has the same as methods.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use lariat_core::{Feature, FileSummary, LoadSpec, ModelConfig, Result, Runtime};
use schemars::JsonSchema;
use serde::Serialize;

use crate::fetch::{check_checkpoint, fetch, fetch_from, likely_features};
use crate::{Engine, Storage, Task, providers};

/// A model in the cache.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, JsonSchema)]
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
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Description {
    /// The runtime that would load it.
    pub runtime: Runtime,
    /// The name of that, such as `llama.cpp`.
    pub backend: String,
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
    Storage::new().pull(model)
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
    Storage::new().list()
}

/// Deletes a source from the cache, and ends with the bytes freed. Your own files are never deleted.
pub fn remove(source: impl Into<String>) -> Task<u64> {
    Storage::new().remove(source)
}

/// Reads a model's headers, first fetching it if need be.
///
/// ```
/// let found = lariat::models::inspect("hf://HuggingFaceTB/SmolLM2-135M-Instruct").blocking().wait()?;
/// assert_eq!(found.metadata["general.architecture"], "llama");
/// # Ok::<(), lariat::Error>(())
/// ```
pub fn inspect(model: impl Into<ModelConfig>) -> Task<Description> {
    Storage::new().inspect(model)
}

impl Storage {
    /// [`pull`], into this storage.
    pub fn pull(&self, model: impl Into<ModelConfig>) -> Task<Vec<PathBuf>> {
        let (storage, model) = (self.clone(), model.into());
        Engine::spawn_blocking(move |monitor| {
            let spec = fetch_from(&storage.open()?, &model, true, monitor)?;
            Ok(spec.weights.into_iter().chain(spec.projector).collect())
        })
    }

    /// [`list`], of this storage.
    pub fn list(&self) -> Task<Vec<CachedModel>> {
        let storage = self.clone();
        Engine::spawn_blocking(move |monitor| {
            let check = |dir: &Path| monitor.cancel.check().and_then(|()| check_checkpoint(dir));
            let entries = storage.open()?.list_checked(&check)?;
            monitor.cancel.check()?;
            let models = entries.into_iter().map(|entry| CachedModel {
                source: entry.source,
                bytes: entry.bytes,
                complete: entry.complete,
                unsupported: entry.unsupported,
            });
            Ok(models.collect())
        })
    }

    /// [`remove`], from this storage.
    pub fn remove(&self, source: impl Into<String>) -> Task<u64> {
        let (storage, source) = (self.clone(), source.into());
        Engine::spawn_blocking(move |monitor| storage.open()?.remove(&source, monitor))
    }

    /// [`inspect`], with this storage.
    pub fn inspect(&self, model: impl Into<ModelConfig>) -> Task<Description> {
        let (storage, model) = (self.clone(), model.into());
        Engine::spawn_blocking(move |monitor| describe(fetch(&storage, &model, monitor)?))
    }

    /// The jobs that a model seems to be for, with no import and no load. Only a load can be sure.
    #[doc(hidden)]
    pub fn likely_features(&self, model: impl Into<ModelConfig>) -> Task<Vec<Feature>> {
        let (storage, model) = (self.clone(), model.into());
        Engine::spawn_blocking(move |monitor| likely_features(&storage.open()?, &model, monitor))
    }
}

fn describe(spec: LoadSpec) -> Result<Description> {
    let provider = providers::named(&spec.provider)?;
    let FileSummary { bytes, weights_by_type, metadata } = provider.describe(&spec.weights)?;
    Ok(Description {
        runtime: provider.runtime(),
        backend: spec.provider,
        files: spec.weights,
        projector: spec.projector,
        bytes,
        weights_by_type,
        metadata,
    })
}
