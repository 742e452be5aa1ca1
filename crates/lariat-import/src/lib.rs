//! Converts a safetensors checkpoint to GGUF, a few rows at a time.
//!
//! `architecture` reads `config.json` into a plan: the metadata, and every tensor that the model
//! must have. `tokenizer` adds the vocabulary. `weights` finds the tensors in the shards,
//! `tensor_type` picks a format for each, and `convert` streams them into the file that `gguf` lays out.

mod architecture;
mod convert;
mod damage;
mod folder;
mod gguf;
mod projector;
mod settings;
mod stored;
mod tensor_type;
mod tokenizer;
mod weights;

use std::path::Path;

use lariat_core::{CancelToken, Feature, Monitor, Quantization, Result};

use crate::architecture::Plan;
use crate::folder::Folder;
pub use crate::projector::{has_projector, import_projector};
use crate::weights::Weights;

/// Changes whenever the same checkpoint would give a different file. Part of the cache key.
pub const VERSION: u32 = 1;

/// Fails as [`import`] would on this folder's config and tokenizer files. Weights may be absent.
pub fn check(dir: &Path) -> Result<()> {
    plan(Folder::new(dir, &CancelToken::default())).and_then(|_| has_projector(dir)).map(drop)
}

/// Converts the checkpoint in `dir` and writes it to `out`, reporting the bytes read.
///
/// The caller owns `out`: it syncs and renames the file, or removes it after an error. The header
/// is written last, so an unfinished file is never mistaken for a model.
pub fn import(dir: &Path, out: &Path, quantization: Quantization, monitor: Monitor) -> Result<()> {
    let folder = Folder::new(dir, monitor.cancel);
    let mut plan = plan(folder)?;
    plan.metadata.set("general.file_type", tensor_type::file_type(quantization)?);
    let is_pair = has_projector(dir)?;
    let weights = Weights::index(folder)?.only(|name| !(is_pair && projector::is_vision(name)));
    let tensors = weights.locate(plan.tensors)?;
    convert::write(out, plan.metadata, &tensors, quantization, monitor)
}

/// How to store the checkpoint in `dir` when the caller names no quantization.
pub fn default_quantization(dir: &Path) -> Result<Quantization> {
    let encoder = architecture::encoder(Folder::new(dir, &CancelToken::default()))?;
    // An encoder reads many tokens at once, so Q8_0 makes it no faster, and its errors show.
    Ok(if encoder.is_some() { Quantization::F16 } else { Quantization::default() })
}

/// The jobs that the checkpoint in `dir` would be for, once imported.
pub fn likely_features(dir: &Path) -> Result<Vec<Feature>> {
    let cancel = CancelToken::default();
    let folder = Folder::new(dir, &cancel);
    if let Some((job, _)) = architecture::encoder(folder)? {
        return Ok(vec![job, Feature::Tokenize]);
    }
    let chat = tokenizer::has_chat_template(folder)?.then_some(Feature::Chat);
    let sight = has_projector(dir)?.then_some(Feature::ImageInput);
    Ok([Feature::Completion, Feature::Tokenize].into_iter().chain(chat).chain(sight).collect())
}

fn plan(folder: Folder) -> Result<Plan> {
    if let Some((_, plan)) = architecture::encoder(folder)? {
        return plan(folder);
    }
    let config = folder.settings("config.json")?;
    let generation = folder.settings_or_empty("generation_config.json")?;
    let mut plan = architecture::plan(&config, &generation)?;
    tokenizer::describe(folder, &config, &generation, plan.vocab_size, &mut plan.metadata)?;
    Ok(plan)
}
