//! Turns a model's source into local files that a runtime can load.

use std::path::{Path, PathBuf};

use lariat_core::{Error, LoadSpec, ModelConfig, Monitor, Result, Runtime};
use lariat_hub::{Resolved, Store};

use crate::format::runtime_for;
use crate::{import, whisper};

/// Uses what is cached without asking the network.
pub fn fetch(model: &ModelConfig, monitor: Monitor) -> Result<LoadSpec> {
    fetch_from(&Store::from_env()?, model, false, monitor)
}

/// With `refresh`, looks for a newer revision of what is cached.
pub fn fetch_from(
    store: &Store,
    model: &ModelConfig,
    refresh: bool,
    monitor: Monitor,
) -> Result<LoadSpec> {
    let (mut runtime, mut name) = (None, None);
    let (weights, found_projector) = match store.resolve_checked(
        &model.source,
        refresh,
        monitor,
        &check_checkpoint,
    )? {
        Resolved::Checkpoint(checkpoint) if whisper::is_in(&checkpoint.dir) => {
            runtime = Some(Runtime::Whisper);
            (whisper::files(&checkpoint, model)?, None)
        }
        Resolved::Checkpoint(checkpoint) => {
            let (weights, projector) =
                import::run(store, &checkpoint, model.quantization, monitor)?;
            name = checkpoint
                .origin
                .rsplit(['/', '\\'])
                .find(|part| !part.is_empty())
                .map(str::to_owned);
            (vec![weights], projector)
        }
        Resolved::Files { .. } if model.quantization.is_some() => {
            let reason = "it applies to safetensors models; choose among a repo's GGUF files with hf://owner/repo:QUANT";
            return Err(Error::invalid("quantization", reason));
        }
        Resolved::Files { weights, projector } => (weights, projector),
    };
    let runtime_of = |file: &PathBuf| runtime.map_or_else(|| runtime_for(file), Ok);
    let mut runtimes = weights.iter().map(runtime_of).collect::<Result<Vec<_>>>()?;
    let projector = match &model.projector {
        Some(source) => Some(fetch_projector(store, source, refresh, monitor)?),
        None => found_projector,
    };
    Ok(LoadSpec {
        runtime: runtimes.pop().ok_or_else(|| Error::model("the source holds no model file"))?,
        weights: weights.into_iter().map(absolute).collect::<Result<_>>()?,
        projector: projector.map(absolute).transpose()?,
        name,
        threads: model.threads,
        context: model.context,
        cache_type: model.cache_type,
        cache_ram: model.cache_ram,
        parallel: model.parallel,
        image_tokens: model.image_tokens,
        rpc: model.rpc.clone(),
        device: model.device,
        adapters: Vec::new(),
    })
}

/// Refuses a checkpoint that this build cannot run, without reading its weights.
pub fn check_checkpoint(dir: &Path) -> Result<()> {
    if whisper::is_in(dir) { whisper::check(dir) } else { import::check(dir) }
}

fn fetch_projector(
    store: &Store,
    source: &str,
    refresh: bool,
    monitor: Monitor,
) -> Result<PathBuf> {
    let not_one_file = || Error::invalid("projector", "name one GGUF file");
    match store.resolve_checked(source, refresh, monitor, &|_| Err(not_one_file()))? {
        Resolved::Files { projector: Some(file), .. } => runtime_for(&file).and(Ok(file)),
        Resolved::Files { weights, .. } if weights.len() == 1 => {
            runtime_for(&weights[0]).and(Ok(weights[0].clone()))
        }
        _ => Err(not_one_file()),
    }
}

/// A restarted worker must find the file after the program has changed its folder.
pub fn absolute(path: PathBuf) -> Result<PathBuf> {
    let absolute = std::path::absolute(&path).ok().filter(|path| path.to_str().is_some());
    absolute
        .ok_or_else(|| Error::invalid("path", format!("{path:?} is empty or is not valid Unicode")))
}
