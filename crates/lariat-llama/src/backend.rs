//! Routes each job to the part of a loaded model that does it.

use std::rc::Rc;

use lariat_core::{
    Adapter, Backend, CancelToken, Error, Host, Job, ModelInfo, Output, RequestId, Result,
};

use crate::tokenizer::Tokenizer;

/// The work that a kind of model is for. The methods are those of [`Backend`].
pub trait Specialist {
    fn admit(&mut self, id: RequestId, job: &Job, cancel: &CancelToken) -> Result<()>;
    fn step(&mut self, runnable: &[RequestId], host: &dyn Host);
    fn remove(&mut self, id: RequestId);
    fn rest(&mut self);

    fn set_adapters(&mut self, _adapters: &[Adapter], _cancel: &CancelToken) -> Result<()> {
        Err(wrong_job())
    }
}

/// For a job outside the capabilities, which the worker checks first.
pub fn wrong_job() -> Error {
    Error::unsupported("this request", "the model cannot do it")
}

pub struct LlamaBackend {
    pub info: ModelInfo,
    pub tokenizer: Rc<Tokenizer>,
    /// Absent for a model that can only be used to tokenize.
    pub specialist: Option<Box<dyn Specialist>>,
}

impl Backend for LlamaBackend {
    fn info(&self) -> ModelInfo {
        self.info.clone()
    }

    fn admit(&mut self, id: RequestId, job: &Job, cancel: &CancelToken) -> Result<Option<Output>> {
        match job {
            Job::Tokenize { text } => {
                let tokens = self.tokenizer.encode(text).into_iter().map(|token| token as u32);
                Ok(Some(Output::Tokens(tokens.collect())))
            }
            Job::SetAdapters { adapters } => {
                self.specialist.as_mut().ok_or_else(wrong_job)?.set_adapters(adapters, cancel)?;
                Ok(Some(Output::Adapters(adapters.clone())))
            }
            Job::Detokenize { tokens } => Ok(Some(Output::Text(self.tokenizer.decode(tokens)?))),
            _ => self
                .specialist
                .as_mut()
                .ok_or_else(wrong_job)?
                .admit(id, job, cancel)
                .map(|()| None),
        }
    }

    fn step(&mut self, runnable: &[RequestId], host: &dyn Host) {
        self.specialist.iter_mut().for_each(|specialist| specialist.step(runnable, host));
    }

    fn remove(&mut self, id: RequestId) {
        self.specialist.iter_mut().for_each(|specialist| specialist.remove(id));
    }

    fn rest(&mut self) {
        self.specialist.iter_mut().for_each(|specialist| specialist.rest());
    }
}
