//! The seam between Lariat and a native runtime.

use std::any::Any;
use std::sync::Arc;

use crate::{CancelToken, Error, Event, Job, Output, RequestId, Result};

/// A loaded model, driven one bounded step at a time. It owns no queue and no thread policy.
/// Dropping it frees everything native.
pub trait Backend {
    /// Checks and prepares a valid job that the model has the features for, and whose options the
    /// provider declares. A job that needs no model pass is answered at once. Any other is kept
    /// until it finishes or is removed.
    fn admit(&mut self, id: RequestId, job: &Job, cancel: &CancelToken) -> Result<Option<Output>>;

    /// What does the costly part of admitting, away from the thread that steps the model.
    fn preparer(&self) -> Option<Arc<dyn Preparer>> {
        None
    }

    /// Like [`admit`](Self::admit), for a job that its own preparer has prepared.
    fn admit_prepared(
        &mut self,
        _id: RequestId,
        _prepared: Preparation,
        _cancel: &CancelToken,
    ) -> Result<Option<Output>> {
        Err(Error::inference("the backend has no preparer"))
    }

    /// Whether its long native calls all send [heartbeats](Host::heartbeat). If so, one that uses
    /// the CPU and sends none is spinning.
    fn sends_heartbeats(&self) -> bool {
        false
    }

    /// Advances as many of `runnable` as there is room for, preferring the earlier ones, and at
    /// least one. A request that is kept but not listed is paused: it must not hold up the others.
    fn step(&mut self, runnable: &[RequestId], host: &dyn Host);

    /// Forgets a request that was cancelled. An unknown id is ignored.
    fn remove(&mut self, id: RequestId);

    /// There is nothing to run for now, so threads should stop spinning.
    fn rest(&mut self) {}
}

/// What a [`Preparer`] hands to its backend.
pub type Preparation = Box<dyn Any + Send>;

/// Gets jobs ready on other threads, while the model goes on with those that it has.
pub trait Preparer: Send + Sync {
    /// Whether it prepares this kind of job. Any other goes to [`Backend::admit`].
    fn takes(&self, job: &Job) -> bool;

    /// Checks a job once, and gives one preparation for each of these [choices](Job::choice).
    fn prepare(
        &self,
        job: &Job,
        choices: &[usize],
        cancel: &CancelToken,
    ) -> Result<Vec<Preparation>>;
}

/// What a backend reports to during a step.
pub trait Host: Sync {
    /// Announces native work for `id` in this step, so that a cancel waits for the step to end.
    /// False means that the request has already ended, and must be left out.
    fn enter(&self, id: RequestId) -> bool;

    /// Streams an event.
    fn emit(&self, id: RequestId, event: Event);

    /// Ends a request, which the backend has forgotten.
    fn finish(&self, id: RequestId, outcome: Result<Output>);

    /// Shows that a long native call is still working.
    fn heartbeat(&self);
}

/// For a job that the provider did not declare, which the worker refuses before a backend sees it.
pub fn undeclared(job: &Job) -> Error {
    Error::unsupported(job.name(), "the model cannot do it")
}
