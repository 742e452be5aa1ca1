//! Imports safetensors checkpoints, once each, where the build has llama.cpp.

use std::path::{Path, PathBuf};

use lariat_core::{Error, Feature, Monitor, Quantization, Result};
use lariat_hub::{Checkpoint, Store};

#[cfg(feature = "llama")]
pub fn check(folder: &Path) -> Result<()> {
    lariat_import::check(folder)
}

#[cfg(feature = "llama")]
pub fn likely_features(folder: &Path) -> Result<Vec<Feature>> {
    lariat_import::likely_features(folder)
}

/// The model, and its projector if it has one.
#[cfg(feature = "llama")]
pub fn run(
    store: &Store,
    checkpoint: &Checkpoint,
    wanted: Option<Quantization>,
    monitor: Monitor,
) -> Result<(PathBuf, Option<PathBuf>)> {
    let in_source =
        checkpoint.quantization.as_deref().map(str::parse::<Quantization>).transpose()?;
    if let Some((wanted, in_source)) = wanted.zip(in_source).filter(|(a, b)| a != b) {
        return Err(Error::invalid(
            "quantization",
            format!("it is {wanted}, but the source asks for {in_source}"),
        ));
    }
    let default = || lariat_import::default_quantization(&checkpoint.dir);
    let quantization = wanted.or(in_source).map_or_else(default, Ok)?;
    let recipe = format!("{quantization}-v{}", lariat_import::VERSION);
    let dir = &checkpoint.dir;
    // The model comes last, since the store takes it as the sign of a finished import.
    let projector = lariat_import::has_projector(dir)?.then(|| {
        store.imported_projector(checkpoint, &recipe, monitor, |out| {
            lariat_import::import_projector(dir, out, quantization, monitor)
        })
    });
    let projector = projector.transpose()?;
    let model = store.imported(checkpoint, &recipe, monitor, |out| {
        lariat_import::import(dir, out, quantization, monitor)
    })?;
    Ok((model, projector))
}

#[cfg(not(feature = "llama"))]
pub fn check(_: &Path) -> Result<()> {
    Err(Error::unsupported("a safetensors model", "this build leaves out the `llama` feature"))
}

#[cfg(not(feature = "llama"))]
pub fn run(
    _: &Store,
    checkpoint: &Checkpoint,
    _: Option<Quantization>,
    _: Monitor,
) -> Result<(PathBuf, Option<PathBuf>)> {
    check(&checkpoint.dir).map(|()| Default::default())
}

#[cfg(not(feature = "llama"))]
pub fn likely_features(folder: &Path) -> Result<Vec<Feature>> {
    check(folder).map(|()| Vec::new())
}
