//! What a model will take of the host's memory, worked out before it is loaded.

use std::sync::Arc;

use lariat_core::{Device, LoadSpec, Result};

use crate::ffi::{self, Context, ContextSettings, Model, Vocab};
use crate::load::{DEFAULT_SPEECH_CONTEXT, context_settings, generates_text};
use crate::speech::family_of;
use crate::tokenizer::Tokenizer;
use crate::{Header, sizing};

/// A layout keeps some bytes for each cell, so a larger context is extrapolated from this one.
const MOST_CELLS_LAID_OUT: usize = 32_768;

pub fn memory_needed(spec: &LoadSpec, free: u64) -> Result<u64> {
    crate::cpu::check()?;
    // Layers are fitted to other devices as they are loaded, and what is left is not known yet.
    if !spec.settings.rpc.is_empty()
        || spec.settings.device != Device::Cpu && !ffi::gpus().is_empty()
    {
        return Ok(0);
    }
    let header = Header::read_shards(&spec.weights)?;
    let projector = spec.projector.iter().filter_map(|path| path.metadata().ok());
    let files = header.bytes + projector.map(|about| about.len()).sum::<u64>();
    let settings = context_settings(spec);
    // Laying a model out reads its vocabulary, which would slow every load.
    match upper_bound(&header, files, settings) {
        Some(bound) if bound <= free => Ok(bound),
        // The load itself says why a model cannot be laid out.
        _ => Ok(files.saturating_add(context_bytes(spec, &header, settings).unwrap_or(0))),
    }
}

/// As if every weight were copied, and every layer kept a key and a value twice the model's width.
fn upper_bound(header: &Header, files: u64, settings: ContextSettings) -> Option<u64> {
    const BUFFERS: u64 = 1 << 30;
    const STATE_CELLS: usize = 512;
    let size = |key| header.architecture_key(key)?.as_u64();
    let cell = size("block_count")?.checked_mul(size("embedding_length")?)?.checked_mul(8)?;
    let cells = settings.cells + STATE_CELLS * settings.sequences;
    cell.checked_mul(cells as u64)?.checked_add(files.checked_mul(2)?)?.checked_add(BUFFERS)
}

/// The cache and the buffers. An encoder's are sized by each pass, and are left out.
fn context_bytes(spec: &LoadSpec, header: &Header, settings: ContextSettings) -> Option<u64> {
    let model = Arc::new(Model::lay_out(&spec.weights).ok()?);
    let tokenizer = Tokenizer::new(Vocab::of(&model)?, header).ok()?;
    let (default_cells, sequences) = match family_of(header, &tokenizer) {
        Some(_) => (DEFAULT_SPEECH_CONTEXT, 1),
        None if generates_text(header, &model) => (sizing::LEAST_CONTEXT, settings.sequences),
        None => return None,
    };
    let bytes = |cells| {
        let settings = ContextSettings { cells, sequences, threads: 1, ..settings };
        Context::new(&model, settings).ok().map(|context| context.bytes() as u64)
    };
    match spec.settings.context.unwrap_or(default_cells.min(model.trained_context())) {
        cells @ ..=MOST_CELLS_LAID_OUT => bytes(cells),
        cells => {
            let step = MOST_CELLS_LAID_OUT / 2;
            let (half, most) = (bytes(step)?, bytes(MOST_CELLS_LAID_OUT)?);
            Some(half + most.saturating_sub(half) * (cells - step) as u64 / step as u64)
        }
    }
}
