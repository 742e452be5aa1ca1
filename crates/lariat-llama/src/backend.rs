//! Answers for the tokenizer, and passes every other job to the part that runs the model.

use std::sync::Arc;

use lariat_core::{
    Backend, CancelToken, Detokenize, Host, Job, Output, Preparation, Preparer, RequestId, Result,
    Tokenize, undeclared,
};

use crate::tokenizer::Tokenizer;

pub struct LlamaBackend {
    preparer: Arc<LlamaPreparer>,
    /// Text, speech or an encoder. Absent for a model that can only be used to tokenize.
    runner: Option<Box<dyn Backend>>,
}

struct LlamaPreparer {
    tokenizer: Arc<Tokenizer>,
    of_runner: Option<Arc<dyn Preparer>>,
}

impl LlamaBackend {
    pub fn new(tokenizer: Arc<Tokenizer>, runner: Option<Box<dyn Backend>>) -> Self {
        let of_runner = runner.as_ref().and_then(|runner| runner.preparer());
        Self { preparer: Arc::new(LlamaPreparer { tokenizer, of_runner }), runner }
    }
}

impl Preparer for LlamaPreparer {
    fn takes(&self, job: &Job) -> bool {
        matches!(job, Job::Tokenize(_) | Job::Detokenize(_))
            || self.of_runner.as_ref().is_some_and(|runner| runner.takes(job))
    }

    /// What the tokenizer can answer is prepared as its answer.
    fn prepare(
        &self,
        job: &Job,
        choices: &[usize],
        cancel: &CancelToken,
    ) -> Result<Vec<Preparation>> {
        let answer = match (job, &self.of_runner) {
            (Job::Tokenize(Tokenize(text)), _) => {
                let tokens = self.tokenizer.encode(text)?;
                Output::Tokens(tokens.into_iter().map(|token| token as u32).collect())
            }
            (Job::Detokenize(Detokenize(tokens)), _) => {
                Output::Text(self.tokenizer.decode(tokens)?)
            }
            (_, Some(runner)) => return runner.prepare(job, choices, cancel),
            (_, None) => return Err(undeclared(job)),
        };
        Ok(std::iter::repeat_n(answer, choices.len()).map(|it| Box::new(it) as _).collect())
    }
}

impl Backend for LlamaBackend {
    fn admit(&mut self, id: RequestId, job: &Job, cancel: &CancelToken) -> Result<Option<Output>> {
        if !self.preparer.takes(job) {
            return self.runner.as_mut().ok_or_else(|| undeclared(job))?.admit(id, job, cancel);
        }
        let prepared = self.preparer.prepare(job, &[0], cancel)?.pop();
        self.admit_prepared(id, prepared.ok_or_else(|| undeclared(job))?, cancel)
    }

    fn preparer(&self) -> Option<Arc<dyn Preparer>> {
        Some(Arc::clone(&self.preparer) as _)
    }

    fn admit_prepared(
        &mut self,
        id: RequestId,
        prepared: Preparation,
        cancel: &CancelToken,
    ) -> Result<Option<Output>> {
        match (prepared.downcast::<Output>(), &mut self.runner) {
            (Err(prepared), Some(runner)) => runner.admit_prepared(id, prepared, cancel),
            (answer, _) => Ok(answer.ok().map(|answer| *answer)),
        }
    }

    fn sends_heartbeats(&self) -> bool {
        true
    }

    fn step(&mut self, runnable: &[RequestId], host: &dyn Host) {
        self.runner.iter_mut().for_each(|runner| runner.step(runnable, host));
    }

    fn remove(&mut self, id: RequestId) {
        self.runner.iter_mut().for_each(|runner| runner.remove(id));
    }

    fn rest(&mut self) {
        self.runner.iter_mut().for_each(|runner| runner.rest());
    }
}
