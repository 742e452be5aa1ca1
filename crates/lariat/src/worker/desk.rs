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

pub struct Desk {
    state: Mutex<State>,
    changed: Condvar,
    pub report: Box<dyn Fn(Report) + Send + Sync>,
    /// Set by `Close`. It is also the cancel flag of the load.
    pub closing: CancelToken,
    cpu_time: fn() -> Duration,
    busy: AtomicBool,
    checkpoints: AtomicU64,
}

#[derive(Default)]
struct State {
    tickets: BTreeMap<RequestId, Ticket>,
    /// Cancelled requests that the backend has yet to forget.
    withdrawn: Vec<RequestId>,
}

#[derive(Default)]
struct Ticket {
    /// Present until the backend is given it.
    job: Option<Arc<Job>>,
    cancel: CancelToken,
    unread: usize,
    /// The backend is working on it right now, so a cancel must wait for that call to return.
    engaged: bool,
    started: bool,
}

/// What the backend should do next.
pub enum Turn {
    Remove(RequestId),
    Admit(RequestId, Arc<Job>, CancelToken),
    Step(Vec<RequestId>),
    Close,
}

impl Desk {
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
            checkpoints: AtomicU64::new(0),
        })
    }

    pub fn obey(&self, order: Order) {
        let mut state = self.state.lock();
        match order {
            Order::Submit(id, job) => {
                drop(state.tickets.insert(id, Ticket { job: Some(job), ..Ticket::default() }))
            }
            Order::Cancel(id) => {
                state.tickets.get(&id).into_iter().for_each(|ticket| ticket.cancel.cancel())
            }
            Order::Credit(id, weight) => {
                if let Some(ticket) = state.tickets.get_mut(&id) {
                    ticket.unread = ticket.unread.saturating_sub(weight);
                }
            }
            Order::Ping => {
                return (self.report)(Report::Pong(Vitals {
                    busy: self.busy.load(Ordering::Relaxed),
                    checkpoints: self.checkpoints.load(Ordering::Relaxed),
                    cpu_time: (self.cpu_time)(),
                }));
            }
            Order::Close => {
                self.closing.cancel();
                state.tickets.values().for_each(|ticket| ticket.cancel.cancel());
            }
        }
        self.end_cancelled(&mut state);
        self.changed.notify_one();
    }

    /// Ends the last turn, and returns the next if there is one to take.
    pub fn try_turn(&self) -> Option<Turn> {
        self.checkpoint();
        let mut state = self.state.lock();
        state.tickets.values_mut().for_each(|ticket| ticket.engaged = false);
        self.end_cancelled(&mut state);
        self.choose_turn(&mut state)
    }

    pub fn wait_for_turn(&self) -> Turn {
        let mut state = self.state.lock();
        loop {
            if let Some(turn) = self.choose_turn(&mut state) {
                self.busy.store(true, Ordering::Relaxed);
                return turn;
            }
            self.busy.store(false, Ordering::Relaxed);
            self.changed.wait(&mut state);
        }
    }

    fn choose_turn(&self, state: &mut State) -> Option<Turn> {
        if let Some(id) = state.withdrawn.pop() {
            return Some(Turn::Remove(id));
        }
        if self.closing.is_cancelled() {
            return Some(Turn::Close);
        }
        for (&id, ticket) in &mut state.tickets {
            if let Some(job) = ticket.job.take() {
                ticket.engaged = true;
                return Some(Turn::Admit(id, job, ticket.cancel.clone()));
            }
        }
        let runnable = state.tickets.iter().filter(|(_, ticket)| ticket.unread < EVENT_WINDOW);
        Some(runnable.map(|(&id, _)| id).collect::<Vec<_>>())
            .filter(|ids| !ids.is_empty())
            .map(Turn::Step)
    }

    /// Ends each cancelled request that has no native work in flight.
    fn end_cancelled(&self, state: &mut State) {
        let ended = state
            .tickets
            .extract_if(.., |_, ticket| ticket.cancel.is_cancelled() && !ticket.engaged);
        for (id, _) in ended {
            state.withdrawn.push(id);
            (self.report)(Report::Done(id, Err(Error::Cancelled)));
        }
    }
}

impl Host for Desk {
    fn enter(&self, id: RequestId) -> bool {
        let mut state = self.state.lock();
        let Some(ticket) = state.tickets.get_mut(&id) else { return false };
        ticket.engaged = true;
        if !std::mem::replace(&mut ticket.started, true) {
            (self.report)(Report::Started(id));
        }
        true
    }

    fn emit(&self, id: RequestId, event: Event) {
        self.checkpoint();
        if let Some(ticket) = self.state.lock().tickets.get_mut(&id) {
            ticket.unread += event.weight();
            (self.report)(Report::Event(id, event));
        }
    }

    fn finish(&self, id: RequestId, outcome: Result<Output>) {
        let mut state = self.state.lock();
        if state.tickets.remove(&id).is_some() {
            (self.report)(Report::Done(id, outcome));
        }
    }

    fn checkpoint(&self) {
        self.checkpoints.fetch_add(1, Ordering::Relaxed);
    }
}
