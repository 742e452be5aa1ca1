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
use crate::text::{Prompter, Senses, TextStepper, Writer};
use crate::tokenizer::Tokenizer;
use crate::{Header, placement};

const DEFAULT_TEXT_CONTEXT: usize = 8192;
/// Holds the longest passage of speech or window of audio, with room to spare.
const DEFAULT_SPEECH_CONTEXT: usize = 2048;
const DEFAULT_PARALLEL: usize = 4;
/// llama.cpp's own micro-batch size, at which prefill is fastest.
const BATCH_TOKENS: usize = 512;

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
    let context = ContextSettings {
        cells: spec.context.unwrap_or(DEFAULT_TEXT_CONTEXT),
        sequences: spec.parallel.unwrap_or(DEFAULT_PARALLEL),
        batch: BATCH_TOKENS,
        threads,
        hidden_states: false,
    };
    let company = Company {
        context,
        projector_bytes: projector.as_ref().map_or(0, |(_, header)| header.bytes as usize),
    };
    let offload = placement::choose(spec, company)?;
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

    let mut loading = Loading { spec, monitor, checkpoints, header, model, tokenizer, info };
    let specialist = loading.specialist(projector)?;
    if spec.image_tokens.is_some() && !loading.info.capabilities.supports(Feature::ImageInput) {
        return Err(Error::unsupported("image_tokens", "the model takes no images"));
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
        let context = self.context(
            DEFAULT_TEXT_CONTEXT,
            self.spec.parallel.unwrap_or(DEFAULT_PARALLEL),
            false,
        )?;
        let prompter =
            Prompter::new(&self.model, &self.header, &self.tokenizer, senses, self.info.context);
        prompter.describe(&mut self.info.capabilities);
        let stepper = TextStepper::new(
            context,
            self.model.is_recurrent(),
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
        let context = self.context(DEFAULT_SPEECH_CONTEXT, 1, speaks)?;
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

    fn context(
        &mut self,
        default_cells: usize,
        sequences: usize,
        hidden_states: bool,
    ) -> Result<Context> {
        let trained = self.model.trained_context();
        let cells = self.spec.context.unwrap_or(trained.min(default_cells));
        if cells > trained {
            tracing::info!(
                "the model was trained on {trained} tokens, so longer prompts may get poor replies"
            );
        }
        (self.info.context, self.info.parallel) = (cells, sequences);
        let threads = self.info.threads;
        Context::new(
            &self.model,
            ContextSettings { cells, sequences, batch: BATCH_TOKENS, threads, hidden_states },
        )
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
