//! The one value that a backend crate gives to the rest of Lariat.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::{
    Adapter, Backend, Error, Feature, Job, ModelConfig, ModelInfo, Monitor, Options, Result,
    Runtime,
};

/// Recognises, describes and loads one kind of model, and declares what it honours. Whatever it
/// does not declare is refused by name before it sees the request.
pub trait Provider: Sync {
    /// What people call it, such as `llama.cpp`. No two have the same.
    fn name(&self) -> &'static str;

    /// Its variant of the public enum, if it has one.
    fn runtime(&self) -> Runtime {
        Runtime::Other
    }

    /// How its models are told from others.
    fn signature(&self) -> Signature;

    /// The fields of [`ModelConfig`] that `load` honours, or refuses for a reason of its own.
    fn settings(&self) -> &'static [&'static str];

    /// The same for the options of a job, or `None` if it does not do that kind of job at all.
    fn options(&self, job: &Job) -> Option<Vec<&'static str>>;

    /// Reads what a model's files say about it, without loading it.
    fn describe(&self, weights: &[PathBuf]) -> Result<FileSummary>;

    /// Roughly the bytes of the host's memory that a model takes once it is loaded and in use.
    /// Where a quick upper bound is within `free`, that will do.
    fn memory_needed(&self, spec: &LoadSpec, _free: u64) -> Result<u64> {
        Ok(spec.files().filter_map(|file| file.metadata().ok()).map(|about| about.len()).sum())
    }

    /// The jobs that a model seems to be for, from its headers alone. Only a load can be sure.
    fn likely_features(&self, _spec: &LoadSpec) -> Result<Vec<Feature>> {
        Ok(Vec::new())
    }

    /// Loads a model. It is called on the thread that will step the backend.
    fn load(&self, spec: &LoadSpec, monitor: Monitor) -> Result<Loaded>;

    /// For [`Signature::ModelType`]: refuses a checkpoint that it cannot run, from the settings in
    /// `folder`. The weights may not have been downloaded yet.
    fn check_folder(&self, _folder: &Path) -> Result<()> {
        Ok(())
    }

    /// For [`Signature::ModelType`]: the files of weights in `folder`.
    fn weight_files(&self, folder: &Path) -> Result<Vec<PathBuf>> {
        Ok(vec![folder.join("model.safetensors")])
    }

    /// Installs its native library, if that is not compiled in, and returns where.
    fn install(&self, _from: Installation, _monitor: Monitor) -> Result<PathBuf> {
        Err(Error::invalid("runtime", format!("{} is compiled in", self.name())))
    }

    /// Sends native logs to stderr from now on, where a worker process's parent collects them.
    fn log_to_stderr(&self) {}
}

impl dyn Provider {
    /// Loads a model, unless `spec` has a setting that the provider does not declare, or the model
    /// would not fit in memory.
    pub fn load_checked(&self, spec: &LoadSpec, monitor: Monitor) -> Result<Loaded> {
        let projector = spec.projector.as_ref().map(|_| "projector");
        self.refuse_undeclared(
            projector.into_iter().chain(spec.settings.given()),
            &[self.settings(), &["overcommit"]].concat(),
        )?;
        if let Some(memory) = spec.memory.filter(|_| !spec.settings.overcommit) {
            let needed = self.memory_needed(spec, memory.free)?;
            if needed > memory.free {
                return Err(Error::out_of_memory(needed, memory));
            }
        }
        let mut loaded = self.load(spec, monitor)?;
        (loaded.info.runtime, loaded.info.backend) = (self.runtime(), self.name().into());
        Ok(loaded)
    }

    /// Refuses a job that the provider does not do, or that has an option which it does not declare.
    pub fn check_job(&self, job: &Job) -> Result<()> {
        let lacking = || Error::unsupported(job.name(), format!("{} cannot do it", self.name()));
        self.refuse_undeclared(job.options(), &self.options(job).ok_or_else(lacking)?)
    }

    fn refuse_undeclared(
        &self,
        given: impl IntoIterator<Item = &'static str>,
        declared: &[&str],
    ) -> Result<()> {
        match given.into_iter().find(|name| !declared.contains(name)) {
            Some(name) => {
                Err(Error::unsupported(name, format!("{} has no such option", self.name())))
            }
            None => Ok(()),
        }
    }
}

/// What marks a model as one provider's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Signature {
    /// A file that starts with these bytes.
    Magic(&'static [u8]),
    /// A folder of safetensors whose `config.json` has this `model_type`. It is run as it is,
    /// where any other such folder is imported to GGUF.
    ModelType(&'static str),
    /// An ONNX file, which has no magic bytes.
    Onnx,
}

impl Signature {
    /// Whether a file that starts with these bytes has it.
    pub fn marks(self, start: &[u8]) -> bool {
        match self {
            Self::Magic(magic) => start.starts_with(magic),
            Self::ModelType(_) => false,
            // Protobuf's field 1 with a small version, and then one of the fields 2 to 8.
            Self::Onnx => {
                matches!(start, [0x08, 1..=32, 0x12 | 0x1A | 0x22 | 0x28 | 0x32 | 0x3A | 0x42, ..])
            }
        }
    }
}

/// Local files to load, with the caller's settings.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct LoadSpec {
    /// The [name](Provider::name) of the provider that recognised the files.
    pub provider: String,
    /// What to call an imported model, whose file is named by a hash.
    pub name: Option<String>,
    /// One file, or every shard in order.
    pub weights: Vec<PathBuf>,
    /// The multimodal projector.
    pub projector: Option<PathBuf>,
    /// The caller's settings, without the fields that have served to find the files.
    pub settings: ModelConfig,
    /// Lariat's own folder, for what a backend installs or compiles.
    pub home: PathBuf,
    /// Set by the supervisor, so that a restarted worker has the adapters of the last.
    pub adapters: Vec<Adapter>,
    /// Measured by the worker just before the load, if the system tells.
    pub memory: Option<Memory>,
}

impl LoadSpec {
    /// The weights and the projector.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.weights.iter().chain(&self.projector)
    }
}

/// The host's memory in bytes, within any limit that is set for this process.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Memory {
    /// What the process can still take.
    pub free: u64,
    /// What it could take if nothing else were running.
    pub total: u64,
}

/// A model that is ready for requests.
pub struct Loaded {
    /// What was loaded. A provider leaves `runtime` and `backend` to `load_checked`.
    pub info: ModelInfo,
    /// What runs it.
    pub backend: Box<dyn Backend>,
}

/// What a model's files say about it.
#[derive(Debug, Default)]
pub struct FileSummary {
    /// Their size.
    pub bytes: u64,
    /// How many weights there are of each tensor type.
    pub weights_by_type: BTreeMap<String, u64>,
    /// Every key of the header. An array is summarised as `{"items": length}`.
    pub metadata: BTreeMap<String, serde_json::Value>,
}

/// Where a native library is installed from, and to.
#[derive(Debug, Clone, Copy)]
pub struct Installation<'a> {
    /// Lariat's own folder.
    pub home: &'a Path,
    /// A package that is already on this machine, in place of a download.
    pub package: Option<&'a Path>,
    /// Whether downloads are forbidden.
    pub offline: bool,
}
