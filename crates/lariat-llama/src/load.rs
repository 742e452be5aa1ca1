//! Loads a GGUF model, and decides from its files what it is for.

use std::cell::Cell;
use std::path::Path;
use std::rc::Rc;

use lariat_core::{
    Backend, Device, Error, Feature, LoadSpec, ModelInfo, Monitor, Progress, Result, Runtime, Stage,
};

use crate::backend::{LlamaBackend, Specialist};
use crate::encoder::{self, Purpose};
use crate::ffi::{
    Company, Context, ContextSettings, Model, Projector, ProjectorSettings, Synthesizer, Vocab,
};
use crate::speech::{OneAtATime, Recognizer, Speaker, qwen};
use crate::text::{CacheKind, KvCache, PASS_TOKENS, Prompter, Senses, TextStepper, Writer};
use crate::tokenizer::Tokenizer;
use crate::{Header, placement, sizing};

/// Holds the longest passage of speech or window of audio, with room to spare.
const DEFAULT_SPEECH_CONTEXT: usize = 2048;
const DEFAULT_PARALLEL: usize = 4;

/// Loads the model that `spec` names.
pub fn load(spec: &LoadSpec, monitor: Monitor) -> Result<Box<dyn Backend>> {
    load_with(spec, monitor, true)
}

/// Loads a model whose projector cannot be interrupted, to measure what checkpoints change.
pub fn load_without_checkpoints(spec: &LoadSpec, monitor: Monitor) -> Result<Box<dyn Backend>> {
    load_with(spec, monitor, false)
}

struct Loading<'a> {
    spec: &'a LoadSpec,
    monitor: Monitor<'a>,
    checkpoints: bool,
    header: Header,
    model: Rc<Model>,
    tokenizer: Rc<Tokenizer>,
    info: ModelInfo,
    /// What the caller asked of a text model's context, with the least that it gets by default.
    settings: ContextSettings,
    /// The bytes of the host's memory that are free beside the weights.
    free_host: usize,
}

fn load_with(spec: &LoadSpec, monitor: Monitor, checkpoints: bool) -> Result<Box<dyn Backend>> {
    crate::cpu::check()?;
    let header = Header::read_shards(&spec.weights)?;
    if header.architecture() == "clip" {
        return Err(Error::model(
            "this file is a projector, not a model; pass it as the projector",
        ));
    }
    let projector = spec.projector.as_deref().map(read_projector).transpose()?;
    let threads = spec.threads.unwrap_or_else(crate::default_threads);
    let settings = ContextSettings {
        cells: spec.context.unwrap_or(sizing::LEAST_CONTEXT),
        sequences: spec.parallel.unwrap_or(DEFAULT_PARALLEL),
        batch: PASS_TOKENS,
        threads,
        hidden_states: false,
        cache_type: spec.cache_type.unwrap_or_default(),
    };
    let projector_bytes = projector.as_ref().map_or(0, |(_, header)| header.bytes as usize);
    let offload = placement::choose(spec, Company { context: settings, projector_bytes })?;
    // Mapped weights count as free memory, so this is read first and their size is taken off.
    let free_before = sizing::free_host_bytes();
    let (model, log) =
        with_progress(monitor, "", |report| Model::load(&spec.weights, offload, report))?;
    let model = Rc::new(model);
    let vocab = Vocab::of(&model).ok_or_else(|| Error::model("the model has no tokenizer"))?;
    let tokenizer = Rc::new(Tokenizer::new(vocab, &header)?);

    let mut info = ModelInfo::default();
    let file_name = spec.weights[0].file_stem().unwrap_or_default().to_string_lossy();
    info.name =
        header.text("general.name").or(spec.name.as_deref()).unwrap_or(&file_name).to_owned();
    info.architecture = header.architecture().to_owned();
    info.runtime = Runtime::LlamaCpp;
    info.weights = placement::weights_by_device(&log);
    info.device = placement::device_of(&info.weights);
    if spec.device == Device::Gpu && info.device == Device::Cpu {
        return Err(Error::model("no layer of the model fits in the GPU's free memory"));
    }
    info.vocabulary = tokenizer.vocab.tokens().len();
    info.threads = threads;
    info.capabilities.set(Feature::Tokenize, None);

    let host_weights = info.weights.get("CPU").map_or(0, |&bytes| bytes as usize);
    let free_host = free_before.saturating_sub(host_weights + projector_bytes);
    let mut loading =
        Loading { spec, monitor, checkpoints, header, model, tokenizer, info, settings, free_host };
    let specialist = loading.specialist(projector)?;
    if spec.image_tokens.is_some() && !loading.info.capabilities.supports(Feature::ImageInput) {
        return Err(Error::unsupported("image_tokens", "the model takes no images"));
    }
    if spec.cache_type.is_some() && loading.info.cache_type.is_none() {
        return Err(Error::unsupported("cache_type", "it applies to text models with attention"));
    }
    if spec.cache_ram.is_some() && loading.info.cache_ram.is_none() {
        return Err(Error::unsupported("cache_ram", "it applies to text models"));
    }
    monitor.cancel.check()?;
    Ok(Box::new(LlamaBackend { info: loading.info, tokenizer: loading.tokenizer, specialist }))
}

