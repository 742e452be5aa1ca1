//! The sizes of a context, which fitting layers to devices needs before there is one.

use lariat_core::CacheType;
use llama_cpp_sys_4 as sys;

/// The most tokens of one pass that get logits: one for each sequence, and drafts.
pub const MAX_OUTPUTS: usize = 64;

/// The sizes of a context.
#[derive(Debug, Clone, Copy)]
pub struct ContextSettings {
    /// KV cells, shared by all sequences.
    pub cells: usize,
    /// How many sequence ids there are.
    pub sequences: usize,
    /// The most tokens in one pass.
    pub batch: usize,
    /// CPU threads.
    pub threads: usize,
    /// Also keep each token's hidden state.
    pub hidden_states: bool,
    pub cache_type: CacheType,
}

impl ContextSettings {
    pub(super) fn params(&self) -> sys::llama_context_params {
        // SAFETY: it takes no arguments.
        let mut params = unsafe { sys::llama_context_default_params() };
        // llama.cpp shrinks the batch to the context, so a tiny context is allocated larger.
        params.n_ctx = self.cells.max(self.batch) as u32;
        params.n_batch = self.batch as u32;
        params.n_ubatch = self.batch as u32;
        params.n_seq_max = self.sequences as u32;
        params.embeddings = self.hidden_states;
        // With hidden states on, every token is an output.
        params.n_outputs_max = if self.hidden_states { self.batch } else { MAX_OUTPUTS } as u32;
        params.n_threads = self.threads as i32;
        params.n_threads_batch = self.threads as i32;
        params.kv_unified = true;
        // Sliding-window layers get a window for each sequence and a batch, not the whole context.
        params.swa_full = false;
        params.type_k = match self.cache_type {
            CacheType::Q8_0 => sys::GGML_TYPE_Q8_0,
            CacheType::Q4_0 => sys::GGML_TYPE_Q4_0,
            _ => sys::GGML_TYPE_F16,
        };
        params.type_v = params.type_k;
        params.no_perf = true;
        params
    }
}
