//! A worker's table of requests: its queue, flow control and cancel flags.
//!
//! Orders arrive on another thread than the one in native code, so a cancel or a ping is handled
//! at once. Reports are sent under the lock, which keeps each request's `Done` last and single.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use lariat_core::{
    CancelToken, Error, Event, Host, Job, Output, Preparation, Preparer, RequestId, Result,
};
use parking_lot::{Condvar, Mutex};

use super::preparation::{Preparations, Submitted};
use super::schedule::{Input, OVERTAKE_AFTER, Schedule, Stage};
use super::{Order, Report, Vitals};

pub struct RequestTable {
    state: Mutex<Schedule>,
    changed: Condvar,
    pub report: Box<dyn Fn(Report) + Send + Sync>,
    /// Set by `Close`. It is also the cancel flag of the load.
    pub closing: CancelToken,
    busy: AtomicBool,
    heartbeats: AtomicU64,
}

/// What the backend should do next.
pub enum Action {
    Remove(RequestId),
    Admit(RequestId, Input, CancelToken),
    Step(Vec<RequestId>),
    Close,
}

impl RequestTable {
    pub fn new(
        report: impl Fn(Report) + Send + Sync + 'static,
        cpu_time: fn() -> Duration,
    ) -> Arc<Self> {
        let state = Schedule {
            entries: BTreeMap::new(),
            withdrawn: Vec::new(),
            preparations: None,
            cpu_time,
        };
        Arc::new(Self {
            state: Mutex::new(state),
            changed: Condvar::new(),
            report: Box::new(report),
            closing: CancelToken::default(),
            busy: AtomicBool::new(true),
            heartbeats: AtomicU64::new(0),
        })
    }

    pub fn handle(self: &Arc<Self>, order: Order) {
        let mut state = self.state.lock();
        match order {
            Order::Submit(choices, job) => state.add(Submitted { job, choices }),
            Order::Cancel(id) => {
                state.entries.get(&id).into_iter().for_each(|entry| entry.cancel.cancel())
            }
            Order::Credit(id, weight) => {
                if let Some(entry) = state.entries.get_mut(&id) {
                    entry.unread = entry.unread.saturating_sub(weight);
                }
            }
            Order::Pause(id, is_paused) => {
                state.entries.entry(id).and_modify(|entry| entry.is_paused = is_paused);
            }
            Order::Ping => return (self.report)(Report::Pong(self.vitals(&state))),
            Order::Close => {
                self.closing.cancel();
                state.entries.values().for_each(|entry| entry.cancel.cancel());
            }
        }
        self.settle(&mut state);
    }

    /// From now on, only heartbeats count as progress.
    pub fn stop_reporting_cpu_time(&self) {
        self.state.lock().cpu_time = Duration::default;
    }

    /// Sends jobs through `preparer` from now on, those that came during the load included.
    pub fn start_preparing(self: &Arc<Self>, preparer: Arc<dyn Preparer>) {
        let mut state = self.state.lock();
        state.preparations = Some(Preparations::new(preparer));
        let mut early: Vec<Submitted> = Vec::new();
        for (id, entry) in std::mem::take(&mut state.entries) {
            let Stage::Ready(Input::Job(job, index)) = entry.stage else { continue };
            match early.last_mut().filter(|last| Arc::ptr_eq(&last.job, &job)) {
                Some(last) => last.choices.push((id, index)),
                None => early.push(Submitted { job, choices: vec![(id, index)] }),
            }
        }
        early.into_iter().for_each(|submitted| state.add(submitted));
        self.settle(&mut state);
    }

