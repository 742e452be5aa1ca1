//! What the runtime can tell from a bundle's graphs before it loads them.

use std::path::Path;

use lariat_core::Device;

use super::owned::Owned;
use super::strings::c_path;
use super::{Api, Native};

pub struct Facts {
    /// The longest context that it was built for, if that is known.
    pub context: Option<usize>,
    /// Whether its KV cache is sized at load, rather than when it was built.
    pub grows: bool,
    pub devices: Vec<Device>,
}

impl Facts {
    /// `bundle` must have passed [`Bundle::open`](crate::Bundle::open).
    pub fn read(api: &Api, bundle: &Path) -> Native<Self> {
        const TEXT: i32 = 0;
        let (path, mut backends) = (c_path(bundle)?, [0; 8]);
        // SAFETY: the file object lives through the block, and `backends` has the stated length.
        let (context, grows) = unsafe {
            let file =
                Owned::new(api, (api.loaded_file_create)(path.as_ptr()), api.loaded_file_delete)?;
            let (list, length) = (backends.as_mut_ptr(), backends.len() as i32);
            (api.loaded_file_modality_supported_backends)(file.raw, TEXT, list, length);
            (
                (api.loaded_file_max_context_tokens)(file.raw),
                (api.loaded_file_is_dynamic_context)(file.raw),
            )
        };
        let devices = [(1, Device::Cpu), (2, Device::Gpu), (3, Device::Npu)].into_iter();
        let devices = devices.filter(|(code, _)| backends.contains(code)).map(|(_, it)| it);
        let context = Some(context as usize).filter(|&tokens| tokens > 0);
        Ok(Self { context, grows, devices: devices.collect() })
    }
}
