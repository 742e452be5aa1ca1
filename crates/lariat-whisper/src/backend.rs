//! Loads a checkpoint, and steps through requests on threads of its own.

use std::collections::HashMap;
use std::thread::JoinHandle;

use lariat_core::{
    Backend, CancelToken, Device, Error, Feature, Host, Job, LoadSpec, ModelInfo, Monitor, Output,
    RequestId, Result, Runtime,
};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::checkpoint::{Config, folder_of, name};
use crate::listener::Listener;
use crate::recording::Recording;

struct Whisper {
    info: ModelInfo,
    listener: Listener,
    /// A step is a whole window, so the model keeps nothing of a request between steps.
    requests: HashMap<RequestId, (Recording, CancelToken)>,
    threads: Threads,
}

/// Loads the checkpoint whose safetensors files `spec` names.
pub fn load(spec: &LoadSpec, monitor: Monitor) -> Result<Box<dyn Backend>> {
    let folder = folder_of(&spec.weights)?;
    let config = Config::read(folder)?;
    refuse_settings(spec, &config)?;
    let listener = Listener::load(&spec.weights, &config, monitor)?;

    let mut info = ModelInfo::default();
    (info.name, info.architecture) = (name(folder), "whisper".into());
    (info.runtime, info.device) = (Runtime::Whisper, Device::Cpu);
    (info.context, info.vocabulary) = (config.max_target_positions, config.vocab_size);
    info.threads = spec.threads.unwrap_or(num_cpus::get().min(num_cpus::get_physical()));
    info.parallel = 1;
    let kind = format!("{} is a speech recogniser", info.name);
    for feature in [Feature::Chat, Feature::Completion, Feature::Tokenize, Feature::Speak] {
        info.capabilities.set(feature, Some(&kind));
    }
    info.capabilities.set(Feature::Transcribe, None);
    let is_english_only = listener.vocabulary.languages.is_empty();
    info.capabilities
        .set(Feature::Translate, is_english_only.then_some("the model knows only English"));
    let threads = Threads::start(info.threads)?;
    Ok(Box::new(Whisper { info, listener, requests: HashMap::new(), threads }))
}

fn refuse_settings(spec: &LoadSpec, config: &Config) -> Result<()> {
    let context = config.max_target_positions;
    let refusals = [
        (
            !matches!(spec.device, Device::Auto | Device::Cpu),
            "that device",
            "Whisper runs on the CPU".into(),
        ),
        (spec.projector.is_some(), "a projector", "Whisper has its own encoder".into()),
        (spec.image_tokens.is_some(), "image_tokens", "Whisper takes no images".into()),
        (spec.cache_type.is_some(), "cache_type", "it applies to text models".into()),
        (spec.cache_ram.is_some(), "cache_ram", "it applies to text models".into()),
        (
            spec.context.is_some_and(|wanted| wanted != context),
            "context",
            format!("Whisper's is fixed at {context} tokens"),
        ),
    ];
    let refusal = refusals.into_iter().find(|(is_asked, ..)| *is_asked);
    refusal.map_or(Ok(()), |(_, setting, reason)| Err(Error::unsupported(setting, reason)))
}

impl Backend for Whisper {
    fn info(&self) -> ModelInfo {
        self.info.clone()
    }

    fn admit(&mut self, id: RequestId, job: &Job, cancel: &CancelToken) -> Result<Option<Output>> {
        let Job::Transcribe { audio, options } = job else {
            return Err(Error::unsupported("this request", "the model cannot do it"));
        };
        let recording = Recording::open(audio, options, &self.listener)?;
        self.requests.insert(id, (recording, cancel.clone()));
        Ok(None)
    }

    fn step(&mut self, runnable: &[RequestId], host: &dyn Host) {
        let Some(&id) = runnable.first().filter(|&&id| host.enter(id)) else { return };
        let Some((recording, cancel)) = self.requests.get_mut(&id) else { return };
        let watch = || {
            host.checkpoint();
            // Not through its constructors, whose backtrace can take 100 ms to print.
            cancel.check().map_err(|error| candle_core::Error::Msg(error.to_string()))
        };
        let step = || recording.step(&self.listener, &|event| host.emit(id, event), &watch);
        let outcome = self.threads.pool.install(step);
        if let Some(outcome) = cancel.check().and(outcome).transpose() {
            self.remove(id);
            host.finish(id, outcome.map(Output::Transcript));
        }
    }

    fn remove(&mut self, id: RequestId) {
        self.requests.remove(&id);
    }
}

/// candle works on whichever rayon pool it is called from, so the host's global one is left alone.
struct Threads {
    pool: ThreadPool,
    /// Dropped after the pool, which only tells its threads to end.
    _handles: Joined,
}

struct Joined(Vec<JoinHandle<()>>);

impl Threads {
    fn start(count: usize) -> Result<Self> {
        let mut handles = Vec::new();
        let builder = ThreadPoolBuilder::new().num_threads(count).spawn_handler(|thread| {
            let named = std::thread::Builder::new().name("lariat-worker".into());
            named.spawn(|| thread.run()).map(|handle| handles.push(handle))
        });
        let not_started =
            |error| Error::model(format!("{count} threads could not be started: {error}"));
        Ok(Self { pool: builder.build().map_err(not_started)?, _handles: Joined(handles) })
    }
}

impl Drop for Joined {
    fn drop(&mut self) {
        self.0.drain(..).for_each(|handle| drop(handle.join()));
    }
}
