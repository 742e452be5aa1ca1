//! Where a task's events and outcome wait for its reader.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::Instant;

use atomic_waker::AtomicWaker;
use lariat_core::{Error, Event, Output, Result};
use parking_lot::{Mutex, MutexGuard};

use crate::worker::EVENT_WINDOW;

/// Read events are acknowledged in batches, early enough that a prompt reader never pauses its request.
const CREDIT_BATCH: usize = EVENT_WINDOW / 8;

/// What a task's owner tells whoever does the work.
#[derive(Debug, Clone, Copy)]
pub enum Signal {
    Cancel,
    Deadline(Instant),
    /// Events of this much weight have been read.
    Credit(usize),
    /// Whether the request is to wait, so that another model has the cores.
    Pause(bool),
}

pub struct Mailbox {
    state: Mutex<State>,
    /// Registered and woken outside the lock, since a waker can run any code.
    reader: AtomicWaker,
    signal: Box<dyn Fn(Signal) + Send + Sync>,
    /// Work with a lasting effect, such as a load, must report success even to a late cancel.
    has_effect: bool,
}

#[derive(Default)]
struct State {
    events: VecDeque<Event>,
    outcome: Option<Result<Output>>,
    unacknowledged: usize,
    discarding: bool,
    cancelled: bool,
    /// The reader has taken the outcome, so there is nothing left to cancel.
    collected: bool,
}

impl Mailbox {
    pub fn new(has_effect: bool, signal: impl Fn(Signal) + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self {
            state: Mutex::default(),
            reader: AtomicWaker::new(),
            signal: Box::new(signal),
            has_effect,
        })
    }

    pub fn signal(&self, signal: Signal) {
        (self.signal)(signal);
    }

    pub fn cancel(&self) {
        let mut state = self.state.lock();
        if state.cancelled || state.collected {
            return;
        }
        state.cancelled = true;
        state.discarding = true;
        state.events.clear();
        drop(state);
        self.signal(Signal::Cancel);
    }

    pub fn is_cancelled(&self) -> bool {
        self.state.lock().cancelled
    }

    pub fn has_unread(&self) -> bool {
        !self.state.lock().events.is_empty()
    }

    /// Whether the reader is so far behind that a worker would pause its request.
    pub fn is_full(&self) -> bool {
        self.state.lock().events.iter().map(Event::weight).sum::<usize>() >= EVENT_WINDOW
    }

    /// Whether the reader wants events, and has read all that there are.
    pub fn is_keeping_up(&self) -> bool {
        let state = self.state.lock();
        !state.discarding && state.events.is_empty()
    }

    /// Counts every event, now and later, as read.
    pub fn discard_events(&self) {
        let mut state = self.state.lock();
        state.discarding = true;
        let weight = state.events.drain(..).map(|event| event.weight()).sum();
        self.acknowledge(state, weight);
    }

    /// The oldest unread event. If there is none, `waker` is woken when that changes.
    pub fn take_event(&self, waker: &Waker) -> Option<Event> {
        self.reader.register(waker);
        let mut state = self.state.lock();
        let event = state.events.pop_front()?;
        self.acknowledge(state, event.weight());
        Some(event)
    }

    /// Waits for the outcome, which comes only after every event has been read.
    pub async fn outcome(&self) -> Result<Output> {
        poll_fn(|context| {
            self.reader.register(context.waker());
            let mut state = self.state.lock();
            let outcome = if state.events.is_empty() { state.outcome.take() } else { None };
            state.collected = outcome.is_some();
            match outcome {
                // The cancel may have thrown events away, so this must not pass for a whole result.
                Some(Ok(_)) if state.cancelled && !self.has_effect => {
                    Poll::Ready(Err(Error::Cancelled))
                }
                Some(outcome) => Poll::Ready(outcome),
                None => Poll::Pending,
            }
        })
        .await
    }

    pub fn push(&self, event: Event) {
        let mut state = self.state.lock();
        if state.discarding {
            return self.acknowledge(state, event.weight());
        }
        if let (Event::Progress(new), Some(Event::Progress(unread))) = (&event, state.events.back())
            && (new.stage, &new.item) == (unread.stage, &unread.item)
        {
            state.events.pop_back();
        }
        state.events.push_back(event);
        drop(state);
        self.reader.wake();
    }

    fn acknowledge(&self, mut state: MutexGuard<State>, weight: usize) {
        state.unacknowledged += weight;
        if state.unacknowledged >= CREDIT_BATCH {
            let credit = std::mem::take(&mut state.unacknowledged);
            drop(state);
            self.signal(Signal::Credit(credit));
        }
    }
}

/// The only way to end a task. Finishing consumes it, so no task ends twice. Dropping it ends the
/// task with an error, so none waits for ever.
pub struct Completer {
    pub mailbox: Arc<Mailbox>,
    outcome: Option<Result<Output>>,
}

impl Completer {
    pub fn new(mailbox: Arc<Mailbox>) -> Self {
        Self { mailbox, outcome: None }
    }

    pub fn finish(mut self, outcome: Result<Output>) {
        self.outcome = Some(outcome);
    }
}

impl Drop for Completer {
    fn drop(&mut self) {
        let orphaned =
            || Err(Error::cleanup_unverified("the engine's supervisor thread has stopped"));
        self.mailbox.state.lock().outcome = Some(self.outcome.take().unwrap_or_else(orphaned));
        self.mailbox.reader.wake();
    }
}
