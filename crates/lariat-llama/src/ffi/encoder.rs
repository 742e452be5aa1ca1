//! A context that reads whole sequences and keeps nothing of them.

use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::Arc;

use lariat_core::{Error, Result};
use llama_cpp_sys_4 as sys;

use super::kernels::Rewriter;
use super::thread_pool::ThreadPool;
use super::{Model, Token, caught, log};

/// How the states of a sequence's tokens become its result.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pooling {
    /// They do not: the result is every token's row, one after another.
    None,
    Mean,
    First,
    Last,
    /// Through the model's classifier.
    Rank,
}

/// The sizes of an [`Encoder`].
#[derive(Debug, Clone, Copy)]
pub struct EncoderSettings {
    /// The most tokens in one sequence.
    pub longest: usize,
    /// The most tokens in a pass of several sequences.
    pub pack: usize,
    pub threads: usize,
    pub pooling: Pooling,
    /// Whether a token sees only those before it.
    pub causal: bool,
}

/// Owns a `llama_context` with embeddings on.
pub struct Encoder {
    raw: NonNull<sys::llama_context>,
    settings: EncoderSettings,
    /// The floats in a pooled result, or in one token's row.
    width: usize,
    pool: ThreadPool,
    rewriter: Option<Rewriter>,
    model: Arc<Model>,
}

type ShouldAbort<'a> = &'a (dyn Fn() -> bool + Sync);

impl Encoder {
    /// The most sequences in one pass.
    pub const SEQUENCES: usize = 64;

    /// Allocates the buffers.
    pub fn new(model: &Arc<Model>, settings: EncoderSettings) -> Result<Self> {
        let EncoderSettings { longest, pack, threads, pooling, causal } = settings;
        let trained = model.trained_context();
        if longest > trained {
            // A position beyond a learned table would abort.
            let reason = format!("{longest} is above the {trained} tokens that this model reads");
            return Err(Error::invalid("context", reason));
        }
        // llama.cpp reserves its buffers for sequences of equal length.
        let rounded = |tokens: usize| tokens.next_multiple_of(Self::SEQUENCES) as u32;
        let reads_in_parts = causal && matches!(pooling, Pooling::Last | Pooling::Rank);
        let pool = ThreadPool::new(threads)?;
        // SAFETY: it takes no arguments.
        let mut params = unsafe { sys::llama_context_default_params() };
        params.n_ctx = rounded(longest.max(pack));
        params.n_batch = params.n_ctx;
        params.n_ubatch = if reads_in_parts { rounded(pack.max(512)) } else { params.n_ctx };
        params.n_seq_max = Self::SEQUENCES as u32;
        params.n_threads = threads as i32;
        params.n_threads_batch = threads as i32;
        params.embeddings = true;
        params.kv_unified = true;
        params.no_perf = true;
        params.pooling_type = match pooling {
            Pooling::None => sys::LLAMA_POOLING_TYPE_NONE,
            Pooling::Mean => sys::LLAMA_POOLING_TYPE_MEAN,
            Pooling::First => sys::LLAMA_POOLING_TYPE_CLS,
            Pooling::Last => sys::LLAMA_POOLING_TYPE_LAST,
            Pooling::Rank => sys::LLAMA_POOLING_TYPE_RANK,
        };

        // SAFETY: the model is live, and the call catches its own exceptions.
        let (raw, cause) =
            log::explained(|| unsafe { sys::llama_init_from_model(model.raw(), params) });
        let raw = NonNull::new(raw).ok_or_else(|| {
            Error::model(format!("there is no room for texts of {longest} tokens: {cause}"))
        })?;
        // SAFETY: all three are live, and `Drop` frees the context before the pool.
        let width = unsafe {
            sys::llama_attach_threadpool(raw.as_ptr(), pool.raw(), pool.raw());
            match pooling {
                Pooling::Rank => sys::llama_model_n_cls_out(model.raw()) as usize,
                _ => sys::llama_model_n_embd_out(model.raw()) as usize,
            }
        };
        Ok(Self {
            raw,
            settings,
            width,
            pool,
            rewriter: model.rewriter(threads),
            model: Arc::clone(model),
        })
    }

    /// The sizes that it was made with.
    pub fn settings(&self) -> EncoderSettings {
        self.settings
    }

