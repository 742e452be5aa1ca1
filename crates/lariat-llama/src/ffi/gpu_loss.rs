//! Keeps the process alive after Vulkan has lost a GPU.
//!
//! ggml keeps one handle to each GPU for the life of the process, so the loss is permanent there.
//! What was on one is never freed: a context's destructor waits for the GPU and would throw, and
//! work that could not be waited for may still be reading the weights.

use std::sync::atomic::{AtomicBool, Ordering};

use lariat_core::{Error, Result};
use llama_cpp_sys_4 as sys;

use super::Model;

static LOST: AtomicBool = AtomicBool::new(false);

unsafe extern "C" {
    /// `llama_synchronize`, which gives false if it threw.
    fn lariat_synchronize(context: *mut sys::llama_context) -> bool;
}

pub fn is_gpu_lost() -> bool {
    LOST.load(Ordering::Relaxed)
}

/// Takes each error that llama.cpp logs, since most of its calls catch the exception themselves.
pub(super) fn note_error(line: &str) {
    if tells_of_a_loss(line) {
        LOST.store(true, Ordering::Relaxed);
    }
}

/// Other errors can quote a model's own text, so the line must be Vulkan's.
fn tells_of_a_loss(line: &str) -> bool {
    line.starts_with("ggml_vulkan: device lost")
        || line.starts_with("vk::") && line.ends_with("ErrorDeviceLost")
}

impl Model {
    /// Waits for the passes that were sent to a GPU. [`check_gpu`](Self::check_gpu) then says
    /// whether they ran.
    ///
    /// # Safety
    /// The context is live.
    pub(super) unsafe fn synchronize(&self, context: *mut sys::llama_context) {
        // After a loss, ggml would submit the commands that failed a second time.
        // SAFETY: the caller's promise.
        if self.check_gpu().is_ok() && !unsafe { lariat_synchronize(context) } {
            LOST.store(true, Ordering::Relaxed);
        }
    }

    /// Fails if the model is on a GPU and one has been lost.
    pub(super) fn check_gpu(&self) -> Result<()> {
        // SAFETY: the model is live.
        if is_gpu_lost() && unsafe { sys::llama_model_n_devices(self.raw()) } > 0 {
            return Err(Error::inference("the GPU was lost; load the model again"));
        }
        Ok(())
    }
}

#[test]
fn only_vulkan_can_tell_of_a_loss() {
    assert!(tells_of_a_loss("vk::Queue::submit: ErrorDeviceLost"));
    assert!(tells_of_a_loss("ggml_vulkan: device lost on Vulkan0"));
    assert!(!tells_of_a_loss("vk::Device::allocateMemory: ErrorOutOfDeviceMemory"));
    assert!(!tells_of_a_loss("unknown model architecture: ErrorDeviceLost"));
}
