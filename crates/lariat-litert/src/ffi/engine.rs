//! A loaded bundle.

use std::path::Path;
use std::ptr::null;

use super::owned::Owned;
use super::strings::{c_count, c_path, c_text, text};
use super::system::TrimHeap;
use super::{Api, Native};

pub struct EngineSettings<'a> {
    /// It must have passed [`Bundle::open`](crate::Bundle::open).
    pub bundle: &'a Path,
    pub device: &'a str,
    pub threads: usize,
    pub context: usize,
    pub cache: &'a Path,
    /// The folder of an NPU's driver.
    pub dispatch: Option<&'a Path>,
}

/// Its tokenizer is shared with the threads that generate, so no call may overlap a reply.
pub struct Engine {
    pub(super) api: &'static Api,
    pub(super) object: Owned,
    _then: TrimHeap,
}

impl Engine {
    pub fn load(api: &'static Api, settings: &EngineSettings) -> Native<Self> {
        let (bundle, device) = (c_path(settings.bundle)?, c_text(settings.device)?);
        let (cache, dispatch) = (c_path(settings.cache)?, settings.dispatch.map(c_path));
        // SAFETY: every string and object lives through the block, and the runtime copies them.
        // The two nulls turn the vision and audio encoders off.
        unsafe {
            let raw =
                (api.engine_settings_create)(bundle.as_ptr(), device.as_ptr(), null(), null());
            let native = Owned::new(api, raw, api.engine_settings_delete)?;
            (api.engine_settings_set_num_threads)(native.raw, c_count(settings.threads));
            (api.engine_settings_set_max_num_tokens)(native.raw, c_count(settings.context));
            (api.engine_settings_set_cache_dir)(native.raw, cache.as_ptr());
            if let Some(folder) = dispatch.transpose()? {
                (api.engine_settings_set_litert_dispatch_lib_dir)(native.raw, folder.as_ptr());
            }
            (api.clear_last_error)();
            let object = Owned::new(api, (api.engine_create)(native.raw), api.engine_delete)?;
            // A load frees several times the size of the tokenizer.
            drop(TrimHeap);
            Ok(Self { api, object, _then: TrimHeap })
        }
    }

    pub fn tokenize(&self, text: &str) -> Native<Vec<i32>> {
        let (api, text) = (self.api, c_text(text)?);
        // SAFETY: the ids belong to the result, and are copied before it is freed.
        unsafe {
            let raw = (api.engine_tokenize)(self.object.raw, text.as_ptr());
            let result = Owned::new(api, raw, api.tokenize_result_delete)?;
            Ok(match (api.tokenize_result_get_num_tokens)(result.raw) {
                0 => Vec::new(),
                count => {
                    let ids = (api.tokenize_result_get_tokens)(result.raw);
                    std::slice::from_raw_parts(ids, count).to_vec()
                }
            })
        }
    }

    /// The text comes as a C string, so it ends at the first NUL.
    pub fn detokenize(&self, ids: &[i32]) -> Native<String> {
        let api = self.api;
        // SAFETY: the text belongs to the result, and is copied before it is freed.
        unsafe {
            let raw = (api.engine_detokenize)(self.object.raw, ids.as_ptr(), ids.len());
            let result = Owned::new(api, raw, api.detokenize_result_delete)?;
            Ok(text((api.detokenize_result_get_string)(result.raw)).unwrap_or_default())
        }
    }
}
