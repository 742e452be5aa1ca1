//! A multimodal projector: the encoders and decoders beside a model.

use std::path::Path;
use std::ptr::NonNull;
use std::sync::Arc;

use lariat_core::{Error, Result};
use llama_cpp_sys_4 as sys;
use parking_lot::Mutex;

use super::cancel_points::{CancelPoints, on_eval};
use super::model::{OnProgress, c_path, report_progress};
use super::thread_pool::ThreadPool;
use super::{Context, Model, Watch, cpu_backends, log};

#[derive(Debug, Clone, Copy)]
pub struct ProjectorSettings {
    pub use_gpu: bool,
    pub threads: usize,
    /// The cap on the tokens of an image.
    pub image_tokens: Option<usize>,
    /// Whether its graphs can be interrupted.
    pub cancel_points: bool,
}

/// Owns an `mtmd_context`.
pub struct Projector {
    raw: NonNull<sys::mtmd_context>,
    // An `Arc`, because moving a `Box` would invalidate the pointer that mtmd holds.
    cancel_points: Arc<CancelPoints>,
    /// mtmd owns these, and they point to the pool once it is set.
    cpu_backends: Vec<sys::ggml_backend_t>,
    pool: Mutex<Option<Arc<ThreadPool>>>,
    on_gpu: bool,
    model: Arc<Model>,
}

// SAFETY: mtmd.h says that tokenizing is thread-safe on a shared context. Computing, which
// uses the cancel points, is done under the lock of `pool`.
unsafe impl Send for Projector {}
// SAFETY: as above.
unsafe impl Sync for Projector {}

impl Projector {
    pub fn load(
        path: &Path,
        model: &Arc<Model>,
        settings: ProjectorSettings,
        on_progress: OnProgress,
    ) -> Result<Self> {
        let path = c_path(path)?;
        #[allow(clippy::arc_with_non_send_sync, reason = "it is never cloned")]
        let cancel_points =
            Arc::new(CancelPoints::new(settings.use_gpu, !model.runs_wholly_on_kernels()));
        // SAFETY: it takes no arguments.
        let mut params = unsafe { sys::mtmd_context_params_default() };
        // The defaults are a GPU and 4 threads, wherever the model itself runs.
        params.use_gpu = settings.use_gpu;
        params.n_threads = settings.threads as i32;
        params.print_timings = false;
        params.image_max_tokens = settings.image_tokens.map_or(-1, |tokens| tokens as i32);
        params.cb_eval = settings.cancel_points.then_some(on_eval);
        params.cb_eval_user_data = Arc::as_ptr(&cancel_points).cast_mut().cast();
        params.progress_callback = Some(report_progress);
        params.progress_callback_user_data = (&raw const on_progress).cast_mut().cast();
        let on_gpu = params.use_gpu;

        // SAFETY: the path and the progress callback outlive the call, which catches its own
        // exceptions. The model and the cancel points are kept until the projector is freed.
        let load = || unsafe { sys::mtmd_init_from_file(path.as_ptr(), model.raw(), params) };
        let ((raw, cause), cpu_backends) = cpu_backends::made_during(|| log::explained(load));
        let raw = NonNull::new(raw)
            .ok_or_else(|| Error::model(format!("the projector did not load: {cause}")))?;
        Ok(Self {
            raw,
            cancel_points,
            cpu_backends,
            pool: Mutex::default(),
            on_gpu,
            model: Arc::clone(model),
        })
    }

    pub(super) fn raw(&self) -> *mut sys::mtmd_context {
        self.raw.as_ptr()
    }

    /// Whether mtmd was allowed a GPU.
    pub fn on_gpu(&self) -> bool {
        self.on_gpu
    }

    /// Whether it has an image encoder.
    pub fn sees(&self) -> bool {
        // SAFETY: the projector is live.
        unsafe { sys::mtmd_support_vision(self.raw()) }
    }

    /// Whether the tokens of an image attend to later ones too, and so must share one pass.
    pub fn is_non_causal(&self) -> bool {
        // SAFETY: the projector is live, and a null chunk asks about images.
        self.sees() && unsafe { sys::mtmd_decode_use_non_causal(self.raw(), std::ptr::null()) }
    }

    /// The sample rate that its audio encoder takes, if it has one.
    pub fn input_rate(&self) -> Option<u32> {
        // SAFETY: the projector is live.
        unsafe { sys::mtmd_get_audio_sample_rate(self.raw()) }.try_into().ok()
    }

    /// Runs a native call that computes with the projector, the model or both. It fails if it
    /// was cancelled or returns a negative status.
    pub(super) fn compute(
        &self,
        context: &mut Context,
        watch: &Watch,
        call: impl FnOnce(*mut sys::llama_context) -> i32,
    ) -> Result<i32> {
        self.model.check_gpu()?;
        let mut pool = self.pool.lock();
        for &backend in &self.cpu_backends {
            // SAFETY: a load that succeeded keeps each backend that it made until `mtmd_free`, and
            // the pool is held until then too.
            unsafe { sys::ggml_backend_cpu_set_threadpool(backend, context.pool.raw()) };
        }
        *pool = Some(Arc::clone(&context.pool));
        let (cancel, alive) = (watch.cancel, watch.alive);
        let should_abort = || {
            alive();
            cancel.is_cancelled()
        };
        let (status, cause) = self
            .cancel_points
            .watching(watch, || log::explained(|| context.abortable(&should_abort, call)))?;
        self.model.check_gpu()?;
        if status < 0 { Err(Error::inference(cause)) } else { Ok(status) }
    }
}

impl Drop for Projector {
    fn drop(&mut self) {
        if self.model.check_gpu().is_ok() {
            // SAFETY: this is the only owner.
            unsafe { sys::mtmd_free(self.raw()) }
        }
    }
}
