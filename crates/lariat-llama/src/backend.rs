//! Loads a GGUF model, and routes each job to the part that does it.

use std::cell::Cell;
use std::rc::Rc;

use lariat_core::{
    Backend, CancelToken, Device, Error, Feature, Host, Job, LoadSpec, ModelInfo, Monitor, Output,
    Progress, RequestId, Result, Runtime, Stage,
};

use crate::Header;
use crate::ffi::{self, Context, ContextSettings, Model, Vocab};
use crate::text::{Prompter, TextStepper};
use crate::tokenizer::Tokenizer;

const DEFAULT_CONTEXT_CAP: usize = 8192;
const DEFAULT_PARALLEL: usize = 4;
/// llama.cpp's own micro-batch size, at which prefill is fastest.
const BATCH_TOKENS: usize = 512;

struct LlamaBackend {
    info: ModelInfo,
    tokenizer: Rc<Tokenizer>,
    /// Absent for a model that does not generate text.
    text: Option<(Prompter, TextStepper)>,
}

/// Loads the model that `spec` names.
pub fn load(spec: &LoadSpec, monitor: Monitor) -> Result<Box<dyn Backend>> {
    let header = &Header::read_shards(&spec.weights)?;
    if spec.projector.is_some() {
        return Err(Error::unsupported(
            "a projector",
            "this version runs text only; name the model's own file",
        ));
    }
    if header.architecture() == "clip" {
        return Err(Error::model(
            "this file is a projector, not a model; pass it as the projector",
        ));
    }
    let device = choose_device(spec.device)?;
    let model = Rc::new(load_weights(spec, device, monitor)?);
    let vocab = Vocab::of(&model).ok_or_else(|| Error::model("the model has no tokenizer"))?;
    let tokenizer = Rc::new(Tokenizer::new(vocab, header)?);

    let mut info = ModelInfo::default();
    let file_name = spec.weights[0].file_stem().unwrap_or_default().to_string_lossy();
    info.name = header.text("general.name").unwrap_or(&file_name).to_owned();
    info.architecture = header.architecture().to_owned();
    info.runtime = Runtime::LlamaCpp;
    info.device = device;
    info.vocabulary = tokenizer.vocab.tokens().len();
    info.context = spec.context.unwrap_or(model.trained_context().min(DEFAULT_CONTEXT_CAP));
    // Threads spin at barriers, so one more than there are free cores is many times slower.
    info.threads = spec.threads.unwrap_or(num_cpus::get().min(num_cpus::get_physical()));
    info.parallel = spec.parallel.unwrap_or(DEFAULT_PARALLEL);
    info.capabilities.set(Feature::Tokenize, None);

    let reads_both_ways = header.architecture_key("attention.causal") == Some(&false.into());
    let text = if model.is_decoder_only() && !reads_both_ways {
        let prompter = Prompter::new(&model, header, &tokenizer, info.context);
        prompter.describe(&mut info.capabilities);
        let settings = ContextSettings {
            cells: info.context,
            sequences: info.parallel,
            batch: BATCH_TOKENS,
            threads: info.threads,
        };
        let context = Context::new(&model, settings)?;
        Some((prompter, TextStepper::new(context, model.is_recurrent(), device == Device::Cpu)))
    } else {
        let reason = format!("a {} model does not generate text token by token", info.architecture);
        info.capabilities.set(Feature::Chat, Some(&reason));
        info.capabilities.set(Feature::Completion, Some(&reason));
        None
    };
    monitor.cancel.check()?;
    Ok(Box::new(LlamaBackend { info, tokenizer, text }))
}

fn choose_device(wanted: Device) -> Result<Device> {
    match wanted {
        Device::Cpu => Ok(Device::Cpu),
        _ if !ffi::gpus().is_empty() => Ok(Device::Gpu),
        Device::Auto => Ok(Device::Cpu),
        _ => Err(Error::unsupported("device gpu", "this build finds no GPU")),
    }
}

fn load_weights(spec: &LoadSpec, device: Device, monitor: Monitor) -> Result<Model> {
    let reported = Cell::new(None);
    let model = Model::load(&spec.weights, device == Device::Gpu, &|share| {
        let percent = (share * 100.0) as u64;
        if reported.replace(Some(percent)) != Some(percent) {
            (monitor.report)(Progress::new(Stage::Load, "", percent, Some(100)));
        }
        !monitor.cancel.is_cancelled()
    });
    monitor.cancel.check().and(model)
}

impl Backend for LlamaBackend {
    fn info(&self) -> ModelInfo {
        self.info.clone()
    }

    fn admit(&mut self, id: RequestId, job: &Job, cancel: &CancelToken) -> Result<Option<Output>> {
        match (job, &mut self.text) {
            (Job::Tokenize { text }, _) => {
                let tokens = self.tokenizer.encode(text).into_iter().map(|token| token as u32);
                return Ok(Some(Output::Tokens(tokens.collect())));
            }
            (Job::Detokenize { tokens }, _) => {
                return Ok(Some(Output::Text(self.tokenizer.decode(tokens)?)));
            }
            (Job::Chat { messages, options }, Some((prompter, stepper))) => {
                stepper.add(id, prompter.chat(messages, options, cancel)?);
            }
            (Job::Complete { prompt, options }, Some((prompter, stepper))) => {
                stepper.add(id, prompter.complete(prompt, options, cancel)?);
            }
            _ => return Err(Error::unsupported("this request", "the model cannot do it")),
        }
        Ok(None)
    }

    fn step(&mut self, runnable: &[RequestId], host: &dyn Host) {
        if let Some((_, stepper)) = &mut self.text {
            stepper.step(runnable, host);
        }
    }

    fn remove(&mut self, id: RequestId) {
        if let Some((_, stepper)) = &mut self.text {
            stepper.remove(id);
        }
    }

    fn rest(&mut self) {
        if let Some((_, stepper)) = &self.text {
            stepper.rest();
        }
    }
}
