//! Which devices a model's layers go to.

use std::ffi::CStr;

use lariat_kernels::Level;
use llama_cpp_sys_4 as sys;

use super::ContextSettings;

/// What llama.cpp's own tools leave free on each device.
const MARGIN_BYTES: usize = 1 << 30;

/// The devices besides the CPU, and the arrays that a load's parameters point into.
pub struct Offload {
    /// Ends with null. `None` is every GPU.
    devices: Option<Vec<sys::ggml_backend_dev_t>>,
    reserve: Option<MemoryReserve>,
    split: Vec<f32>,
    overrides: Vec<sys::llama_model_tensor_buft_override>,
    /// Our kernels for what stays on the CPU.
    pub kernels: Option<Level>,
    /// Whether ggml may rearrange weights for its own kernels, after which ours cannot read them.
    pub repack: bool,
}

/// What else must fit beside the weights.
pub struct MemoryReserve {
    pub context: ContextSettings,
    pub projector_bytes: usize,
}

impl Offload {
    pub fn none() -> Self {
        Self::to(Some(Vec::new()), None)
    }

    pub fn gpus(reserve: MemoryReserve) -> Self {
        Self::to(None, Some(reserve))
    }

    pub(super) fn to(
        devices: Option<Vec<sys::ggml_backend_dev_t>>,
        reserve: Option<MemoryReserve>,
    ) -> Self {
        let devices = devices.map(|devices| [devices, vec![std::ptr::null_mut()]].concat());
        Self {
            devices,
            reserve,
            split: Vec::new(),
            overrides: Vec::new(),
            kernels: None,
            repack: true,
        }
    }

    /// Parameters that offload as many layers as fit. They are valid until `self` changes.
    pub(super) fn params(&mut self, model: &CStr) -> sys::llama_model_params {
        // SAFETY: it takes no arguments.
        let mut params = unsafe { sys::llama_model_default_params() };
        params.devices = self.devices.as_mut().map_or(std::ptr::null_mut(), Vec::as_mut_ptr);
        params.use_extra_bufts = self.repack;
        if cfg!(target_os = "emscripten") {
            // A browser cannot map a file, so the weights are read. It has no GPU to fit them to.
            (params.load_mode, params.n_gpu_layers) = (sys::LLAMA_LOAD_MODE_NONE, 0);
            return params;
        }
        let Some(reserve) = &self.reserve else {
            params.n_gpu_layers = 0;
            return params;
        };
        // Fitting swaps the global logger for a while.
        static FITTING: std::sync::Mutex<()> = std::sync::Mutex::new(());
        let _alone = FITTING.lock();
        // SAFETY: the arrays have the sizes that llama.cpp names, zero is an empty override, and
        // everything outlives the call. If it fails, the load itself reports why.
        unsafe {
            self.split = vec![0.0; sys::llama_max_devices()];
            self.overrides = vec![std::mem::zeroed(); sys::llama_max_tensor_buft_overrides()];
            let mut margins =
                vec![MARGIN_BYTES + reserve.projector_bytes; sys::llama_max_devices()];
            let (mut context, cells) = (reserve.context.params(), reserve.context.cells as u32);
            let (split, overrides) = (self.split.as_mut_ptr(), self.overrides.as_mut_ptr());
            sys::common_fit_params(
                model.as_ptr(),
                &mut params,
                &mut context,
                split,
                overrides,
                margins.as_mut_ptr(),
                cells,
                std::ptr::null(),
                sys::GGML_LOG_LEVEL_ERROR,
            );
        }
        params
    }
}
