//! What this backend recognises and honours.

use std::path::{Path, PathBuf};

use lariat_core::{
    Feature, FileSummary, Job, LoadSpec, Loaded, Monitor, Provider, Result, Runtime, Signature,
};

use crate::checkpoint;

/// Whisper checkpoints, on candle.
pub struct Whisper;

impl Provider for Whisper {
    fn name(&self) -> &'static str {
        "Whisper"
    }

    fn runtime(&self) -> Runtime {
        Runtime::Whisper
    }

    fn signature(&self) -> Signature {
        Signature::ModelType("whisper")
    }

    fn settings(&self) -> &'static [&'static str] {
        // `parallel` is an upper bound, which one request at a time keeps.
        &["threads", "context", "parallel", "device", "kernels"]
    }

    fn options(&self, job: &Job) -> Option<Vec<&'static str>> {
        matches!(job, Job::Transcribe(_)).then(|| {
            vec![
                "language",
                "prompt",
                "max_tokens",
                "translate",
                "words",
                "track",
                "voice_filter",
                "short_window",
            ]
        })
    }

    fn describe(&self, weights: &[PathBuf]) -> Result<FileSummary> {
        checkpoint::summarize(weights)
    }

    fn likely_features(&self, _: &LoadSpec) -> Result<Vec<Feature>> {
        Ok(vec![Feature::Transcribe])
    }

    fn load(&self, spec: &LoadSpec, monitor: Monitor) -> Result<Loaded> {
        crate::backend::load(spec, monitor)
    }

    fn check_folder(&self, folder: &Path) -> Result<()> {
        checkpoint::Config::read(folder).map(drop)
    }

    fn weight_files(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        checkpoint::weight_files(folder)
    }
}
