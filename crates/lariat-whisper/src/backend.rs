//! Loads a checkpoint, and steps through requests on threads of its own.

use std::thread::JoinHandle;

use lariat_core::{
    CancelToken, Device, Error, Feature, Job, Kernels, LoadSpec, Loaded, ModelInfo, Monitor,
    Output, Prepared, Result, Sequential, SequentialModel, Step, StepContext, undeclared,
};
use lariat_kernels::Level;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::checkpoint::{Config, folder_of, name};
use crate::listener::Listener;
use crate::recording::Recording;

struct Transcriber {
    listener: Listener,
    threads: Threads,
}

/// Loads the checkpoint whose safetensors files `spec` names.
pub fn load(spec: &LoadSpec, monitor: Monitor) -> Result<Loaded> {
    let folder = folder_of(&spec.weights)?;
    let config = Config::read(folder)?;
    refuse_settings(spec, &config)?;
    let kernels = match spec.settings.kernels {
        Kernels::Stock => None,
        _ => Level::choose().map_err(|cause| Error::invalid("kernels", cause))?.ok(),
    };
    let listener = Listener::load(&spec.weights, &config, kernels, monitor)?;

    let mut info = ModelInfo::default();
    (info.name, info.architecture) = (name(folder), "whisper".into());
    info.device = Device::Cpu;
    (info.context, info.vocabulary) = (config.max_target_positions, config.vocab_size);
    info.threads = spec.settings.threads.unwrap_or(num_cpus::get().min(num_cpus::get_physical()));
    (info.parallel, info.kernels) = (1, kernels.map(|level| level.to_string()));
    let kind = format!("{} is a speech recogniser", info.name);
    for feature in [Feature::Chat, Feature::Completion, Feature::Tokenize, Feature::Speak] {
        info.capabilities.set(feature, Some(&kind));
    }
    info.capabilities.set(Feature::Transcribe, None);
    info.capabilities.set(Feature::WordTimes, None);
    let cannot_translate = if listener.vocabulary.languages.is_empty() {
        Some("the model knows only English")
    } else {
        // The decoders of large-v3-turbo and its like were cut down, and then trained again.
        (config.decoder_layers < config.encoder_layers)
            .then_some("turbo and distilled models were trained for transcription only")
    };
    info.capabilities.set(Feature::Translate, cannot_translate);
    let threads = Threads::start(info.threads)?;
    Ok(Loaded { info, backend: Sequential::boxed(Transcriber { listener, threads }) })
}

fn refuse_settings(spec: &LoadSpec, config: &Config) -> Result<()> {
    let context = config.max_target_positions;
    if !matches!(spec.settings.device, Device::Auto | Device::Cpu) {
        return Err(Error::unsupported("that device", "Whisper runs on the CPU"));
    }
    if spec.settings.context.is_some_and(|wanted| wanted != context) {
        return Err(Error::unsupported(
            "context",
            format!("Whisper's is fixed at {context} tokens"),
        ));
    }
    Ok(())
}

impl SequentialModel for Transcriber {
    type Request = Recording;

    fn prepare(&self, job: &Job, _: &CancelToken) -> Result<Prepared<Recording>> {
        let Job::Transcribe(request) = job else { return Err(undeclared(job)) };
        Recording::open(request, &self.listener).map(Prepared::Queued)
    }

    /// A step is a whole window, so the model keeps nothing of a request between steps.
    fn step(&mut self, recording: &mut Recording, step: &StepContext) -> Result<Step> {
        let watch = || {
            (step.alive)();
            // candle's own constructors capture a backtrace, which can take 100 ms to print.
            step.cancel.check().map_err(|error| candle_core::Error::Msg(error.to_string()))
        };
        let listener = &self.listener;
        let outcome = self.threads.pool.install(|| recording.step(listener, step.emit, &watch));
        let transcript = step.cancel.check().and(outcome)?;
        Ok(transcript.map_or(Step::Between, |done| Step::Done(Output::Transcript(done))))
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
