//! Lending this machine to a model that runs elsewhere.

use lariat_core::{Error, ModelConfig};

/// Serves this machine's GPUs, or else its CPU, to engines that list `address` in
/// [`ModelConfig::rpc`](field@ModelConfig::rpc). It needs the `rpc` cargo feature, blocks, and
/// returns only if it fails.
///
/// There is no authentication or encryption, and a client can take over the process. Give it a
/// process of its own, and listen only on loopback or a network that you trust.
pub fn serve_rpc(address: &str, threads: Option<usize>) -> Error {
    let mut limits = ModelConfig::default();
    limits.threads = threads;
    limits.validate().err().unwrap_or_else(|| {
        lariat_llama::serve_rpc(address, threads.unwrap_or_else(lariat_llama::default_threads))
    })
}
