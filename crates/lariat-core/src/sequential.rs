//! The scheduler for models that run one request at a time.

use std::collections::HashMap;

use crate::{Backend, CancelToken, Event, Host, Job, Output, RequestId, Result};

/// A model that works through one request in steps. [`Sequential`] makes a [`Backend`] of it.
pub trait SequentialModel {
    /// A request and how far it has come.
    type Request;

    /// Checks a job and gets it ready, with no change to what is running.
    fn prepare(&self, job: &Job, cancel: &CancelToken) -> Result<Prepared<Self::Request>>;

    /// Does one bounded piece of a request.
    fn step(&mut self, request: &mut Self::Request, context: &StepContext) -> Result<Step>;

    /// There is nothing to run for now, so threads should stop spinning.
    fn rest(&self) {}
}

/// What came of preparing a job.
pub enum Prepared<R> {
    /// It needed no model pass.
    Answered(Output),
    /// It waits for its turn.
    Queued(R),
}

/// What a step can see of its request's caller, and tell it.
pub struct StepContext<'a> {
    /// Set when the request is to stop.
    pub cancel: &'a CancelToken,
    /// Streams an event.
    pub emit: &'a (dyn Fn(Event) + Sync),
    /// Shows that a long native call is still working.
    pub alive: &'a (dyn Fn() + Sync),
}

/// Where a step has left its request.
pub enum Step {
    /// The model holds state of this request, which another would destroy.
    Holding,
    /// The request can be set aside here.
    Between,
    /// It has ended.
    Done(Output),
}

/// Gives a [`SequentialModel`] its requests in order.
pub struct Sequential<M: SequentialModel> {
    requests: HashMap<RequestId, (M::Request, CancelToken)>,
    /// The request whose state the model holds.
    holder: Option<RequestId>,
    model: M,
}

impl<M: SequentialModel + 'static> Sequential<M> {
    /// The model as a backend.
    pub fn boxed(model: M) -> Box<dyn Backend> {
        Box::new(Self { requests: HashMap::new(), holder: None, model })
    }
}

impl<M: SequentialModel> Backend for Sequential<M> {
    fn admit(&mut self, id: RequestId, job: &Job, cancel: &CancelToken) -> Result<Option<Output>> {
        match self.model.prepare(job, cancel)? {
            Prepared::Answered(output) => return Ok(Some(output)),
            Prepared::Queued(request) => self.requests.insert(id, (request, cancel.clone())),
        };
        Ok(None)
    }

    fn step(&mut self, runnable: &[RequestId], host: &dyn Host) {
        // A holder goes on even while its reader is behind, since it would block those that wait.
        let Some(id) = self.holder.or(runnable.first().copied()).filter(|&id| host.enter(id))
        else {
            return;
        };
        let Some((request, cancel)) = self.requests.get_mut(&id) else { return };
        let context = StepContext {
            cancel,
            emit: &|event| host.emit(id, event),
            alive: &|| host.heartbeat(),
        };
        let outcome = match self.model.step(request, &context) {
            Ok(Step::Holding) => return self.holder = Some(id),
            Ok(Step::Between) => return self.holder = None,
            Ok(Step::Done(output)) => Ok(output),
            Err(error) => Err(error),
        };
        self.remove(id);
        host.finish(id, outcome);
    }

    fn remove(&mut self, id: RequestId) {
        self.requests.remove(&id);
        self.holder.take_if(|holder| *holder == id);
    }

    fn rest(&mut self) {
        self.model.rest();
    }
}
