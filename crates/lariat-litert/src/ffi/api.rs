//! The library, and the functions of it that Lariat calls. No header ships with it; the signatures
//! are those of the bindings in its wheel.

use std::ffi::{c_char, c_int, c_void};
use std::path::Path;
use std::sync::OnceLock;

use libloading::Library;

use super::Native;
use super::strings::text;
use crate::RUNTIME_VERSION;
use crate::error_text::message;

pub type Object = *mut c_void;
type Text = *const c_char;
type Callback = unsafe extern "C" fn(data: *mut c_void, chunk: Object);

/// Anything less severe would be printed on the host's stderr. Errors reach Lariat as messages.
const LOG_FATAL: c_int = 5;

macro_rules! functions {
    ($($name:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {
        pub struct Api {
            $(pub(super) $name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
        }

        impl Api {
            fn resolve(library: &'static Library) -> Result<Self, libloading::Error> {
                Ok(Self {
                    // SAFETY: the type is that of release 0.18, and the library is never unloaded.
                    $($name: *unsafe {
                        library.get(concat!("litert_lm_", stringify!($name)).as_bytes())?
                    },)*
                })
            }
        }
    };
}

functions! {
    set_min_log_level(c_int);
    get_last_error_message() -> Text;
    clear_last_error();

    loaded_file_create(Text) -> Object;
    loaded_file_delete(Object);
    loaded_file_max_context_tokens(Object) -> u32;
    loaded_file_is_dynamic_context(Object) -> bool;
    loaded_file_modality_supported_backends(Object, c_int, *mut c_int, i32) -> i32;

    engine_settings_create(Text, Text, Text, Text) -> Object;
    engine_settings_delete(Object);
    engine_settings_set_num_threads(Object, c_int);
    engine_settings_set_max_num_tokens(Object, c_int);
    engine_settings_set_cache_dir(Object, Text);
    engine_settings_set_litert_dispatch_lib_dir(Object, Text);
    engine_create(Object) -> Object;
    engine_delete(Object);

    engine_tokenize(Object, Text) -> Object;
    tokenize_result_delete(Object);
    tokenize_result_get_tokens(Object) -> *const c_int;
    tokenize_result_get_num_tokens(Object) -> usize;
    engine_detokenize(Object, *const c_int, usize) -> Object;
    detokenize_result_delete(Object);
    detokenize_result_get_string(Object) -> Text;

    sampler_params_create(c_int) -> Object;
    sampler_params_delete(Object);
    sampler_params_set_top_k(Object, c_int);
    sampler_params_set_top_p(Object, f32);
    sampler_params_set_temperature(Object, f32);
    sampler_params_set_seed(Object, c_int);
    session_config_create() -> Object;
    session_config_delete(Object);
    session_config_set_sampler_params(Object, Object);
    conversation_config_create() -> Object;
    conversation_config_delete(Object);
    conversation_config_set_session_config(Object, Object);
    conversation_config_set_tools(Object, Text);
    conversation_config_set_extra_context(Object, Text);
    conversation_config_set_prompt_template(Object, Text);
    conversation_config_set_constraint_provider(Object, *const c_int);

    repetition_penalty_config_create() -> Object;
    repetition_penalty_config_delete(Object);
    repetition_penalty_config_set_repetition_penalty(Object, f32);
    repetition_penalty_config_set_presence_penalty(Object, f32);
    repetition_penalty_config_set_frequency_penalty(Object, f32);
    repetition_penalty_config_set_window_size(Object, c_int);
    suppress_tokens_config_create() -> Object;
    suppress_tokens_config_delete(Object);
    suppress_tokens_config_set_suppress_tokens(Object, *const c_int, usize);
    thinking_config_create() -> Object;
    thinking_config_delete(Object);
    thinking_config_set_enable_thinking(Object, bool);
    thinking_config_set_thinking_token_budget(Object, c_int);
    conversation_optional_args_create() -> Object;
    conversation_optional_args_delete(Object);
    conversation_optional_args_set_max_output_tokens(Object, c_int);
    conversation_optional_args_set_repetition_penalty_config(Object, Object);
    conversation_optional_args_set_suppress_tokens_config(Object, Object);
    conversation_optional_args_set_thinking_config(Object, Object);
    conversation_optional_args_set_constraint(Object, c_int, Text);

    conversation_create(Object, Object) -> Object;
    conversation_delete(Object);
    conversation_render_message_to_string(Object, Text) -> Text;
    conversation_send_message_stream(Object, Text, Text, Object, Callback, *mut c_void) -> c_int;
    conversation_cancel_process(Object);
    conversation_get_token_count(Object) -> c_int;
    stream_chunk_get_text(Object) -> Text;
    stream_chunk_get_error(Object) -> Text;
    stream_chunk_is_final(Object) -> bool;
}

impl Api {
    /// The first library that loads serves the process from then on.
    pub fn load(path: &Path) -> Native<&'static Self> {
        static LOADED: OnceLock<Api> = OnceLock::new();
        if let Some(api) = LOADED.get() {
            return Ok(api);
        }
        // Its RPATH would look for these in a folder below the working directory.
        if cfg!(all(target_os = "linux", target_env = "gnu")) {
            for name in ["libm.so.6", "libdl.so.2", "librt.so.1", "libpthread.so.0"] {
                open(Path::new(name))?;
            }
        }
        let library = open(path)?;
        // SAFETY: the symbol is only looked for.
        if unsafe { library.get::<Object>(b"litert_lm_get_api_version") }.is_ok() {
            return Err(format!(
                "it is newer than {RUNTIME_VERSION}, and its functions take other arguments"
            ));
        }
        let api = Self::resolve(library).map_err(|error| error.to_string())?;
        Ok(LOADED.get_or_init(|| {
            // SAFETY: any level is valid.
            unsafe { (api.set_min_log_level)(LOG_FATAL) };
            api
        }))
    }

    /// Why the last call on this thread failed.
    pub(super) fn take_error(&self) -> String {
        // SAFETY: the message is this thread's own, and is copied before it is cleared.
        unsafe {
            let error = text((self.get_last_error_message)()).unwrap_or_default();
            (self.clear_last_error)();
            message(&error)
        }
    }
}

/// Its threads and statics outlive every engine, so a library is never unloaded.
fn open(path: &Path) -> Native<&'static Library> {
    // SAFETY: running the initialisers of the library that the user chose is the purpose. It is
    // opened RTLD_LOCAL, so its `operator new` and its other exports replace nobody else's.
    let library = unsafe { Library::new(path) }.map_err(|error| error.to_string())?;
    Ok(Box::leak(Box::new(library)))
}
