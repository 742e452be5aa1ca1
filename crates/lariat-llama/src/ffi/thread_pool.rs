//! The threads that compute a context's graphs.

use std::ptr::NonNull;

use lariat_core::{Error, Result};
use llama_cpp_sys_4 as sys;

/// Owns a `ggml_threadpool`. Without one, every graph would start threads of its own.
pub(super) struct ThreadPool(NonNull<sys::ggml_threadpool>);

// SAFETY: only the thread that has the context computes with the pool or pauses it.
unsafe impl Send for ThreadPool {}
// SAFETY: as above.
unsafe impl Sync for ThreadPool {}

impl ThreadPool {
    pub fn new(threads: usize) -> Result<Self> {
        // SAFETY: the parameters are ggml's own, for a count that the caller keeps within its limit.
        let raw = unsafe {
            let mut params = sys::ggml_threadpool_params_default(threads as i32);
            params.paused = true;
            sys::ggml_threadpool_new(&mut params)
        };
        NonNull::new(raw)
            .map(Self)
            .ok_or_else(|| Error::model(format!("could not start {threads} threads")))
    }

    pub fn raw(&self) -> *mut sys::ggml_threadpool {
        self.0.as_ptr()
    }

    /// Puts the threads to sleep. The next graph wakes them.
    pub fn pause(&self) {
        // SAFETY: the pool is live, and its owner is not computing.
        unsafe { sys::ggml_threadpool_pause(self.raw()) }
    }
}

impl Drop for ThreadPool {
    fn drop(&mut self) {
        // SAFETY: this is the only owner, and the context that used the pool is already freed.
        unsafe { sys::ggml_threadpool_free(self.raw()) }
    }
}
