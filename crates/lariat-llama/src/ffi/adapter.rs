//! A LoRA adapter's weights.

use std::path::Path;
use std::ptr::NonNull;
use std::sync::Arc;

use lariat_core::{Error, Result};
use llama_cpp_sys_4 as sys;

use super::model::c_path;
use super::{Model, log};

/// Owns a `llama_adapter_lora`.
pub struct Lora {
    raw: NonNull<sys::llama_adapter_lora>,
    model: Arc<Model>,
}

// SAFETY: a loaded adapter is only read. Its last owner is the thread that loaded it.
unsafe impl Send for Lora {}
// SAFETY: as above.
unsafe impl Sync for Lora {}

impl Lora {
    /// Loads an adapter that was made for `model`.
    pub fn load(path: &Path, model: &Arc<Model>) -> Result<Self> {
        let name = c_path(path)?;
        // SAFETY: the model and the path are live, and the call catches its own exceptions.
        let (raw, cause) =
            log::explained(|| unsafe { sys::llama_adapter_lora_init(model.raw(), name.as_ptr()) });
        let refusal = || {
            Error::model(format!(
                "{} did not load as an adapter of this model: {cause}",
                path.display()
            ))
        };
        let lora = Self { raw: NonNull::new(raw).ok_or_else(refusal)?, model: Arc::clone(model) };
        // SAFETY: the adapter is live.
        if unsafe { sys::llama_adapter_get_alora_n_invocation_tokens(lora.raw()) } > 0 {
            return Err(Error::unsupported(
                "an activated LoRA",
                "adapters here apply to the whole prompt",
            ));
        }
        Ok(lora)
    }

    pub(super) fn raw(&self) -> *mut sys::llama_adapter_lora {
        self.raw.as_ptr()
    }
}

impl Drop for Lora {
    fn drop(&mut self) {
        if self.model.check_gpu().is_ok() {
            // SAFETY: this is the only owner. A context that uses it holds it, and it holds the model.
            unsafe { sys::llama_adapter_lora_free(self.raw()) }
        }
    }
}
