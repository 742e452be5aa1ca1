//! Turns a model's source into local files that a runtime can load.

use std::path::{Path, PathBuf};

use lariat_core::{Error, Feature, LoadSpec, ModelConfig, Monitor, Provider, Result};
use lariat_hub::{Checkpoint, Resolved, Store};

use crate::paths::absolute;
use crate::sniff::{provider_of_file, provider_of_folder};
use crate::{Storage, import, providers};

/// Uses what is cached without asking the network.
pub fn fetch(storage: &Storage, model: &ModelConfig, monitor: Monitor) -> Result<LoadSpec> {
    // A pull may fill a cache for another machine, so only a load minds this one's CPU.
    fetch_from(&storage.open()?.checking_files(check_cpu_for), model, false, monitor)
}

/// With `refresh`, looks for a newer revision of what is cached.
pub fn fetch_from(
    store: &Store,
    model: &ModelConfig,
    refresh: bool,
    monitor: Monitor,
) -> Result<LoadSpec> {
    let mut name = None;
    let resolved = store.resolve_checked(&model.source, refresh, monitor, &check_checkpoint)?;
    let (provider, weights, found_projector) = match resolved {
        Resolved::Checkpoint(checkpoint) => match provider_of_folder(&checkpoint.dir)? {
            Some(provider) => (provider, unimported_files(provider, &checkpoint, model)?, None),
            None => {
                let (weights, projector) =
                    import::run(store, &checkpoint, model.quantization, monitor)?;
                let mut parts = checkpoint.origin.rsplit(['/', '\\']);
                name = parts.find(|part| !part.is_empty()).map(str::to_owned);
                (provider_of_file(&weights)?, vec![weights], projector)
            }
        },
        Resolved::Files { .. } if model.quantization.is_some() => {
            let reason = "it applies to safetensors models; choose among a repo's GGUF files with hf://owner/repo:QUANT";
            return Err(Error::invalid("quantization", reason));
        }
        Resolved::Files { weights, projector } => {
            // Every shard is looked at, since any one may be an unfinished download.
            let provider =
                weights.iter().try_fold(None, |_, file| provider_of_file(file).map(Some))?;
            let provider =
                provider.ok_or_else(|| Error::model("the source holds no model file"))?;
            (provider, weights, projector)
        }
    };
    let projector = match &model.projector {
        Some(source) => Some(fetch_projector(store, source, refresh, monitor)?),
        None => found_projector,
    };
    #[cfg(target_os = "emscripten")]
    lariat_hub::check_address_space(
        weights
            .iter()
            .chain(&projector)
            .filter_map(|file| file.metadata().ok())
            .map(|it| it.len())
            .sum(),
    )?;
    // The worker needs none of these, and a source can hold a secret.
    let mut settings = model.clone();
    (settings.source, settings.projector, settings.quantization) = Default::default();
    Ok(LoadSpec {
        provider: provider.name().into(),
        name,
        weights: weights.into_iter().map(absolute).collect::<Result<_>>()?,
        projector: projector.map(absolute).transpose()?,
        settings,
        home: absolute(store.home().into())?,
        ..LoadSpec::default()
    })
}

/// An import can take minutes, so a checkpoint is judged by its settings.
pub fn likely_features(
    store: &Store,
    model: &ModelConfig,
    monitor: Monitor,
) -> Result<Vec<Feature>> {
    let resolved = store.resolve_checked(&model.source, false, monitor, &check_checkpoint)?;
    if let Resolved::Checkpoint(checkpoint) = resolved
        && provider_of_folder(&checkpoint.dir)?.is_none()
    {
        return import::likely_features(&checkpoint.dir);
    }
    let spec = fetch_from(store, model, false, monitor)?;
    providers::named(&spec.provider)?.likely_features(&spec)
}

/// Refuses a checkpoint that this build cannot run, without reading its weights.
pub fn check_checkpoint(dir: &Path) -> Result<()> {
    provider_of_folder(dir)?
        .map_or_else(|| import::check(dir), |provider| provider.check_folder(dir))
}

/// Refuses weights for llama.cpp on a CPU that it cannot run on. A checkpoint's `config.json` tells
/// whether it is for llama.cpp, so that much is downloaded first.
fn check_cpu_for(file: &Path) -> Result<()> {
    let is = |kind| file.extension().is_some_and(|it| it.eq_ignore_ascii_case(kind));
    let folder = file.parent().filter(|it| is("safetensors") && it.join("config.json").exists());
    let is_imported = folder.map(provider_of_folder).transpose()?.is_some_and(|it| it.is_none());
    if is("gguf") || is_imported {
        #[cfg(feature = "llama")]
        lariat_llama::check_cpu()?;
    }
    Ok(())
}

fn unimported_files(
    provider: &dyn Provider,
    checkpoint: &Checkpoint,
    model: &ModelConfig,
) -> Result<Vec<PathBuf>> {
    if model.quantization.is_some() || checkpoint.quantization.is_some() {
        let reason = format!("{} runs as it is, with no import", provider.name());
        return Err(Error::invalid("quantization", reason));
    }
    provider.check_folder(&checkpoint.dir).and_then(|()| provider.weight_files(&checkpoint.dir))
}

fn fetch_projector(
    store: &Store,
    source: &str,
    refresh: bool,
    monitor: Monitor,
) -> Result<PathBuf> {
    let not_one_file = || Error::invalid("projector", "name one GGUF file");
    match store.resolve_checked(source, refresh, monitor, &|_| Err(not_one_file()))? {
        Resolved::Files { projector: Some(file), .. } => provider_of_file(&file).and(Ok(file)),
        Resolved::Files { weights, .. } if weights.len() == 1 => {
            provider_of_file(&weights[0]).and(Ok(weights[0].clone()))
        }
        _ => Err(not_one_file()),
    }
}
