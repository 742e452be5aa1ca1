//! A model's KV cache and compute buffers.

use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::Arc;

use lariat_core::{Error, Result};
use llama_cpp_sys_4 as sys;

use super::kernels::Rewriter;
use super::thread_pool::ThreadPool;
use super::{Batch, ContextSettings, Lora, MAX_OUTPUTS, Model, caught, log};

/// How a pass ended, when it did not fail.
#[derive(Debug, PartialEq, Eq)]
pub enum Decoded {
    /// Every token is in the cache.
    Whole,
    /// It was stopped, and its tokens must be removed from the cache.
    Aborted,
}

/// Owns a `llama_context`.
pub struct Context {
    raw: NonNull<sys::llama_context>,
    settings: ContextSettings,
    /// The last pass, if it was whole. Asking llama.cpp for logits that it lacks would abort.
    last_pass: Batch,
    pub(super) pool: Arc<ThreadPool>,
    rewriter: Option<Rewriter>,
    /// The adapters that llama.cpp points to.
    adapters: Vec<Arc<Lora>>,
    pub(super) model: Arc<Model>,
}

type ShouldAbort<'a> = &'a (dyn Fn() -> bool + Sync);

impl Context {
    /// Allocates the cache and the buffers.
    pub fn new(model: &Arc<Model>, settings: ContextSettings) -> Result<Self> {
        let pool = Arc::new(ThreadPool::new(settings.threads)?);
        let params = settings.params();
        // SAFETY: the model is live, and the call catches its own exceptions.
        let (raw, cause) =
            log::explained(|| unsafe { sys::llama_init_from_model(model.raw(), params) });
        let raw = NonNull::new(raw).ok_or_else(|| {
            Error::model(format!(
                "a context of {} tokens could not be made: {cause}",
                settings.cells
            ))
        })?;
        // SAFETY: both are live, and `Drop` frees the context before the pool.
        unsafe { sys::llama_attach_threadpool(raw.as_ptr(), pool.raw(), pool.raw()) };
        Ok(Self {
            raw,
            settings,
            last_pass: Batch::default(),
            pool,
            rewriter: model.rewriter(settings.threads),
            adapters: Vec::new(),
            model: Arc::clone(model),
        })
    }

    /// The sizes that it was made with.
    pub fn settings(&self) -> ContextSettings {
        self.settings
    }

    /// Runs one pass. On the CPU, `should_abort` is asked after every graph node, and within
    /// those that our kernels compute.
    pub fn decode(&mut self, mut batch: Batch, should_abort: ShouldAbort) -> Result<Decoded> {
        if batch.len() > self.settings.batch || batch.output_count() > MAX_OUTPUTS {
            return Err(Error::inference(format!(
                "a batch of {} tokens is too large",
                batch.len()
            )));
        }
        self.model.check_gpu()?;
        // SAFETY: the batch's sizes were checked, and llama.cpp checks its ids.
        let decode =
            |context| batch.with_raw(|batch| unsafe { caught::llama_decode(context, batch) });
        let (status, cause) = log::explained(|| self.abortable(should_abort, decode));
        self.model.check_gpu()?;
        match status {
            0 => {
                self.last_pass = batch;
                Ok(Decoded::Whole)
            }
            2 => Ok(Decoded::Aborted),
            1 => Err(Error::inference("the KV cache has no room for the batch")),
            _ => Err(Error::inference(cause)),
        }
    }

    /// Lends the native context to a call that may run passes, which `should_abort` can stop.
    pub(super) fn abortable<T>(
        &mut self,
        should_abort: ShouldAbort,
        call: impl FnOnce(*mut sys::llama_context) -> T,
    ) -> T {
        self.last_pass = Batch::default();
        let context = self.raw.as_ptr();
        // SAFETY: the context is live, and the callback is removed before `should_abort` goes out of scope.
        unsafe {
            sys::llama_set_abort_callback(
                context,
                Some(ask_abort),
                (&raw const should_abort).cast_mut().cast(),
            );
            let result = Rewriter::during(self.rewriter.as_mut(), should_abort, || call(context));
            self.model.synchronize(context);
            sys::llama_set_abort_callback(context, None, std::ptr::null_mut());
            result
        }
    }

    /// The logits of the token at `index` in the last pass, one for each token id.
    pub fn logits(&self, index: usize) -> Result<&[f32]> {
        // SAFETY: the last pass gave this token logits, which are one row of the vocabulary's
        // size and stay until the next pass. That needs `&mut self`.
        let logits = self.last_pass.has_output(index).then(|| unsafe {
            let count = sys::llama_vocab_n_tokens(sys::llama_model_get_vocab(self.model.raw()));
            NonNull::new(sys::llama_get_logits_ith(self.raw.as_ptr(), index as i32))
                .map(|row| std::slice::from_raw_parts(row.as_ptr(), count as usize))
        });
        logits.flatten().ok_or_else(|| Error::inference("the model gave no logits"))
    }

    /// Applies these adapters of its model, each with its scale, to later passes.
    pub fn set_adapters(&mut self, adapters: &[(Arc<Lora>, f32)]) {
        let (mut pointers, mut scales): (Vec<_>, Vec<_>) =
            adapters.iter().map(|(lora, scale)| (lora.raw(), *scale)).unzip();
        // SAFETY: the arrays have the given length, and the adapters are kept below.
        unsafe {
            sys::llama_set_adapters_lora(
                self.raw.as_ptr(),
                pointers.as_mut_ptr(),
                pointers.len(),
                scales.as_mut_ptr(),
            )
        };
        self.adapters = adapters.iter().map(|(lora, _)| Arc::clone(lora)).collect();
    }

    /// Runs later passes on this many of its threads.
    pub fn use_threads(&mut self, threads: usize) {
        let threads = threads.clamp(1, self.settings.threads);
        self.rewriter.iter_mut().for_each(|rewriter| rewriter.expect_threads(threads));
        let threads = threads as i32;
        // SAFETY: the pool has at least this many.
        unsafe { sys::llama_set_n_threads(self.raw.as_ptr(), threads, threads) }
    }

    /// Stops the compute threads from spinning until the next pass.
    pub fn rest(&self) {
        self.pool.pause();
    }

    pub(super) fn raw(&self) -> *mut sys::llama_context {
        self.raw.as_ptr()
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        if self.model.check_gpu().is_ok() {
            // SAFETY: this is the only owner, and the pool and the model are dropped after it.
            unsafe { sys::llama_free(self.raw.as_ptr()) }
        }
    }
}

unsafe extern "C" fn ask_abort(data: *mut c_void) -> bool {
    // SAFETY: `abortable` passed a pointer to its `should_abort`, and is still running.
    unsafe { (*data.cast::<ShouldAbort>())() }
}
