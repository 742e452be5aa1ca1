//! A loaded set of weights.

use std::ffi::{CString, c_void};
use std::path::{Path, PathBuf};
use std::ptr::NonNull;

use lariat_core::{Error, Result, long_path};
use lariat_kernels::Level;
use llama_cpp_sys_4 as sys;

use super::kernels::Rewriter;
use super::{Offload, log, system};

/// Owns a `llama_model`. Whatever points into it holds it in an `Arc`, so it is freed last.
pub struct Model(NonNull<sys::llama_model>, Option<Level>);

pub(super) type OnProgress<'a> = &'a dyn Fn(f32) -> bool;

// SAFETY: a loaded model is only read, and belongs to no thread.
unsafe impl Send for Model {}
// SAFETY: as above.
unsafe impl Sync for Model {}

impl Model {
    /// Loads one file or every shard, and returns llama.cpp's log of that too. `on_progress` gets
    /// 0 to 1, and stops the load with false.
    pub fn load(
        files: &[PathBuf],
        mut offload: Offload,
        on_progress: OnProgress,
    ) -> Result<(Self, Vec<String>)> {
        system::init();
        let paths = files.iter().map(|file| c_path(file)).collect::<Result<Vec<_>>>()?;
        let mut pointers: Vec<_> = paths.iter().map(|path| path.as_ptr()).collect();
        let mut params = offload.params(&paths[0]);
        params.progress_callback = Some(report_progress);
        params.progress_callback_user_data = (&raw const on_progress).cast_mut().cast();
        // SAFETY: the paths, the offload and the callback outlive the call, which catches its own
        // exceptions and is the only one to use them.
        let load = || unsafe {
            sys::llama_model_load_from_splits(pointers.as_mut_ptr(), pointers.len(), params)
        };
        let ((raw, cause), log) = log::recorded(|| log::explained(load));
        NonNull::new(raw)
            .map(|raw| (Self(raw, offload.kernels), log))
            .ok_or_else(|| Error::model(format!("the model did not load: {cause}")))
    }

    /// The model on the CPU without its weights. A context of it tells its sizes and allocates
    /// nothing, and must never run a pass.
    pub fn lay_out(files: &[PathBuf]) -> Result<Self> {
        system::init();
        let paths = files.iter().map(|file| c_path(file)).collect::<Result<Vec<_>>>()?;
        let mut pointers: Vec<_> = paths.iter().map(|path| path.as_ptr()).collect();
        let mut offload = Offload::none();
        let mut params = offload.params(&paths[0]);
        (params.no_alloc, params.load_mode) = (true, sys::LLAMA_LOAD_MODE_NONE);
        // SAFETY: the paths and the offload outlive the call, which catches its own exceptions.
        let (raw, cause) = log::explained(|| unsafe {
            sys::llama_model_load_from_splits(pointers.as_mut_ptr(), pointers.len(), params)
        });
        NonNull::new(raw).map(|raw| Self(raw, None)).ok_or_else(|| Error::model(cause))
    }

    pub(super) fn raw(&self) -> *mut sys::llama_model {
        self.0.as_ptr()
    }

    /// Whether our kernels get its whole graphs. They can be stopped, so no cancel points are needed.
    pub fn runs_wholly_on_kernels(&self) -> bool {
        // SAFETY: the model is live.
        let other_devices = unsafe { sys::llama_model_n_devices(self.raw()) };
        self.1.is_some() && other_devices == 0 && !system::has_accelerator()
    }

    /// What runs a context's graphs on our kernels, if the model was loaded for them.
    pub(super) fn rewriter(&self, threads: usize) -> Option<Rewriter> {
        self.1.map(|level| Rewriter::new(level, threads, self.runs_wholly_on_kernels()))
    }

    /// The context length that the model was trained with.
    pub fn trained_context(&self) -> usize {
        // SAFETY: the model is live.
        unsafe { sys::llama_model_n_ctx_train(self.raw()) }.max(1) as usize
    }

    /// The width of a hidden state.
    pub(super) fn width(&self) -> usize {
        // SAFETY: the model is live.
        unsafe { sys::llama_model_n_embd(self.raw()) as usize }
    }

    /// Whether every layer keeps a running state in place of a cell for each token.
    pub fn is_recurrent(&self) -> bool {
        // SAFETY: the model is live.
        unsafe { sys::llama_model_is_recurrent(self.raw()) }
    }

    /// Whether some layers do.
    pub fn is_hybrid(&self) -> bool {
        // SAFETY: the model is live.
        unsafe { sys::llama_model_is_hybrid(self.raw()) }
    }

    /// How many tokens its sliding-window layers attend to, or 0 if it has none.
    pub fn sliding_window(&self) -> usize {
        // SAFETY: the model is live.
        unsafe { sys::llama_model_n_swa(self.raw()) }.max(0) as usize
    }

    /// Whether it is a plain decoder, which writes one token after another.
    pub fn is_decoder_only(&self) -> bool {
        // SAFETY: the model is live.
        unsafe {
            sys::llama_model_has_decoder(self.raw())
                && !sys::llama_model_has_encoder(self.raw())
                && !sys::llama_model_is_diffusion(self.raw())
        }
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        if self.check_gpu().is_ok() {
            // SAFETY: this is the only owner, and everything that points into it has been dropped.
            unsafe { sys::llama_model_free(self.raw()) }
        }
    }
}

pub(super) fn c_path(path: &Path) -> Result<CString> {
    long_path(path).to_str().and_then(|path| CString::new(path).ok()).ok_or_else(|| {
        Error::invalid("path", format!("{} is not valid Unicode text", path.display()))
    })
}

pub(super) unsafe extern "C" fn report_progress(progress: f32, data: *mut c_void) -> bool {
    // SAFETY: the loader passed a pointer to its `on_progress`, and is still running.
    unsafe { (*data.cast::<OnProgress>())(progress) }
}