    /// The floats in a pooled result, or in one token's row.
    pub fn width(&self) -> usize {
        self.width
    }

    /// Runs one pass, in which no sequence sees another, and gives each one's result. On the CPU,
    /// `should_abort` is asked after every graph node, and ends the pass as `Cancelled`.
    pub fn encode(
        &mut self,
        sequences: &[&[Token]],
        should_abort: ShouldAbort,
    ) -> Result<Vec<Vec<f32>>> {
        let EncoderSettings { longest, pack, .. } = self.settings;
        let mut tokens = sequences.concat();
        if sequences.len() > Self::SEQUENCES
            || tokens.len() > longest.max(pack)
            || sequences.iter().any(|sequence| !(1..=longest).contains(&sequence.len()))
        {
            return Err(Error::inference("the texts do not fit one pass"));
        }
        let (mut owners, mut positions): (Vec<_>, Vec<_>) = (0..)
            .zip(sequences)
            .flat_map(|(owner, sequence)| (0..sequence.len() as i32).map(move |at| (owner, at)))
            .unzip();
        let mut owners: Vec<_> = owners.iter_mut().map(std::ptr::from_mut).collect();
        let (mut owner_counts, mut outputs) = (vec![1; tokens.len()], vec![1; tokens.len()]);
        let batch = sys::llama_batch {
            n_tokens: tokens.len() as i32,
            token: tokens.as_mut_ptr(),
            embd: std::ptr::null_mut(),
            pos: positions.as_mut_ptr(),
            n_seq_id: owner_counts.as_mut_ptr(),
            seq_id: owners.as_mut_ptr(),
            logits: outputs.as_mut_ptr(),
        };

        self.model.check_gpu()?;
        let context = self.raw.as_ptr();
        // SAFETY: the batch's arrays outlive the call and their sizes were checked; llama.cpp
        // checks its ids. A model without a cache has a null memory, which clearing accepts. The
        // callback is removed before `should_abort` goes out of scope.
        let (status, cause) = log::explained(|| unsafe {
            sys::llama_memory_clear(sys::llama_get_memory(context), false);
            let data = (&raw const should_abort).cast_mut().cast();
            sys::llama_set_abort_callback(context, Some(poll), data);
            let decode = || caught::llama_decode(context, batch);
            let status = Rewriter::during(self.rewriter.as_mut(), should_abort, decode);
            self.model.synchronize(context);
            sys::llama_set_abort_callback(context, None, std::ptr::null_mut());
            status
        });
        self.model.check_gpu()?;
        match status {
            0 => self.results(sequences),
            2 => Err(Error::Cancelled),
            _ => Err(Error::inference(cause)),
        }
    }

    /// Only for the sequences of a pass that has just run to its end.
    fn results(&self, sequences: &[&[Token]]) -> Result<Vec<Vec<f32>>> {
        let context = self.raw.as_ptr();
        let mut start = 0;
        let result = |(id, sequence): (i32, &&[Token])| {
            // SAFETY: every token was an output, so the rows lie one after another in the batch's
            // order. A pooled result has `width` floats, or is null.
            unsafe {
                let (values, rows) = match self.settings.pooling {
                    Pooling::None => {
                        (sys::llama_get_embeddings_ith(context, start), sequence.len())
                    }
                    _ => (sys::llama_get_embeddings_seq(context, id), 1),
                };
                start += sequence.len() as i32;
                let values = NonNull::new(values)?.as_ptr();
                Some(std::slice::from_raw_parts(values, rows * self.width).to_vec())
            }
        };
        let results: Option<_> = (0..).zip(sequences).map(result).collect();
        results.ok_or_else(|| Error::inference("the model gave no embeddings"))
    }

    /// Stops the compute threads from spinning until the next pass.
    pub fn rest(&self) {
        self.pool.pause();
    }
}

impl Drop for Encoder {
    fn drop(&mut self) {
        if self.model.check_gpu().is_ok() {
            // SAFETY: nothing else holds the context, and the fields that it points into drop later.
            unsafe { sys::llama_free(self.raw.as_ptr()) }
        }
    }
}

unsafe extern "C" fn poll(should_abort: *mut c_void) -> bool {
    // SAFETY: `encode` passed a pointer to its own argument, and has not returned.
    unsafe { (*should_abort.cast::<ShouldAbort>())() }
}
