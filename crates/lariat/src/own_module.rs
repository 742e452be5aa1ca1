//! In the browser, speech and transcription each have a module that is fetched on demand.

use std::path::{Path, PathBuf};

use lariat_core::{
    Error, Feature, FileSummary, Job, LoadSpec, Loaded, Monitor, Provider, Result, Runtime,
    Signature,
};

/// A provider without its `load`, so that the linker leaves its runtime out of this module.
pub struct InOwnModule<P>(pub P);

impl<P: Provider> Provider for InOwnModule<P> {
    fn load(&self, _: &LoadSpec, _: Monitor) -> Result<Loaded> {
        let feature = format!("{} in thread isolation", self.name());
        Err(Error::unsupported(feature, "in a browser it needs a Worker of its own"))
    }

    fn name(&self) -> &'static str {
        self.0.name()
    }

    fn runtime(&self) -> Runtime {
        self.0.runtime()
    }

    fn signature(&self) -> Signature {
        self.0.signature()
    }

    fn settings(&self) -> &'static [&'static str] {
        self.0.settings()
    }

    fn options(&self, job: &Job) -> Option<Vec<&'static str>> {
        self.0.options(job)
    }

    fn describe(&self, weights: &[PathBuf]) -> Result<FileSummary> {
        self.0.describe(weights)
    }

    fn likely_features(&self, spec: &LoadSpec) -> Result<Vec<Feature>> {
        self.0.likely_features(spec)
    }

    fn check_folder(&self, folder: &Path) -> Result<()> {
        self.0.check_folder(folder)
    }

    fn weight_files(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        self.0.weight_files(folder)
    }
}
