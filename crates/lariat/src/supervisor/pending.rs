//! The pending table: every task that has not ended, and how far it has come.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use lariat_core::{CancelToken, Error, Event, Job, LoadSpec, Output, RequestId, Result};

use crate::task::Completer;

/// How often a request is sent again after a fault, in case it is the cause.
const MAX_RESENDS: u8 = 2;

/// One reply to a job. The choices of a job share it.
#[derive(Clone)]
pub struct Choice {
    pub job: Arc<Job>,
    pub index: usize,
}

pub enum Phase {
    /// A job that is waiting for a worker.
    Queued(Choice),
    /// A job that is waiting for the `set_model` with this id.
    Held(Choice, RequestId),
    /// A job that the worker has but has not begun.
    Sent(Choice),
    /// A job that the worker has begun, and that has produced nothing but progress.
    Started(Choice),
    /// A job with output, which therefore cannot be sent again. This is its name.
    Streaming(&'static str),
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
        matches!(self, Self::Loading) || self.job_in_worker().is_some()
    }

    /// The name of a job that the worker has.
    pub fn job_in_worker(&self) -> Option<&'static str> {
        match self {
            Self::Sent(choice) | Self::Started(choice) => Some(choice.job.name()),
            Self::Streaming(name) => Some(name),
            _ => None,
        }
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
    /// The worker is being stopped for a fault that is not this request's.
    is_spared: bool,
    resends: u8,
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
        let completer = Some(completer);
        let entry =
            Entry { phase, deadline: None, stop: None, is_spared: false, resends: 0, completer };
        self.entries.insert(id, entry);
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
            && let Phase::Held(choice, _) | Phase::Sent(choice) | Phase::Started(choice) =
                &entry.phase
        {
            entry.phase = Phase::Queued(choice.clone());
            entry.resends += u8::from(std::mem::take(&mut entry.is_spared));
        }
    }

    /// Marks the worker's requests to be sent to the next if they have produced nothing by then.
    pub fn spare(&mut self, culprit: Option<RequestId>) {
        for (&id, entry) in &mut self.entries {
            entry.is_spared = entry.phase.job_in_worker().is_some()
                && entry.resends < MAX_RESENDS
                && culprit != Some(id);
        }
    }

    /// Settles everything that a worker which has ended still had. Jobs that have produced nothing
    /// go to the next worker instead, if they were spared or with `resend`.
    pub fn drain(&mut self, error: &Error, resend: bool) {
        let unharmed = self.ids(|entry| {
            entry.stop.is_none() && (resend || entry.is_spared) && entry.phase.is_in_worker()
        });
        unharmed.into_iter().for_each(|id| self.requeue(id));
        for id in self.ids(|entry| entry.phase.is_in_worker()) {
            self.finish(id, Err(error.clone()));
        }
    }

    /// Hands over the outcomes decided since the last call.
    pub fn deliver(&mut self) {
        self.outcomes.drain(..).for_each(|(completer, outcome)| completer.finish(outcome));
    }
}
