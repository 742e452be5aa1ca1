//! The pending table: every task that has not ended, and how far it has come.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use lariat_core::{CancelToken, Error, Event, Job, LoadSpec, Output, RequestId, Result};

use crate::task::Completer;

pub enum Phase {
    /// A job that is waiting for a worker.
    Queued(Arc<Job>),
    /// A job that is waiting for the `set_model` with this id.
    Held(Arc<Job>, RequestId),
    /// A job that the worker has but has not begun, so it could be sent again.
    Sent(Arc<Job>),
    /// A job that the worker has begun.
    Running,
    /// A `set_model` whose files a thread is downloading or importing.
    Fetching(CancelToken),
    /// A `set_model` that is waiting for the old worker to stop.
    Fetched(Box<LoadSpec>),
    /// A `set_model` that the worker is loading.
    Loading,
    /// Other work on a thread of its own.
    BlockingJob(CancelToken),
}

impl Phase {
    pub fn is_in_worker(&self) -> bool {
        matches!(self, Self::Sent(_) | Self::Running | Self::Loading)
    }

    pub fn is_set_model(&self) -> bool {
        matches!(self, Self::Fetching(_) | Self::Fetched(_) | Self::Loading)
    }
}

/// A request to stop, which takes effect once the work has.
pub struct Stop {
    pub outcome: Error,
    pub asked: Instant,
}

pub struct Entry {
    pub phase: Phase,
    pub deadline: Option<Instant>,
    pub stop: Option<Stop>,
    /// Gone if the task timed out while its work goes on.
    completer: Option<Completer>,
}

impl Entry {
    pub fn has_ended(&self) -> bool {
        self.completer.is_none()
    }

    /// Whether its owner has cancelled it, even if the signal is still on its way.
    pub fn is_unwanted(&self) -> bool {
        self.stop.is_some()
            || self.completer.as_ref().is_none_or(|completer| completer.mailbox.is_cancelled())
    }
}

#[derive(Default)]
pub struct Pending {
    pub entries: BTreeMap<RequestId, Entry>,
    outcomes: Vec<(Completer, Result<Output>)>,
}

impl Pending {
    pub fn insert(&mut self, id: RequestId, phase: Phase, completer: Completer) {
        self.entries
            .insert(id, Entry { phase, deadline: None, stop: None, completer: Some(completer) });
    }

    pub fn ids(&self, wanted: impl Fn(&Entry) -> bool) -> Vec<RequestId> {
        self.entries.iter().filter(|(_, entry)| wanted(entry)).map(|(&id, _)| id).collect()
    }

    pub fn emit(&self, id: RequestId, event: Event) {
        if let Some(completer) = self.entries.get(&id).and_then(|entry| entry.completer.as_ref()) {
            completer.mailbox.push(event);
        }
    }

    /// Removes an entry whose work has stopped. If it was asked to stop, that is its outcome.
    pub fn finish(&mut self, id: RequestId, outcome: Result<Output>) {
        let stop = self.entries.get_mut(&id).and_then(|entry| entry.stop.take());
        self.end_task(id, stop.map_or(outcome, |stop| Err(stop.outcome)));
        self.entries.remove(&id);
    }

    /// Ends the task but keeps its entry, so that its work is still watched.
    pub fn end_task(&mut self, id: RequestId, outcome: Result<Output>) {
        let Some(completer) = self.entries.get_mut(&id).and_then(|entry| entry.completer.take())
        else {
            return;
        };
        // A job that waited for a new model must never be answered by the old one.
        for held in self.ids(|entry| matches!(entry.phase, Phase::Held(_, behind) if behind == id))
        {
            match &outcome {
                Ok(_) => self.requeue(held),
                Err(error) => self.finish(held, Err(error.clone())),
            }
        }
        self.answer(completer, outcome);
    }

    /// Ends a task that has no entry.
    pub fn answer(&mut self, completer: Completer, outcome: Result<Output>) {
        self.outcomes.push((completer, outcome));
    }

    pub fn requeue(&mut self, id: RequestId) {
        if let Some(entry) = self.entries.get_mut(&id)
            && let Phase::Held(job, _) | Phase::Sent(job) = &entry.phase
        {
            entry.phase = Phase::Queued(Arc::clone(job));
        }
    }

    /// Settles everything that a worker which has ended still had. With `resend`, jobs that it
    /// had not begun go to the next worker instead.
    pub fn drain(&mut self, error: &Error, resend: bool) {
        if resend {
            let unstarted =
                self.ids(|entry| entry.stop.is_none() && matches!(entry.phase, Phase::Sent(_)));
            unstarted.into_iter().for_each(|id| self.requeue(id));
        }
        for id in self.ids(|entry| entry.phase.is_in_worker()) {
            self.finish(id, Err(error.clone()));
        }
    }

    /// Hands over the outcomes decided since the last call.
    pub fn deliver(&mut self) {
        self.outcomes.drain(..).for_each(|(completer, outcome)| completer.finish(outcome));
    }
}
