//! The linked llama.cpp, as the judge of imported files.
#![allow(unsafe_code)]

use std::ffi::{CString, c_char, c_void};
use std::path::Path;
use std::sync::Once;

use llama_cpp_sys_4 as sys;

fn start() {
    extern "C" fn discard(_: sys::ggml_log_level, _: *const c_char, _: *mut c_void) {}
    static START: Once = Once::new();
    // SAFETY: this runs once, before any other call that logs, and the callback reads nothing.
    START.call_once(|| unsafe {
        sys::llama_log_set(Some(discard), std::ptr::null_mut());
        sys::llama_backend_init();
    });
}

fn c_path(path: &Path) -> CString {
    CString::new(path.to_str().unwrap()).unwrap()
}

/// Runs llama.cpp's own quantizer.
pub fn quantize_q4_k_m(from: &Path, to: &Path) {
    start();
    // SAFETY: the paths and the parameters outlive the call.
    let status = unsafe {
        let mut params = sys::llama_model_quantize_default_params();
        params.ftype = sys::LLAMA_FTYPE_MOSTLY_Q4_K_M;
        params.nthread = 1;
        sys::llama_model_quantize(c_path(from).as_ptr(), c_path(to).as_ptr(), &params)
    };
    assert_eq!(status, 0);
}

pub struct Model(*mut sys::llama_model);

impl Model {
    pub fn load(path: &Path) -> Self {
        start();
        // SAFETY: the path outlives the call.
        let model = unsafe {
            let mut params = sys::llama_model_default_params();
            params.n_gpu_layers = 0;
            sys::llama_model_load_from_file(c_path(path).as_ptr(), params)
        };
        assert!(!model.is_null(), "llama.cpp refused {}", path.display());
        Self(model)
    }

    fn vocab(&self) -> *const sys::llama_vocab {
        // SAFETY: the model is alive.
        unsafe { sys::llama_model_get_vocab(self.0) }
    }

    /// Parses special tokens, and adds BOS and EOS if the model asks for them.
    pub fn tokenize(&self, text: &str) -> Vec<i32> {
        let mut ids = vec![0; 2 * text.len() + 8];
        let (len, room) = (text.len() as i32, ids.len() as i32);
        // SAFETY: both buffers are as long as stated, and the vocabulary is alive.
        let count = unsafe {
            let text = text.as_ptr().cast();
            sys::llama_tokenize(self.vocab(), text, len, ids.as_mut_ptr(), room, true, true)
        };
        ids.truncate(count.try_into().unwrap());
        ids
    }

    /// The text of valid ids, with special tokens spelled out.
    pub fn detokenize(&self, ids: &[i32]) -> String {
        let mut text = vec![0_u8; 256 * ids.len()];
        let (len, room) = (ids.len() as i32, text.len() as i32);
        // SAFETY: both buffers are as long as stated, and the vocabulary is alive.
        let count = unsafe {
            let text = text.as_mut_ptr().cast();
            sys::llama_detokenize(self.vocab(), ids.as_ptr(), len, text, room, false, true)
        };
        text.truncate(count.try_into().unwrap());
        String::from_utf8(text).unwrap()
    }

    pub fn ends_generation(&self, id: i32) -> bool {
        // SAFETY: the vocabulary is alive, and the id is only looked up in a set.
        unsafe { sys::llama_vocab_is_eog(self.vocab(), id) }
    }

    /// The logits that follow a short prompt.
    pub fn logits(&self, prompt: &[i32]) -> Vec<f32> {
        let mut prompt = prompt.to_vec();
        // SAFETY: the prompt outlives the decode. After a good one, the context holds a logit for
        // each token of the vocabulary, and they are copied before it is freed.
        unsafe {
            let mut params = sys::llama_context_default_params();
            (params.n_ctx, params.n_threads, params.n_threads_batch) = (256, 1, 1);
            let context = sys::llama_init_from_model(self.0, params);
            assert!(!context.is_null());
            let batch = sys::llama_batch_get_one(prompt.as_mut_ptr(), prompt.len() as i32);
            assert_eq!(sys::llama_decode(context, batch), 0);
            let len = sys::llama_vocab_n_tokens(self.vocab()) as usize;
            let logits = std::slice::from_raw_parts(sys::llama_get_logits_ith(context, -1), len);
            let logits = logits.to_vec();
            sys::llama_free(context);
            logits
        }
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        // SAFETY: this owns the model, and no context outlives the call that made it.
        unsafe { sys::llama_model_free(self.0) }
    }
}
