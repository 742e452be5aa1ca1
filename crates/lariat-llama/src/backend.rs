//! Answers for the tokenizer, and passes every other job to the part that runs the model.

use std::rc::Rc;

use lariat_core::{
    Backend, CancelToken, Detokenize, Host, Job, Output, RequestId, Result, Tokenize, undeclared,
};

use crate::tokenizer::Tokenizer;

pub struct LlamaBackend {
    pub tokenizer: Rc<Tokenizer>,
    /// Text, speech or an encoder. Absent for a model that can only be used to tokenize.
    pub runner: Option<Box<dyn Backend>>,
}

impl Backend for LlamaBackend {
    fn admit(&mut self, id: RequestId, job: &Job, cancel: &CancelToken) -> Result<Option<Output>> {
        match job {
            Job::Tokenize(Tokenize(text)) => {
                let tokens = self.tokenizer.encode(text).into_iter().map(|token| token as u32);
                Ok(Some(Output::Tokens(tokens.collect())))
            }
            Job::Detokenize(Detokenize(tokens)) => {
                Ok(Some(Output::Text(self.tokenizer.decode(tokens)?)))
            }
            _ => self.runner.as_mut().ok_or_else(|| undeclared(job))?.admit(id, job, cancel),
        }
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