    /// Waits until no preparation runs, and drops those that are done, since all hold the model.
    pub fn stop_preparing(&self) {
        let mut state = self.state.lock();
        state.preparations.iter_mut().for_each(|all| all.withdraw(|_| false));
        self.changed.wait_while(&mut state, |state| {
            state.preparations.as_ref().is_some_and(|all| !all.running.is_empty())
        });
        state.preparations = None;
        state.entries.retain(|_, entry| !matches!(entry.stage, Stage::Ready(Input::Prepared(_))));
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
            if state.entries.values().any(|entry| matches!(entry.stage, Stage::Ready(_))) {
                self.changed.wait_for(&mut state, OVERTAKE_AFTER / 5);
            } else {
                self.changed.wait(&mut state);
            }
        }
    }

    pub fn wait_for_close(&self) {
        self.changed.wait_while(&mut self.state.lock(), |_| !self.closing.is_cancelled());
    }

    /// Ends the other choices of a job that was refused, which would only be refused again.
    pub fn refuse_choices(&self, refused: &Arc<Job>, error: &Error) {
        let mut state = self.state.lock();
        let choices = state.entries.extract_if(.., |_, entry| {
            matches!(&entry.stage, Stage::Ready(Input::Job(job, _)) if Arc::ptr_eq(job, refused))
        });
        choices.for_each(|(id, _)| (self.report)(Report::Done(id, Err(error.clone()))));
    }

    fn choose_action(&self, state: &mut Schedule) -> Option<Action> {
        if let Some(id) = state.withdrawn.pop() {
            return Some(Action::Remove(id));
        }
        if self.closing.is_cancelled() {
            return Some(Action::Close);
        }
        if let Some((id, input, cancel)) = state.next_to_admit() {
            return Some(Action::Admit(id, input, cancel));
        }
        Some(state.runnable()).filter(|ids| !ids.is_empty()).map(Action::Step)
    }

    /// Acts on a change: ends what was cancelled, and starts the preparations that have room.
    fn settle(self: &Arc<Self>, state: &mut Schedule) {
        self.end_cancelled(state);
        loop {
            let table = Arc::clone(self);
            let done = move |ids, prepared| table.take_prepared(ids, prepared);
            match state.preparations.as_mut().and_then(|all| all.start_next(done)) {
                Some(Ok(())) => {}
                Some(Err((ids, error))) => ids.iter().for_each(|&id| self.fail(state, id, &error)),
                None => break,
            }
        }
        self.changed.notify_one();
    }

    fn take_prepared(self: &Arc<Self>, ids: Vec<RequestId>, prepared: Result<Vec<Preparation>>) {
        let mut state = self.state.lock();
        state.preparations.iter_mut().for_each(|all| all.running.retain(|other| other.ids != ids));
        match prepared {
            Ok(prepared) => {
                for (id, prepared) in ids.into_iter().zip(prepared) {
                    let ready = Stage::Ready(Input::Prepared(prepared));
                    state.entries.entry(id).and_modify(|entry| entry.stage = ready);
                }
            }
            Err(error) => ids.into_iter().for_each(|id| self.fail(&mut state, id, &error)),
        }
        self.settle(&mut state);
    }

    fn fail(&self, state: &mut Schedule, id: RequestId, error: &Error) {
        if state.entries.remove(&id).is_some() {
            (self.report)(Report::Done(id, Err(error.clone())));
        }
    }

    /// Ends each cancelled request that has no native work in flight. A preparation that other
    /// choices still want is theirs alone.
    fn end_cancelled(&self, Schedule { entries, withdrawn, preparations, .. }: &mut Schedule) {
        let is_wanted = |id| entries.get(&id).is_some_and(|entry| !entry.cancel.is_cancelled());
        preparations.iter_mut().for_each(|all| all.withdraw(is_wanted));
        let is_stopping = |id: &RequestId| {
            let mut running = preparations.iter().flat_map(|all| &all.running);
            running.any(|running| running.cancel.is_cancelled() && running.ids.contains(id))
        };
        let ended = entries.extract_if(.., |id, entry| {
            entry.cancel.is_cancelled() && !entry.in_native_call && !is_stopping(id)
        });
        for (id, _) in ended {
            withdrawn.push(id);
            (self.report)(Report::Done(id, Err(Error::Cancelled)));
        }
    }

    fn vitals(&self, state: &Schedule) -> Vitals {
        let in_call = state.entries.iter().filter(|(_, entry)| entry.in_native_call);
        let running = state.preparations.iter().flat_map(|all| &all.running);
        Vitals {
            busy: self.busy.load(Ordering::Relaxed),
            heartbeats: self.heartbeats.load(Ordering::Relaxed),
            cpu_time: (state.cpu_time)(),
            in_call: in_call.map(|(&id, _)| id).collect(),
            preparing: running.map(|running| running.ids.clone()).collect(),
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
