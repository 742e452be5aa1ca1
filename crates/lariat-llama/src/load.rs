//! Loads a GGUF model, and decides from its files what it is for.

use std::cell::Cell;
use std::path::Path;
use std::sync::Arc;

use lariat_core::{
    Backend, Device, Error, Feature, LoadSpec, Loaded, ModelInfo, Monitor, Progress, Result,
    Sequential, Stage,
};

use crate::backend::LlamaBackend;
use crate::encoder::{self, Purpose};
use crate::ffi::{
    Context, ContextSettings, MemoryReserve, Model, Projector, ProjectorSettings, Synthesizer,
    Vocab,
};
use crate::speech::{Family, Recognizer, Speaker, family_of};
use crate::text::{
    CacheKind, KvCache, MediaEncoder, PASS_TOKENS, Prompter, TextRunner, TextStepper,
};
use crate::tokenizer::Tokenizer;
use crate::{Header, kernel_choice, placement, sizing};

/// Holds the longest passage of speech or window of audio, with room to spare.
pub const DEFAULT_SPEECH_CONTEXT: usize = 2048;
const DEFAULT_PARALLEL: usize = 4;

/// Loads the model that `spec` names. With `Device::Auto`, the CPU takes one that a GPU cannot.
pub fn load(spec: &LoadSpec, monitor: Monitor) -> Result<Loaded> {
    match load_with(spec, monitor, true) {
        Err(failure @ Error::Model { .. }) if crate::cpu::check().is_ok() => {
            let Some(on_cpu) = placement::cpu_fallback(spec) else { return Err(failure) };
            // A damaged file fails here too, and is then not blamed on the GPU.
            let loaded = load_with(&on_cpu, monitor, true)?;
            tracing::warn!("the model runs on the CPU, as it failed on the GPU: {failure}");
            Ok(loaded)
        }
        outcome => outcome,
    }
}

/// Loads a model whose projector cannot be interrupted, to measure what cancel points change.
pub fn load_without_cancel_points(spec: &LoadSpec, monitor: Monitor) -> Result<Loaded> {
    load_with(spec, monitor, false)
}

struct Loading<'a> {
    spec: &'a LoadSpec,
    monitor: Monitor<'a>,
    cancel_points: bool,
    header: Header,
    model: Arc<Model>,
    tokenizer: Arc<Tokenizer>,
    info: ModelInfo,
    settings: ContextSettings,
    /// The bytes of the host's memory that are free beside the weights.
    free_host: usize,
}

/// What the caller asked of a text model's context, with the least that it gets by default.
pub fn context_settings(spec: &LoadSpec) -> ContextSettings {
    ContextSettings {
        cells: spec.settings.context.unwrap_or(sizing::LEAST_CONTEXT),
        sequences: spec.settings.parallel.unwrap_or(DEFAULT_PARALLEL),
        batch: PASS_TOKENS,
        threads: spec.settings.threads.unwrap_or_else(crate::default_threads),
        hidden_states: false,
        cache_type: spec.settings.cache_type.unwrap_or_default(),
    }
}

/// Whether a model that is not for speech writes text.
pub fn generates_text(header: &Header, model: &Model) -> bool {
    let reads_both_ways = header.architecture_key("attention.causal") == Some(&false.into());
    model.is_decoder_only() && !reads_both_ways && Purpose::of(header, model).is_none()
}

