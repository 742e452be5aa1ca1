//! What this backend recognises and honours.

use std::path::{Path, PathBuf};

use lariat_core::{
    Device, Error, Feature, FileSummary, Job, Kernels, LoadSpec, Loaded, ModelInfo, Monitor,
    Provider, Result, Runtime, Sequential, Signature, SpeechOptions,
};
use lariat_kernels::Level;
use lariat_phonemes::Language;

use crate::family::Family;
use crate::graph::{self, Graph};
use crate::speaker::Speaker;

/// Piper and Kokoro voices, on rten.
pub struct Rten;

fn only(weights: &[PathBuf]) -> Result<&Path> {
    weights
        .first()
        .map(PathBuf::as_path)
        .ok_or_else(|| Error::model("the source holds no model file"))
}

impl Provider for Rten {
    fn name(&self) -> &'static str {
        "rten"
    }

    fn runtime(&self) -> Runtime {
        Runtime::Rten
    }

    fn signature(&self) -> Signature {
        Signature::Onnx
    }

    fn settings(&self) -> &'static [&'static str] {
        // `parallel` is an upper bound, which one request at a time keeps.
        &["threads", "parallel", "device", "kernels"]
    }

    fn options(&self, job: &Job) -> Option<Vec<&'static str>> {
        matches!(job, Job::Speak(_)).then(|| vec!["language", "voice", "speed", "seed"])
    }

    fn describe(&self, weights: &[PathBuf]) -> Result<FileSummary> {
        let path = only(weights)?;
        let file = graph::parse(path)?;
        let family = Family::of(&file, path)?;
        let mut summary = FileSummary {
            bytes: path.metadata().map_or(0, |about| about.len()),
            ..Default::default()
        };
        for tensor in file.graph.iter().flat_map(|graph| &graph.initializer) {
            let kind = tensor.data_type.as_ref().and_then(|kind| kind.name()).unwrap_or("unknown");
            let count = tensor
                .dims
                .iter()
                .fold(1_u64, |count, size| count.saturating_mul(size.unsigned_abs()));
            let total = summary.weights_by_type.entry(kind.into()).or_default();
            *total = total.saturating_add(count);
        }
        let facts = (family.describe)(path)?
            .into_iter()
            .chain([("architecture".into(), family.name.into())]);
        summary.metadata = facts.map(|(name, value)| (format!("general.{name}"), value)).collect();
        Ok(summary)
    }

    /// Loading copies a part of the weights, and Kokoro's signals take about as much again.
    fn memory_needed(&self, spec: &LoadSpec, _free: u64) -> Result<u64> {
        Ok(only(&spec.weights)?.metadata().map_or(0, |about| 2 * about.len()))
    }

    fn likely_features(&self, _: &LoadSpec) -> Result<Vec<Feature>> {
        Ok(vec![Feature::Speak])
    }

    fn load(&self, spec: &LoadSpec, monitor: Monitor) -> Result<Loaded> {
        if !matches!(spec.settings.device, Device::Auto | Device::Cpu) {
            return Err(Error::unsupported("that device", "Piper and Kokoro run on the CPU"));
        }
        let kernels = match spec.settings.kernels {
            Kernels::Stock => None,
            _ => Level::choose().map_err(|cause| Error::invalid("kernels", cause))?.ok(),
        };
        let path = only(&spec.weights)?;
        let file = graph::parse(path)?;
        let family = Family::of(&file, path)?;
        monitor.cancel.check()?;
        let threads =
            spec.settings.threads.unwrap_or(num_cpus::get().min(num_cpus::get_physical()));
        let model = (family.load)(path, Graph::load(file, threads, kernels)?)?;
        monitor.cancel.check()?;
        // The first request would otherwise wait for the dictionary.
        if let Ok(voice) = model.voice(&SpeechOptions::new())
            && matches!(voice.language, Language::English { .. })
        {
            voice.language.prepare(monitor.cancel)?;
        }

        let mut info = ModelInfo::default();
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        info.name = if stem == "model" { family.name.into() } else { stem.into() };
        (info.architecture, info.device, info.voices) =
            (family.name.into(), Device::Cpu, model.voices());
        (info.threads, info.parallel, info.kernels) =
            (threads, 1, kernels.map(|level| level.to_string()));
        let kind = format!("{} is a text-to-speech model", info.name);
        for feature in [Feature::Chat, Feature::Completion, Feature::Tokenize, Feature::Transcribe]
        {
            info.capabilities.set(feature, Some(&kind));
        }
        info.capabilities.set(Feature::Speak, None);
        info.capabilities.set(Feature::SpokenWords, None);
        info.capabilities
            .set(Feature::VariedSpeech, (!family.varies).then_some("the model draws no noise"));
        Ok(Loaded {
            info,
            backend: Sequential::boxed(Speaker { model, notation: family.notation }),
        })
    }
}
