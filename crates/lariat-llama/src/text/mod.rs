//! Text generation: many requests in one batch, over one shared KV cache.

mod cache;
mod draft;
mod generation;
mod image_limit;
mod media;
mod pace;
mod prompter;
mod regime;
mod saved;
mod seats;
mod stepper;
mod threads;
mod voice;

use std::collections::BTreeMap;
use std::rc::Rc;

pub use cache::{CacheKind, KvCache};
use lariat_core::{Adapter, CancelToken, Host, Job, LoadSpec, Output, RequestId, Result};
pub use media::Senses;
pub use prompter::Prompter;
use regime::{Adapters, Regime};
use saved::{CacheJob, CacheWork};
pub use stepper::{PASS_TOKENS, TextStepper};

use crate::backend::{Specialist, wrong_job};
use crate::ffi::Model;

/// A model that chats and completes.
pub struct Writer {
    prompter: Prompter,
    stepper: TextStepper,
    /// Those of the requests that arrive from now on.
    adapters: Adapters,
    cache_jobs: BTreeMap<RequestId, CacheJob>,
    model: Rc<Model>,
    spec: LoadSpec,
}

impl Writer {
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

impl Specialist for Writer {
    fn admit(&mut self, id: RequestId, job: &Job, cancel: &CancelToken) -> Result<()> {
        let (mut generation, options) = match job {
            Job::Chat { messages, options } => {
                (self.prompter.chat(messages, options, cancel)?, options)
            }
            Job::Complete { prompt, options } => {
                (self.prompter.complete(prompt, options, cancel)?, options)
            }
            Job::SaveCache { messages, options, file } => {
                let tokens = self.prompter.tokens(messages, options, cancel)?;
                self.add_cache_job(id, CacheWork::Save(tokens), file, cancel);
                return Ok(());
            }
            Job::RestoreCache { file, offset } => {
                self.add_cache_job(id, CacheWork::Restore { offset: *offset }, file, cancel);
                return Ok(());
            }
            _ => return Err(wrong_job()),
        };
        generation.regime =
            Regime { adapters: self.adapters.clone(), alone: options.reproducible.then_some(id) };
        self.stepper.add(id, generation);
        Ok(())
    }

    fn set_adapters(&mut self, adapters: &[Adapter], cancel: &CancelToken) -> Result<()> {
        self.adapters
            .changed_to(adapters, &self.model, cancel)
            .map(|changed| self.adapters = changed)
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
