//! Shares a model that has room for one request.

use std::collections::HashMap;

use lariat_core::{CancelToken, Event, Host, Job, Output, RequestId, Result};

use crate::backend::Specialist;

/// A model that works through a request in steps.
pub trait Machine {
    type Request;

    fn prepare(&self, job: &Job, cancel: &CancelToken) -> Result<Self::Request>;
    fn step(&mut self, request: &mut Self::Request, link: &Link) -> Result<Step>;
    fn rest(&self);
}

/// A request's line to its host, during a step.
pub struct Link<'a> {
    pub cancel: &'a CancelToken,
    pub emit: &'a dyn Fn(Event),
    pub alive: &'a (dyn Fn() + Sync),
}

pub enum Step {
    /// The model holds state of this request, which another would destroy.
    Holding,
    /// The request can be set aside here.
    Between,
    Done(Output),
}

pub struct OneAtATime<M: Machine> {
    requests: HashMap<RequestId, (M::Request, CancelToken)>,
    holder: Option<RequestId>,
    machine: M,
}

impl<M: Machine> OneAtATime<M> {
    pub fn new(machine: M) -> Self {
        Self { requests: HashMap::new(), holder: None, machine }
    }
}

impl<M: Machine> Specialist for OneAtATime<M> {
    fn admit(&mut self, id: RequestId, job: &Job, cancel: &CancelToken) -> Result<()> {
        self.requests.insert(id, (self.machine.prepare(job, cancel)?, cancel.clone()));
        Ok(())
    }

    fn step(&mut self, runnable: &[RequestId], host: &dyn Host) {
        // A holder that is paused is run on to its next break when another request is waiting.
        let Some(id) = self.holder.or(runnable.first().copied()).filter(|&id| host.enter(id))
        else {
            return;
        };
        let Some((request, cancel)) = self.requests.get_mut(&id) else { return };
        let link =
            Link { cancel, emit: &|event| host.emit(id, event), alive: &|| host.checkpoint() };
        let outcome = match self.machine.step(request, &link) {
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
        self.machine.rest();
    }
}