fn load_with(spec: &LoadSpec, monitor: Monitor, cancel_points: bool) -> Result<Loaded> {
    crate::cpu::check()?;
    let header = Header::read_shards(&spec.weights)?;
    if header.architecture() == "clip" {
        return Err(Error::model(
            "this file is a projector, not a model; pass it as the projector",
        ));
    }
    let projector = spec.projector.as_deref().map(read_projector).transpose()?;
    let settings = context_settings(spec);
    let projector_bytes = projector.as_ref().map_or(0, |(_, header)| header.bytes as usize);
    let mut offload =
        placement::choose(spec, MemoryReserve { context: settings, projector_bytes })?;
    kernel_choice::apply(spec.settings.kernels, &header, &mut offload)?;
    let kernels = offload.kernels.map(|level| level.to_string());
    // Mapped weights count as free memory, so this is read first and their size is taken off.
    let free_before = sizing::free_host_bytes(spec.memory);
    let (model, log) =
        with_progress(monitor, "", |report| Model::load(&spec.weights, offload, report))?;
    let model = Arc::new(model);
    let vocab = Vocab::of(&model).ok_or_else(|| Error::model("the model has no tokenizer"))?;
    let tokenizer = Arc::new(Tokenizer::new(vocab, &header)?);

    let mut info = ModelInfo::default();
    let file_name = spec.weights[0].file_stem().unwrap_or_default().to_string_lossy();
    info.name =
        header.text("general.name").or(spec.name.as_deref()).unwrap_or(&file_name).to_owned();
    info.architecture = header.architecture().to_owned();
    info.weights = placement::weights_by_device(&log);
    info.device = placement::device_of(&info.weights);
    // With no layer on it, a GPU would still take large products, and those cannot be aborted.
    let needs_gpu = spec.settings.device == Device::Gpu || placement::is_for_local_gpus(spec);
    if needs_gpu && info.device == Device::Cpu {
        return Err(Error::model("no layer of the model fits in the GPU's free memory"));
    }
    info.vocabulary = tokenizer.vocab.tokens().len();
    (info.threads, info.kernels) = (settings.threads, kernels);
    info.capabilities.set(Feature::Tokenize, None);

    let host_weights = info.weights.get("CPU").map_or(0, |&bytes| bytes as usize);
    let free_host = free_before.saturating_sub(host_weights + projector_bytes);
    let mut loading = Loading {
        spec,
        monitor,
        cancel_points,
        header,
        model,
        tokenizer,
        info,
        settings,
        free_host,
    };
    let runner = loading.runner(projector)?;
    if spec.settings.image_tokens.is_some()
        && !loading.info.capabilities.supports(Feature::ImageInput)
    {
        return Err(Error::unsupported("image_tokens", "the model takes no images"));
    }
    if spec.settings.cache_type.is_some() && loading.info.cache_type.is_none() {
        return Err(Error::unsupported("cache_type", "it applies to text models with attention"));
    }
    if spec.settings.cache_ram.is_some() && loading.info.cache_ram.is_none() {
        return Err(Error::unsupported("cache_ram", "it applies to text models"));
    }
    monitor.cancel.check()?;
    let backend = Box::new(LlamaBackend::new(loading.tokenizer, runner));
    Ok(Loaded { info: loading.info, backend })
}

