//! Runs a job on a backend with no engine around it, so that nothing hides what the backend does.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use lariat_core::{Backend, CancelToken, Event, Host, Job, Output, RequestId, Result};

/// Everything that a backend did for a job.
#[derive(Default)]
pub struct Trace {
    /// Every event, those after a cancel too.
    pub events: Vec<Event>,
    /// How it ended.
    pub outcome: Option<Result<Output>>,
    /// How often native code reported that it was working.
    pub heartbeats: usize,
    /// How long each step took.
    pub steps: Vec<Duration>,
}

struct Recorder<F> {
    trace: Mutex<Trace>,
    cancel: CancelToken,
    cancel_when: F,
}

/// Steps `job` to its end. `cancel_when` is asked after each event and each heartbeat.
pub fn trace(
    backend: &mut dyn Backend,
    job: &Job,
    cancel_when: impl Fn(&Trace) -> bool + Sync,
) -> Trace {
    let host = Recorder { trace: Mutex::default(), cancel: CancelToken::default(), cancel_when };
    let mut outcome = backend.admit(RequestId(1), job, &host.cancel).transpose();
    while outcome.is_none() {
        let began = Instant::now();
        backend.step(&[RequestId(1)], &host);
        let mut trace = host.trace.lock().unwrap();
        trace.steps.push(began.elapsed());
        outcome = trace.outcome.take();
        // A backend that batches leaves it to the worker to end a cancelled request.
        if outcome.is_none() && host.cancel.is_cancelled() {
            backend.remove(RequestId(1));
            outcome = Some(Err(lariat_core::Error::Cancelled));
        }
    }
    backend.rest();
    Trace { outcome, ..host.trace.into_inner().unwrap() }
}

impl<F: Fn(&Trace) -> bool> Recorder<F> {
    fn record(&self, change: impl FnOnce(&mut Trace)) {
        let mut trace = self.trace.lock().unwrap();
        change(&mut trace);
        if (self.cancel_when)(&trace) {
            self.cancel.cancel();
        }
    }
}

impl<F: Fn(&Trace) -> bool + Sync> Host for Recorder<F> {
    fn enter(&self, _: RequestId) -> bool {
        true
    }

    fn emit(&self, _: RequestId, event: Event) {
        self.record(|trace| trace.events.push(event));
    }

    fn finish(&self, _: RequestId, outcome: Result<Output>) {
        self.record(|trace| trace.outcome = Some(outcome));
    }

    fn heartbeat(&self) {
        self.record(|trace| trace.heartbeats += 1);
    }
}