impl Loading<'_> {
    fn specialist(
        &mut self,
        projector: Option<(&Path, Header)>,
    ) -> Result<Option<Box<dyn Specialist>>> {
        let (speaks, listens) =
            (qwen::is_speaker(&self.header), qwen::is_recognizer(&self.tokenizer));
        let reads_both_ways =
            self.header.architecture_key("attention.causal") == Some(&false.into());
        let purpose = Purpose::of(&self.header, &self.model).filter(|_| !speaks && !listens);
        let writes = self.model.is_decoder_only() && !reads_both_ways && purpose.is_none();
        let kind = match (speaks, listens, writes) {
            (true, ..) => "a text-to-speech model",
            (_, true, _) => "a speech recogniser",
            (.., true) => "a text model",
            _ => "not a model that generates text",
        };
        let kind = purpose.map_or(kind, Purpose::kind);
        let features = [Feature::Chat, Feature::Completion, Feature::Speak, Feature::Transcribe];
        for feature in features.into_iter().chain(encoder::FEATURES) {
            self.info.capabilities.set(feature, Some(&format!("{} is {kind}", self.info.name)));
        }

        let feature = if speaks { Feature::Speak } else { Feature::Transcribe };
        match projector {
            Some((path, header)) if speaks || listens => {
                qwen::check_projector(&header, feature)?;
                self.info.capabilities.set(feature, None);
                return self.speech(path, speaks).map(Some);
            }
            None if speaks || listens => {
                self.info
                    .capabilities
                    .set(feature, Some("the model needs its projector, the mmproj file"));
                return Ok(None);
            }
            Some(_) if !writes => {
                return Err(Error::invalid(
                    "projector",
                    format!("the model is {kind}, which takes none"),
                ));
            }
            _ => {}
        }
        if let Some(purpose) = purpose {
            self.info.parallel = self.spec.parallel.unwrap_or(DEFAULT_PARALLEL);
            let Self { spec, header, model, tokenizer, info, .. } = self;
            return purpose.load(spec, header, model, tokenizer, info).map(Some);
        }
        writes.then(|| self.writer(projector.map(|(path, _)| path))).transpose()
    }

    fn writer(&mut self, projector: Option<&Path>) -> Result<Box<dyn Specialist>> {
        let senses = projector
            .map(|path| Senses::new(self.projector(path)?, self.spec.image_tokens))
            .transpose()?;
        let batch = senses.as_ref().map_or(PASS_TOKENS, |senses| senses.batch());
        let cells = match self.spec.context {
            Some(cells) => cells,
            None => sizing::default_context(&self.model, self.settings, self.free_host)?,
        };
        let context = self.context(ContextSettings { cells, batch, ..self.settings })?;
        let kind = CacheKind::of(&self.model);
        let cache_ram = self.spec.cache_ram.unwrap_or(sizing::default_cache_ram(self.free_host));
        self.info.cache_type = kind.has_cells().then_some(self.settings.cache_type);
        self.info.cache_ram = Some(cache_ram);
        let prompter =
            Prompter::new(&self.model, &self.header, &self.tokenizer, senses, self.info.context);
        prompter.describe(&mut self.info.capabilities);
        let stepper = TextStepper::new(
            KvCache::new(context, kind, cache_ram.saturating_mul(1 << 20)),
            self.info.device == Device::Cpu,
            self.spec.threads.is_none(),
        );
        Ok(Box::new(Writer::new(&self.model, self.spec, prompter, stepper)))
    }

    fn speech(&mut self, projector: &Path, speaks: bool) -> Result<Box<dyn Specialist>> {
        if self.spec.parallel.is_some_and(|parallel| parallel > 1) {
            return Err(Error::unsupported(
                "parallel",
                "a speech model runs one request at a time",
            ));
        }
        let projector = self.projector(projector)?;
        let context = self.context(ContextSettings {
            cells: (self.spec.context)
                .unwrap_or(self.model.trained_context().min(DEFAULT_SPEECH_CONTEXT)),
            sequences: 1,
            hidden_states: speaks,
            ..self.settings
        })?;
        Ok(if speaks {
            let synthesizer = Synthesizer::new(context, projector)?;
            Box::new(OneAtATime::new(Speaker::new(
                synthesizer,
                &self.tokenizer,
                &self.header,
                self.monitor.cancel,
            )?))
        } else {
            Box::new(OneAtATime::new(Recognizer::new(
                &self.model,
                context,
                projector,
                &self.tokenizer,
            )?))
        })
    }

    fn projector(&mut self, projector: &Path) -> Result<Projector> {
        let settings = ProjectorSettings {
            use_gpu: self.info.device == Device::Gpu,
            threads: self.info.threads,
            image_tokens: self.spec.image_tokens,
            checkpoints: self.checkpoints,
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