impl Loading<'_> {
    fn runner(&mut self, projector: Option<(&Path, Header)>) -> Result<Option<Box<dyn Backend>>> {
        let speech = family_of(&self.header, &self.tokenizer);
        let purpose = Purpose::of(&self.header, &self.model).filter(|_| speech.is_none());
        let generates = generates_text(&self.header, &self.model);
        let kind = match speech {
            Some(Family::Speaker(_)) => "a text-to-speech model",
            Some(Family::Recognizer(_)) => "a speech recogniser",
            None if generates => "a text model",
            None => "not a model that generates text",
        };
        let kind = purpose.map_or(kind, Purpose::kind);
        let features = [Feature::Chat, Feature::Completion, Feature::Speak, Feature::Transcribe];
        for feature in features.into_iter().chain(encoder::FEATURES) {
            self.info.capabilities.set(feature, Some(&format!("{} is {kind}", self.info.name)));
        }

        match (speech, &projector) {
            (Some(family), Some((path, header))) => {
                family.check_projector(header)?;
                self.info.capabilities.set(family.feature(), None);
                if matches!(family, Family::Speaker(_)) {
                    self.info.capabilities.set(Feature::VariedSpeech, None);
                }
                return self.speech(path, family).map(Some);
            }
            (Some(family), None) => {
                let lacking = "the model needs its projector, the mmproj file";
                self.info.capabilities.set(family.feature(), Some(lacking));
                return Ok(None);
            }
            (None, Some(_)) if !generates => {
                return Err(Error::invalid(
                    "projector",
                    format!("the model is {kind}, which takes none"),
                ));
            }
            _ => {}
        }
        if let Some(purpose) = purpose {
            self.info.parallel = self.spec.settings.parallel.unwrap_or(DEFAULT_PARALLEL);
            let Self { spec, header, model, tokenizer, info, .. } = self;
            return purpose.load(spec, header, model, tokenizer, info).map(Some);
        }
        generates.then(|| self.text_runner(projector.map(|(path, _)| path))).transpose()
    }

    fn text_runner(&mut self, projector: Option<&Path>) -> Result<Box<dyn Backend>> {
        let encoder = projector
            .map(|path| MediaEncoder::new(self.projector(path)?, self.spec.settings.image_tokens))
            .transpose()?;
        let batch = encoder.as_ref().map_or(PASS_TOKENS, |encoder| encoder.batch());
        let cells = match self.spec.settings.context {
            Some(cells) => cells,
            None => sizing::default_context(&self.model, self.settings, self.free_host)?,
        };
        let context = self.context(ContextSettings { cells, batch, ..self.settings })?;
        let kind = CacheKind::of(&self.model);
        let cache_ram =
            self.spec.settings.cache_ram.unwrap_or(sizing::default_cache_ram(self.free_host));
        self.info.cache_type = kind.has_cells().then_some(self.settings.cache_type);
        self.info.cache_ram = Some(cache_ram);
        let prompter =
            Prompter::new(&self.model, &self.header, &self.tokenizer, encoder, self.info.context);
        prompter.describe(&mut self.info.capabilities);
        let stepper = TextStepper::new(
            KvCache::new(context, kind, cache_ram.saturating_mul(1 << 20)),
            self.info.device == Device::Cpu,
            self.spec.settings.threads.is_none(),
            prompter.load.clone(),
        );
        Ok(Box::new(TextRunner::new(&self.model, self.spec, prompter, stepper)))
    }

    fn speech(&mut self, projector: &Path, family: Family) -> Result<Box<dyn Backend>> {
        if self.spec.settings.parallel.is_some_and(|parallel| parallel > 1) {
            return Err(Error::unsupported(
                "parallel",
                "a speech model runs one request at a time",
            ));
        }
        let projector = self.projector(projector)?;
        let context = self.context(ContextSettings {
            cells: (self.spec.settings.context)
                .unwrap_or(self.model.trained_context().min(DEFAULT_SPEECH_CONTEXT)),
            sequences: 1,
            hidden_states: matches!(family, Family::Speaker(_)),
            ..self.settings
        })?;
        let Self { model, tokenizer, header, monitor, .. } = self;
        match family {
            Family::Speaker(family) => {
                let synthesizer = Synthesizer::new(context, projector)?;
                Speaker::new(family, synthesizer, tokenizer, header, monitor.cancel)
                    .map(Sequential::boxed)
            }
            Family::Recognizer(family) => {
                Recognizer::new(family, model, context, projector, tokenizer).map(Sequential::boxed)
            }
        }
    }

    fn projector(&mut self, projector: &Path) -> Result<Projector> {
        let settings = ProjectorSettings {
            use_gpu: self.info.device == Device::Gpu,
            threads: self.info.threads,
            image_tokens: self.spec.settings.image_tokens,
            cancel_points: self.cancel_points,
        };
        let projector = with_progress(self.monitor, "the projector", |report| {
            Projector::load(projector, &self.model, settings, report)
        })?;
        self.info.projector_device =
            Some(if projector.on_gpu() { Device::Gpu } else { Device::Cpu });
        Ok(projector)
    }

    fn context(&mut self, settings: ContextSettings) -> Result<Context> {
        let trained = self.model.trained_context();
        if settings.cells > trained {
            tracing::info!(
                "the model was trained on {trained} tokens, so longer prompts may get poor replies"
            );
        }
        (self.info.context, self.info.parallel) = (settings.cells, settings.sequences);
        Context::new(&self.model, settings)
    }
}

fn read_projector(path: &Path) -> Result<(&Path, Header)> {
    let header = Header::read(path)?;
    if header.architecture() != "clip" {
        return Err(Error::invalid(
            "projector",
            format!("{} is a model, not a projector", path.display()),
        ));
    }
    Ok((path, header))
}

/// Runs a native load, with the callback through which it reports and is cancelled.
fn with_progress<T>(
    monitor: Monitor,
    item: &str,
    load: impl FnOnce(&dyn Fn(f32) -> bool) -> Result<T>,
) -> Result<T> {
    let reported = Cell::new(None);
    let loaded = load(&|share| {
        let percent = (share * 100.0) as u64;
        if reported.replace(Some(percent)) != Some(percent) {
            (monitor.report)(Progress::new(Stage::Load, item, percent, Some(100)));
        }
        !monitor.cancel.is_cancelled()
    });
    monitor.cancel.check().and(loaded)
}
