//! What this backend recognises and honours.

use std::path::PathBuf;

use lariat_core::{
    Feature, FileSummary, Installation, Job, LoadSpec, Loaded, Monitor, Provider, Result, Runtime,
    Signature,
};

use crate::{Bundle, Home};

/// Of some, such as `min_p`, the runtime can take only a few values. `text::plan` refuses the rest.
const TEXT: &[&str] = &[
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
    "max_tokens",
    "stop",
    "trim",
    "format",
    "reproducible",
    "speculation",
    "tools",
    "tool_choice",
    "parallel_tool_calls",
    "reasoning",
    "reasoning_budget",
    "template",
    "template_args",
    "cache_salt",
];

/// `.litertlm` bundles, on LiteRT-LM.
pub struct LiteRtLm;

impl Provider for LiteRtLm {
    fn name(&self) -> &'static str {
        "LiteRT-LM"
    }

    fn runtime(&self) -> Runtime {
        Runtime::LiteRtLm
    }

    fn signature(&self) -> Signature {
        Signature::Magic(b"LITERTLM")
    }

    fn settings(&self) -> &'static [&'static str] {
        // Its kernels are always the stock ones, which is what either choice then gives.
        &["threads", "context", "parallel", "device", "kernels"]
    }

    fn options(&self, job: &Job) -> Option<Vec<&'static str>> {
        match job {
            Job::Chat(_) | Job::Complete(_) => Some(TEXT.into()),
            Job::Tokenize(_) | Job::Detokenize(_) => Some(Vec::new()),
            _ => None,
        }
    }

    fn describe(&self, weights: &[PathBuf]) -> Result<FileSummary> {
        let bundle = Bundle::open(crate::load::only_file(weights)?)?;
        Ok(FileSummary { bytes: bundle.bytes, metadata: bundle.describe(), ..Default::default() })
    }

    fn likely_features(&self, spec: &LoadSpec) -> Result<Vec<Feature>> {
        let can_chat = Bundle::open(crate::load::only_file(&spec.weights)?)?.metadata.can_chat;
        let chat = can_chat.then_some(Feature::Chat);
        Ok([Feature::Completion, Feature::Tokenize].into_iter().chain(chat).collect())
    }

    fn load(&self, spec: &LoadSpec, monitor: Monitor) -> Result<Loaded> {
        crate::load::load(spec, &Home::new(&spec.home), monitor)
    }

    fn install(&self, from: Installation, monitor: Monitor) -> Result<PathBuf> {
        crate::install::install(&Home::new(from.home), from.package, from.offline, monitor)
    }
}
