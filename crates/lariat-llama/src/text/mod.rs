//! Text generation: many requests in one batch, over one shared KV cache.

mod generation;
mod pace;
mod prompter;
mod slots;
mod stepper;

use lariat_core::{CancelToken, Host, Job, RequestId, Result};
pub use prompter::Prompter;
pub use stepper::TextStepper;

use crate::backend::{Specialist, wrong_job};

/// A model that chats and completes.
pub struct Writer {
    pub prompter: Prompter,
    pub stepper: TextStepper,
}

impl Specialist for Writer {
    fn admit(&mut self, id: RequestId, job: &Job, cancel: &CancelToken) -> Result<()> {
        let generation = match job {
            Job::Chat { messages, options, .. } => self.prompter.chat(messages, options, cancel),
            Job::Complete { prompt, options, .. } => {
                self.prompter.complete(prompt, options, cancel)
            }
            _ => Err(wrong_job()),
        };
        generation.map(|generation| self.stepper.add(id, generation))
    }

    fn step(&mut self, runnable: &[RequestId], host: &dyn Host) {
        self.stepper.step(runnable, host);
    }

    fn remove(&mut self, id: RequestId) {
        self.stepper.remove(id);
    }

    fn rest(&mut self) {
        self.stepper.rest();
    }
}
