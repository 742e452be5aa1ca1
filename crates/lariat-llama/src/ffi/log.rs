//! Routes native logs to `tracing`, and keeps errors for the call that fails.

use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_void};
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};

use llama_cpp_sys_4 as sys;

static TO_STDERR: AtomicBool = AtomicBool::new(false);

thread_local! {
    static RECORD: RefCell<Option<Vec<String>>> = const { RefCell::new(None) };
    static FIRST_ERROR: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// Prints native logs to stderr, where the parent of a worker process collects them.
pub fn log_to_stderr() {
    TO_STDERR.store(true, Ordering::Relaxed);
}

pub(super) fn install() {
    // SAFETY: `on_log` is a plain function that ignores its data pointer.
    unsafe {
        sys::llama_log_set(Some(on_log), std::ptr::null_mut());
        sys::mtmd_helper_log_set(Some(on_log), std::ptr::null_mut());
        // The template code has a logger of its own, which would print to the host's terminal.
        sys::common_shim_log_set_verbosity(-1);
    }
}

/// Runs a native call, and returns the first error it logged: later ones only repeat the failure.
pub(super) fn explained<T>(call: impl FnOnce() -> T) -> (T, String) {
    let (result, error) = with_first_error(call);
    (result, error.unwrap_or_else(|| "llama.cpp gave no reason".into()))
}

/// The same for a call that has no other way to say that it failed.
pub(super) fn with_first_error<T>(call: impl FnOnce() -> T) -> (T, Option<String>) {
    FIRST_ERROR.set(None);
    (call(), FIRST_ERROR.take())
}

/// Runs a native call, and returns the information that it logged.
pub(super) fn recorded<T>(call: impl FnOnce() -> T) -> (T, Vec<String>) {
    RECORD.set(Some(Vec::new()));
    (call(), RECORD.take().unwrap_or_default())
}

unsafe extern "C" fn on_log(level: sys::ggml_log_level, text: *const c_char, _: *mut c_void) {
    // SAFETY: llama.cpp passes a NUL-terminated string that outlives the call.
    let text = unsafe { CStr::from_ptr(text) }.to_string_lossy();
    let line = text.trim_end();
    if line.is_empty() {
        return;
    }
    if level == sys::GGML_LOG_LEVEL_ERROR {
        super::gpu_loss::note_error(line);
        // This fails only while the thread is ending, when nobody is left to read the error.
        let _ = FIRST_ERROR.try_with(|first| {
            first.borrow_mut().get_or_insert_with(|| line.to_owned());
        });
    }
    if level == sys::GGML_LOG_LEVEL_INFO {
        let _ = RECORD.try_with(|record| {
            record.borrow_mut().iter_mut().for_each(|lines| lines.push(line.to_owned()))
        });
    }
    if !TO_STDERR.load(Ordering::Relaxed) {
        tracing::debug!(target: "llama_cpp", "{line}");
    } else if !matches!(level, sys::GGML_LOG_LEVEL_DEBUG | sys::GGML_LOG_LEVEL_CONT) {
        let _ = std::io::stderr().write_all(format!("{line}\n").as_bytes());
    }
}
