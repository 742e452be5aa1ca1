//! Chooses the backend for a model.

use lariat_core::{Backend, Error, LoadSpec, Monitor, Result};

#[cfg_attr(not(feature = "llama"), allow(unused_variables))]
pub fn load(spec: &LoadSpec, monitor: Monitor) -> Result<Box<dyn Backend>> {
    match spec.runtime {
        #[cfg(feature = "llama")]
        lariat_core::Runtime::LlamaCpp => lariat_llama::load(spec, monitor),
        #[cfg(feature = "whisper")]
        lariat_core::Runtime::Whisper => lariat_whisper::load(spec, monitor),
        runtime => Err(Error::unsupported(
            format!("{runtime:?}"),
            "this build leaves out its cargo feature",
        )),
    }
}

/// Sends native logs to stderr, for a worker process.
#[cfg(unix)]
pub fn log_to_stderr() {
    #[cfg(feature = "llama")]
    lariat_llama::log_to_stderr();
}
