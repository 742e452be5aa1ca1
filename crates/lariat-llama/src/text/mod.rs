//! Text generation: many requests in one batch, over one shared KV cache.

mod admission;
mod cache;
mod cache_compatibility;
mod cost_model;
mod draft;
mod generation;
mod image_limit;
mod media;
mod prompter;
mod reply_pipeline;
mod saved;
mod stepper;
mod threads;

use std::collections::BTreeMap;
use std::rc::Rc;

pub use cache::{CacheKind, KvCache};
use cache_compatibility::{Adapters, CacheCompatibility};
use lariat_core::{
    Backend, CancelToken, Chat, Complete, Host, Job, LoadSpec, Output, RequestId, RestoreCache,
    Result, SaveCache, SetAdapters, undeclared,
};
pub use media::MediaEncoder;
pub use prompter::Prompter;
use saved::{CacheJob, CacheWork};
pub use stepper::TextStepper;

use crate::ffi::Model;

/// The most tokens of text in one pass: llama.cpp's own micro-batch size, at which prefill is fastest.
pub const PASS_TOKENS: usize = 512;

/// A model that chats and completes.
pub struct TextRunner {
    prompter: Prompter,
    stepper: TextStepper,
    /// The adapters for requests that arrive from now on.
    adapters: Adapters,
    cache_jobs: BTreeMap<RequestId, CacheJob>,
    model: Rc<Model>,
    spec: LoadSpec,
}

impl TextRunner {
    pub fn new(
        model: &Rc<Model>,
        spec: &LoadSpec,
        prompter: Prompter,
        stepper: TextStepper,
    ) -> Self {
        Self {
            prompter,
            stepper,
            adapters: Adapters::default(),
            cache_jobs: BTreeMap::new(),
            model: Rc::clone(model),
            spec: spec.clone(),
        }
    }

    fn add_cache_job(
        &mut self,
        id: RequestId,
        work: CacheWork,
        file: &std::path::Path,
        cancel: &CancelToken,
    ) {
        self.cache_jobs.insert(
            id,
            CacheJob {
                work,
                file: file.to_owned(),
                adapters: self.adapters.clone(),
                cancel: cancel.clone(),
            },
        );
    }
}

impl Backend for TextRunner {
    fn admit(&mut self, id: RequestId, job: &Job, cancel: &CancelToken) -> Result<Option<Output>> {
        let (mut generation, options) = match job {
            Job::Chat(Chat { messages, options }) => {
                (self.prompter.chat(messages, options, cancel)?, options)
            }
            Job::Complete(Complete { prompt, options }) => {
                (self.prompter.complete(prompt, options, cancel)?, options)
            }
            Job::SaveCache(SaveCache { messages, options, file }) => {
                let tokens = self.prompter.tokens(messages, options, cancel)?;
                self.add_cache_job(id, CacheWork::Save(tokens), file, cancel);
                return Ok(None);
            }
            Job::RestoreCache(RestoreCache { file, offset }) => {
                self.add_cache_job(id, CacheWork::Restore { offset: *offset }, file, cancel);
                return Ok(None);
            }
            Job::SetAdapters(SetAdapters(adapters)) => {
                self.adapters = self.adapters.changed_to(adapters, &self.model, cancel)?;
                return Ok(Some(Output::Adapters(adapters.clone())));
            }
            _ => return Err(undeclared(job)),
        };
        generation.compatibility = CacheCompatibility {
            adapters: self.adapters.clone(),
            alone: options.reproducible.then_some(id),
        };
        self.stepper.add(id, generation);
        Ok(None)
    }

    fn step(&mut self, runnable: &[RequestId], host: &dyn Host) {
        if let Some((&id, job)) =
            self.cache_jobs.first_key_value().filter(|(id, _)| host.enter(**id))
            && let Some(moved) = job.run(id, &mut self.stepper, &self.spec, runnable).transpose()
        {
            self.cache_jobs.remove(&id);
            return host.finish(id, moved.map(Output::Cached));
        }
        self.stepper.step(runnable, host);
    }

    fn remove(&mut self, id: RequestId) {
        self.cache_jobs.remove(&id);
        self.stepper.remove(id);
    }

    fn rest(&mut self) {
        self.stepper.rest();
    }
}
