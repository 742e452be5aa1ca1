//! What this backend recognises and honours.

use std::path::PathBuf;

use lariat_core::{
    Feature, FileSummary, Job, LoadSpec, Loaded, Monitor, Provider, Result, Runtime, Signature,
};

use crate::Header;

const SAMPLING: &[&str] = &[
    "temperature",
    "top_k",
    "top_p",
    "min_p",
    "repeat_penalty",
    "frequency_penalty",
    "presence_penalty",
    "penalty_window",
    "seed",
    "logit_bias",
];
const TEXT: &[&str] = &[
    "max_tokens",
    "stop",
    "trim",
    "format",
    "logprobs",
    "reproducible",
    "speculation",
    "tools",
    "tool_choice",
    "parallel_tool_calls",
    "reasoning",
    "reasoning_budget",
    "template",
    "template_args",
    "continue_final_message",
    "cache_salt",
];

/// GGUF files, on llama.cpp.
pub struct LlamaCpp;

impl Provider for LlamaCpp {
    fn name(&self) -> &'static str {
        "llama.cpp"
    }

    fn runtime(&self) -> Runtime {
        Runtime::LlamaCpp
    }

    fn signature(&self) -> Signature {
        Signature::Magic(b"GGUF")
    }

    fn settings(&self) -> &'static [&'static str] {
        &[
            "projector",
            "threads",
            "context",
            "cache_type",
            "cache_ram",
            "parallel",
            "image_tokens",
            "rpc",
            "device",
            "kernels",
        ]
    }

    fn options(&self, job: &Job) -> Option<Vec<&'static str>> {
        Some(match job {
            Job::Chat(_) | Job::Complete(_) | Job::CountTokens(_) => [TEXT, SAMPLING].concat(),
            Job::Speak(_) => [&["language", "speaker", "max_frames"], SAMPLING].concat(),
            Job::Transcribe(_) => vec!["language", "prompt", "max_tokens", "track", "voice_filter"],
            Job::Embed(_) => vec!["normalize", "dimensions", "truncate"],
            Job::Rerank(_) => vec!["top_n", "truncate"],
            Job::Tokenize(_) | Job::Detokenize(_) | Job::Decide(_) => Vec::new(),
            Job::SetAdapters(_) | Job::SaveCache(_) | Job::RestoreCache(_) => Vec::new(),
            #[allow(
                unreachable_patterns,
                reason = "a new kind of job is refused until it is listed"
            )]
            _ => return None,
        })
    }

    fn describe(&self, weights: &[PathBuf]) -> Result<FileSummary> {
        let Header { bytes, weights_by_type, metadata, .. } = Header::read_shards(weights)?;
        Ok(FileSummary { bytes, weights_by_type, metadata })
    }

    fn likely_features(&self, spec: &LoadSpec) -> Result<Vec<Feature>> {
        let projector = spec.projector.as_deref().map(Header::read).transpose()?;
        Ok(crate::likely_features::of(&Header::read_shards(&spec.weights)?, projector.as_ref()))
    }

    fn memory_needed(&self, spec: &LoadSpec, free: u64) -> Result<u64> {
        crate::estimate::memory_needed(spec, free)
    }

    fn load(&self, spec: &LoadSpec, monitor: Monitor) -> Result<Loaded> {
        crate::load::load(spec, monitor)
    }

    fn log_to_stderr(&self) {
        crate::ffi::log_to_stderr();
    }
}
