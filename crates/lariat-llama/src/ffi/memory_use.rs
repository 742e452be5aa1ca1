//! What a context takes of each device's memory, and what the devices have free.

use std::collections::BTreeMap;

use llama_cpp_sys_4 as sys;

use super::system::owned;
use super::{Context, Model};

/// More than llama.cpp has devices.
const MAX_BUFFER_TYPES: usize = 64;

impl Context {
    /// The bytes of KV cache in each type of buffer, such as `CPU` or `CUDA0`.
    pub fn cache_bytes(&self) -> BTreeMap<String, usize> {
        self.breakdown(|entry| entry.context)
    }

    /// The bytes of its KV cache and its compute buffers.
    pub fn bytes(&self) -> usize {
        self.breakdown(|entry| entry.context + entry.compute).values().sum()
    }

    fn breakdown(
        &self,
        bytes: fn(&sys::llama_memory_breakdown_entry) -> usize,
    ) -> BTreeMap<String, usize> {
        // SAFETY: the entries are plain C data, no more are written than there is room for, and
        // each name is NUL-terminated.
        unsafe {
            let mut entries: [sys::llama_memory_breakdown_entry; MAX_BUFFER_TYPES] =
                std::mem::zeroed();
            let count = sys::llama_memory_breakdown_collect(
                self.raw(),
                entries.as_mut_ptr(),
                entries.len(),
            );
            (entries[..count].iter())
                .filter_map(|entry| Some((owned(entry.buft_name.as_ptr())?, bytes(entry))))
                .collect()
        }
    }
}

impl Model {
    /// The free bytes of each GPU or remote device that it uses, by the name of its buffer type.
    pub fn free_device_bytes(&self) -> BTreeMap<String, usize> {
        // SAFETY: the model is live, indexes stay below the count, and devices and their names
        // live as long as the process.
        unsafe {
            (0..sys::llama_model_n_devices(self.raw()))
                .map(|index| sys::llama_model_get_device(self.raw(), index))
                .filter_map(|device| {
                    let (mut free, mut total) = (0, 0);
                    sys::ggml_backend_dev_memory(device, &mut free, &mut total);
                    let buffer_type = sys::ggml_backend_dev_buffer_type(device);
                    Some((owned(sys::ggml_backend_buft_name(buffer_type))?, free))
                })
                .collect()
        }
    }
}
