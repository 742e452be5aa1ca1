//! A worker's table of requests: its queue, flow control and cancel flags.
//!
//! Orders arrive on another thread than the one in native code, so a cancel or a ping is handled
//! at once. Reports are sent under the lock, which keeps each request's `Done` last and single.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use lariat_core::{CancelToken, Error, Event, Host, Job, Output, RequestId, Result};
use parking_lot::{Condvar, Mutex};

use super::{Order, Report, Vitals};

/// A request is paused while events of this much weight are unread.
pub const EVENT_WINDOW: usize = 256;

pub struct RequestTable {
    state: Mutex<State>,
    changed: Condvar,
    pub report: Box<dyn Fn(Report) + Send + Sync>,
    /// Set by `Close`. It is also the cancel flag of the load.
    pub closing: CancelToken,
    cpu_time: fn() -> Duration,
    busy: AtomicBool,
    heartbeats: AtomicU64,
}

#[derive(Default)]
struct State {
    entries: BTreeMap<RequestId, Entry>,
    /// Cancelled requests that the backend has yet to forget.
    withdrawn: Vec<RequestId>,
}

#[derive(Default)]
struct Entry {
    /// Present until the backend is given it.
    job: Option<Arc<Job>>,
    cancel: CancelToken,
    unread: usize,
    /// The backend is working on it right now, so a cancel must wait for that call to return.
    in_native_call: bool,
    started: bool,
}

/// What the backend should do next.
pub enum Action {
    Remove(RequestId),
    Admit(RequestId, Arc<Job>, CancelToken),
    Step(Vec<RequestId>),
    Close,
}

impl RequestTable {
    pub fn new(
        report: impl Fn(Report) + Send + Sync + 'static,
        cpu_time: fn() -> Duration,
    ) -> Arc<Self> {
        Arc::new(Self {
            state: Mutex::default(),
            changed: Condvar::new(),
            report: Box::new(report),
            closing: CancelToken::default(),
            cpu_time,
            busy: AtomicBool::new(true),
            heartbeats: AtomicU64::new(0),
        })
    }

    pub fn handle(&self, order: Order) {
        let mut state = self.state.lock();
        match order {
            Order::Submit(id, job) => {
                drop(state.entries.insert(id, Entry { job: Some(job), ..Entry::default() }))
            }
            Order::Cancel(id) => {
                state.entries.get(&id).into_iter().for_each(|entry| entry.cancel.cancel())
            }
            Order::Credit(id, weight) => {
                if let Some(entry) = state.entries.get_mut(&id) {
                    entry.unread = entry.unread.saturating_sub(weight);
                }
            }
            Order::Ping => {
                return (self.report)(Report::Pong(Vitals {
                    busy: self.busy.load(Ordering::Relaxed),
                    heartbeats: self.heartbeats.load(Ordering::Relaxed),
                    cpu_time: (self.cpu_time)(),
                }));
            }
            Order::Close => {
                self.closing.cancel();
                state.entries.values().for_each(|entry| entry.cancel.cancel());
            }
        }
        self.end_cancelled(&mut state);
        self.changed.notify_one();
    }

    /// Ends the last action, and returns the next if there is one to take.
    pub fn try_next_action(&self) -> Option<Action> {
        self.heartbeat();
        let mut state = self.state.lock();
        state.entries.values_mut().for_each(|entry| entry.in_native_call = false);
        self.end_cancelled(&mut state);
        self.choose_action(&mut state)
    }

    pub fn wait_for_action(&self) -> Action {
        let mut state = self.state.lock();
        loop {
            if let Some(action) = self.choose_action(&mut state) {
                self.busy.store(true, Ordering::Relaxed);
                return action;
            }
            self.busy.store(false, Ordering::Relaxed);
            self.changed.wait(&mut state);
        }
    }

    fn choose_action(&self, state: &mut State) -> Option<Action> {
        if let Some(id) = state.withdrawn.pop() {
            return Some(Action::Remove(id));
        }
        if self.closing.is_cancelled() {
            return Some(Action::Close);
        }
        for (&id, entry) in &mut state.entries {
            if let Some(job) = entry.job.take() {
                entry.in_native_call = true;
                return Some(Action::Admit(id, job, entry.cancel.clone()));
            }
        }
        let runnable = state.entries.iter().filter(|(_, entry)| entry.unread < EVENT_WINDOW);
        Some(runnable.map(|(&id, _)| id).collect::<Vec<_>>())
            .filter(|ids| !ids.is_empty())
            .map(Action::Step)
    }

    /// Ends each cancelled request that has no native work in flight.
    fn end_cancelled(&self, state: &mut State) {
        let ended = state
            .entries
            .extract_if(.., |_, entry| entry.cancel.is_cancelled() && !entry.in_native_call);
        for (id, _) in ended {
            state.withdrawn.push(id);
            (self.report)(Report::Done(id, Err(Error::Cancelled)));
        }
    }
}

impl Host for RequestTable {
    fn enter(&self, id: RequestId) -> bool {
        let mut state = self.state.lock();
        let Some(entry) = state.entries.get_mut(&id) else { return false };
        entry.in_native_call = true;
        if !std::mem::replace(&mut entry.started, true) {
            (self.report)(Report::Started(id));
        }
        true
    }

    fn emit(&self, id: RequestId, event: Event) {
        self.heartbeat();
        if let Some(entry) = self.state.lock().entries.get_mut(&id) {
            entry.unread += event.weight();
            (self.report)(Report::Event(id, event));
        }
    }

    fn finish(&self, id: RequestId, outcome: Result<Output>) {
        let mut state = self.state.lock();
        if state.entries.remove(&id).is_some() {
            (self.report)(Report::Done(id, outcome));
        }
    }

    fn heartbeat(&self) {
        self.heartbeats.fetch_add(1, Ordering::Relaxed);
    }
}
