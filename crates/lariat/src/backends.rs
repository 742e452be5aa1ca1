//! Chooses the backend for a model.

use lariat_core::{Backend, Error, LoadSpec, Monitor, Result};

#[cfg_attr(not(feature = "llama"), allow(unused_variables))]
pub fn load(spec: &LoadSpec, monitor: Monitor) -> Result<Box<dyn Backend>> {
    if !spec.rpc.is_empty() && spec.runtime != lariat_core::Runtime::LlamaCpp {
        return Err(Error::unsupported("rpc", "only GGUF models can be spread over workers"));
    }
    match spec.runtime {
        #[cfg(feature = "llama")]
        lariat_core::Runtime::LlamaCpp => lariat_llama::load(spec, monitor),
        #[cfg(feature = "litert")]
        lariat_core::Runtime::LiteRtLm => crate::runtimes::load_litert(spec, monitor),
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
