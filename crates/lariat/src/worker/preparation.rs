//! Runs a backend's preparer on threads of their own, a few jobs at a time.
//!
//! Only one large job is prepared at once, which bounds the memory and leaves room for small ones
//! to overtake it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread::Builder;

use lariat_core::{CancelToken, Error, Job, Preparation, Preparer, RequestId, Result};
use tracing::Dispatch;

use super::serve::{STACK_BYTES, message};

/// The most jobs that are prepared at once, without those that were cancelled and have yet to stop.
const MAX_WANTED: usize = 3;
/// The most with them.
pub const MAX_PREPARATIONS: usize = 8;

/// A job that has yet to be admitted, with the id and the index of each choice.
pub struct Submitted {
    pub job: Arc<Job>,
    pub choices: Vec<(RequestId, usize)>,
}

/// A job that a thread is preparing.
pub struct Running {
    pub ids: Vec<RequestId>,
    /// Set once all of its requests are cancelled.
    pub cancel: CancelToken,
    is_large: bool,
}

pub struct Preparations {
    preparer: Arc<dyn Preparer>,
    /// The worker's own subscriber, which a new thread would not inherit.
    subscriber: Dispatch,
    waiting: Vec<(Submitted, bool)>,
    pub running: Vec<Running>,
}

impl Preparations {
    pub fn new(preparer: Arc<dyn Preparer>) -> Self {
        let subscriber = tracing::dispatcher::get_default(Dispatch::clone);
        Self { preparer, subscriber, waiting: Vec::new(), running: Vec::new() }
    }

    /// Queues a job, or gives it back if the preparer does not take its kind.
    pub fn queue(&mut self, submitted: Submitted) -> Option<Submitted> {
        if !self.preparer.takes(&submitted.job) {
            return Some(submitted);
        }
        let is_large = submitted.job.is_large();
        self.waiting.push((submitted, is_large));
        None
    }

    /// Forgets or cancels each job that has no request left for which `is_wanted` holds.
    pub fn withdraw(&mut self, is_wanted: impl Fn(RequestId) -> bool) {
        self.waiting.retain(|(waiting, _)| waiting.choices.iter().any(|&(id, _)| is_wanted(id)));
        for running in &self.running {
            if !running.ids.iter().any(|&id| is_wanted(id)) {
                running.cancel.cancel();
            }
        }
    }

    /// Starts the first job that there is room for, if there is one. Its thread ends by calling
    /// `done`, with one preparation for each request. If there is no thread, the requests are returned.
    pub fn start_next(
        &mut self,
        done: impl FnOnce(Vec<RequestId>, Result<Vec<Preparation>>) + Send + 'static,
    ) -> Option<Result<(), (Vec<RequestId>, Error)>> {
        let wanted = || self.running.iter().filter(|running| !running.cancel.is_cancelled());
        if wanted().count() >= MAX_WANTED || self.running.len() >= MAX_PREPARATIONS {
            return None;
        }
        // One that was cancelled may still hold its memory, so only one such is overlooked.
        let has_large = wanted().any(|running| running.is_large)
            || self.running.iter().filter(|running| running.is_large).count() > 1;
        let next = self.waiting.iter().position(|&(_, is_large)| !(is_large && has_large))?;
        let (submitted, is_large) = self.waiting.remove(next);
        let ids: Vec<_> = submitted.choices.iter().map(|&(id, _)| id).collect();
        let running = Running { ids: ids.clone(), cancel: CancelToken::default(), is_large };

        let (preparer, cancel) = (Arc::clone(&self.preparer), running.cancel.clone());
        let subscriber = self.subscriber.clone();
        // A stack counts against a limit on data even if untouched, and an image needs that room.
        let stack = if submitted.job.has_much_text() { STACK_BYTES } else { STACK_BYTES / 4 };
        let work = move || {
            let _logging = tracing::dispatcher::set_default(&subscriber);
            let prepared = prepare(&*preparer, &submitted, &cancel);
            // The model must be let go before the worker can count this thread as done.
            drop(preparer);
            done(ids, prepared);
        };
        Some(match Builder::new().name("lariat-prepare".into()).stack_size(stack).spawn(work) {
            Ok(_) => {
                self.running.push(running);
                Ok(())
            }
            Err(error) => {
                let cause = format!("no thread could be started to prepare the request: {error}");
                Err((running.ids, Error::inference(cause)))
            }
        })
    }
}

fn prepare(
    preparer: &dyn Preparer,
    Submitted { job, choices }: &Submitted,
    cancel: &CancelToken,
) -> Result<Vec<Preparation>> {
    let indexes: Vec<_> = choices.iter().map(|&(_, index)| index).collect();
    catch_unwind(AssertUnwindSafe(|| preparer.prepare(job, &indexes, cancel))).unwrap_or_else(
        |panic| Err(Error::inference(format!("preparing it panicked: {}", message(&*panic)))),
    )
}
