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
use std::path::PathBuf;
use std::sync::Arc;

use cache::Salt;
pub use cache::{CacheKind, KvCache};
use cache_compatibility::{Adapters, CacheCompatibility};
use lariat_core::{
    Backend, CancelToken, Error, Host, Job, LoadSpec, Output, Preparation, Preparer, RequestId,
    RestoreCache, Result, SetAdapters, undeclared,
};
pub use media::MediaEncoder;
use prompter::Prepared;
pub use prompter::Prompter;
use saved::{CacheJob, CacheWork};
pub use stepper::TextStepper;

use crate::ffi::Model;

/// The most tokens of text in one pass: llama.cpp's own micro-batch size, at which prefill is fastest.
pub const PASS_TOKENS: usize = 512;

/// A model that chats and completes.
pub struct TextRunner {
    prompter: Arc<Prompter>,
    stepper: TextStepper,
    /// The adapters for requests that arrive from now on.
    adapters: Adapters,
    cache_jobs: BTreeMap<RequestId, CacheJob>,
    model: Arc<Model>,
    spec: LoadSpec,
}

impl TextRunner {
    pub fn new(
        model: &Arc<Model>,
        spec: &LoadSpec,
        prompter: Prompter,
        stepper: TextStepper,
    ) -> Self {
        Self {
            prompter: Arc::new(prompter),
            stepper,
            adapters: Adapters::default(),
            cache_jobs: BTreeMap::new(),
            model: Arc::clone(model),
            spec: spec.clone(),
        }
    }

    fn add_cache_job(
        &mut self,
        id: RequestId,
        work: CacheWork,
        file: PathBuf,
        salt: Salt,
        cancel: &CancelToken,
    ) {
        self.cache_jobs.insert(
            id,
            CacheJob { work, file, salt, adapters: self.adapters.clone(), cancel: cancel.clone() },
        );
    }
}

impl Backend for TextRunner {
    fn admit(&mut self, id: RequestId, job: &Job, cancel: &CancelToken) -> Result<Option<Output>> {
        match job {
            Job::RestoreCache(RestoreCache { file, offset, cache_salt }) => {
                let (work, salt) = (CacheWork::Restore { offset: *offset }, Salt::new(cache_salt));
                self.add_cache_job(id, work, file.clone(), salt, cancel);
                Ok(None)
            }
            Job::SetAdapters(SetAdapters(adapters)) => {
                self.adapters = self.adapters.changed_to(adapters, &self.model, cancel)?;
                Ok(Some(Output::Adapters(adapters.clone())))
            }
            _ => Err(undeclared(job)),
        }
    }

    fn preparer(&self) -> Option<Arc<dyn Preparer>> {
        Some(Arc::clone(&self.prompter) as _)
    }

    fn admit_prepared(
        &mut self,
        id: RequestId,
        prepared: Preparation,
        cancel: &CancelToken,
    ) -> Result<Option<Output>> {
        let foreign = |_| Error::inference("the request was prepared for another backend");
        match *prepared.downcast().map_err(foreign)? {
            Prepared::Generate { mut generation, is_reproducible } => {
                generation.cancel = cancel.clone();
                generation.compatibility = CacheCompatibility {
                    adapters: self.adapters.clone(),
                    alone: is_reproducible.then_some(id),
                };
                self.stepper.add(id, *generation);
            }
            Prepared::Save { tokens, file, salt } => {
                self.add_cache_job(id, CacheWork::Save(tokens), file, salt, cancel);
            }
        }
        Ok(None)
    }

    fn step(&mut self, runnable: &[RequestId], host: &dyn Host) {
        if let Some((&id, job)) =
            self.cache_jobs.first_key_value().filter(|(id, _)| host.enter(**id))
            && let Some(moved) =
                job.run(id, &mut self.stepper, &self.spec, runnable, host).transpose()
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
