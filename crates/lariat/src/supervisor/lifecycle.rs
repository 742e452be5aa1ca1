//! The states of an engine's worker, and the moves between them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use lariat_core::{Error, LoadSpec, Output};

use super::pending::Phase;
use super::watchdog::Watchdog;
use super::{Command, Supervisor, after};
use crate::Isolation;
use crate::status::Health;
use crate::worker::{self, Order, Worker};

const MAX_BACKOFF_DOUBLINGS: u32 = 6;

pub enum Lifecycle {
    /// No worker, and proof that the last one let go.
    Stopped,
    Loading {
        worker: Watched,
        spec: Box<LoadSpec>,
        since: Instant,
    },
    Ready {
        worker: Watched,
    },
    /// The worker was asked to close, or killed, and the proof is awaited until `deadline`.
    Stopping {
        worker: Watched,
        deadline: Instant,
        killed: bool,
        fault: Option<Error>,
    },
    /// Final: closed with proof.
    Closed,
    /// Final: there will be no proof.
    Unverified(Error),
}

pub struct Watched {
    pub link: Box<dyn Worker>,
    pub serial: u64,
    pub watchdog: Watchdog,
}

impl Lifecycle {
    pub fn worker(&self) -> Option<&Watched> {
        match self {
            Self::Loading { worker, .. }
            | Self::Ready { worker }
            | Self::Stopping { worker, .. } => Some(worker),
            Self::Stopped | Self::Closed | Self::Unverified(_) => None,
        }
    }

    /// The worker, unless it is on its way out.
    pub fn serving(&mut self) -> Option<&mut Watched> {
        match self {
            Self::Loading { worker, .. } | Self::Ready { worker } => Some(worker),
            _ => None,
        }
    }

    pub fn send(&self, order: Order) {
        if let Some(worker) = self.worker() {
            worker.link.send(order);
        }
    }

    pub fn is_final(&self) -> bool {
        matches!(self, Self::Closed | Self::Unverified(_))
    }

    pub fn health(&self) -> Health {
        match self {
            Self::Loading { worker, .. } | Self::Ready { worker } if worker.watchdog.is_late() => {
                Health::Unresponsive
            }
            Self::Stopped => Health::Stopped,
            Self::Loading { .. } => Health::Loading,
            Self::Ready { .. } => Health::Ready,
            Self::Stopping { .. } => Health::Stopping,
            Self::Closed => Health::Closed,
            Self::Unverified(_) => Health::CleanupUnverified,
        }
    }

    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::Stopped)
    }
}

impl Supervisor {
    /// Makes the moves that the pending table calls for.
    pub(super) fn advance(&mut self) {
        self.swap_model();
        let wanted = self
            .pending
            .ids(|entry| matches!(entry.phase, Phase::Queued(_)) && !entry.is_unwanted());
        if let (Lifecycle::Stopped, Some(model)) = (&self.lifecycle, &self.model)
            && !wanted.is_empty()
            && Instant::now() >= self.restart_at
            && let Err(error) = self.start_worker(model.spec.clone())
        {
            wanted.iter().for_each(|&id| self.pending.finish(id, Err(error.clone())));
        }
        if let Some(worker) = self.lifecycle.serving() {
            let mut sent = Vec::new();
            for id in wanted {
                if let Some(entry) = self.pending.entries.get_mut(&id)
                    && let Phase::Queued(choice) = &entry.phase
                {
                    sent.push((id, choice.clone()));
                    entry.phase = Phase::Sent(choice.clone());
                }
            }
            for choices in sent.chunk_by(|(_, a), (_, b)| Arc::ptr_eq(&a.job, &b.job)) {
                let ids = choices.iter().map(|(id, choice)| (*id, choice.index)).collect();
                worker.link.send(Order::Submit(ids, Arc::clone(&choices[0].1.job)));
            }
        }
        self.complete_close();
    }

    /// Once a new model's files are there, retires the old worker and then starts the new one.
    fn swap_model(&mut self) {
        let Some(id) = self.pending.ids(|entry| matches!(entry.phase, Phase::Fetched(_))).pop()
        else {
            return;
        };
        for old in self.pending.ids(|entry| {
            matches!(entry.phase, Phase::Queued(_)) || entry.phase.job_in_worker().is_some()
        }) {
            self.stop(old, Error::Cancelled);
        }
        if self.lifecycle.serving().is_some() {
            self.retire(self.config.limits.close_timeout, None);
        }
        if let (Lifecycle::Stopped, Some(entry)) =
            (&self.lifecycle, self.pending.entries.get_mut(&id))
            && let Phase::Fetched(spec) = std::mem::replace(&mut entry.phase, Phase::Loading)
            && let Err(error) = self.start_worker(*spec)
        {
            self.pending.finish(id, Err(error));
        }
    }

    fn complete_close(&mut self) {
        let Some(closing) = &mut self.closing else { return };
        if matches!(self.lifecycle, Lifecycle::Stopped) && self.pending.entries.is_empty() {
            self.lifecycle = Lifecycle::Closed;
        }
        let outcome = match &self.lifecycle {
            Lifecycle::Closed => Ok(Output::Done),
            Lifecycle::Unverified(error) => Err(error.clone()),
            _ => return,
        };
        closing.waiters.drain(..).for_each(|waiter| self.pending.answer(waiter, outcome.clone()));
    }

    fn start_worker(&mut self, spec: LoadSpec) -> lariat_core::Result<()> {
        self.workers_started += 1;
        let (serial, commands) = (self.workers_started, self.commands.clone());
        let notify = move |notice| drop(commands.send(Command::Notice(serial, notice)));
        let since = Instant::now();
        let link = worker::spawn(&self.config, spec.clone(), notify)?;
        let worker = Watched { link, serial, watchdog: Watchdog::new(self.config.limits) };
        self.lifecycle = Lifecycle::Loading { worker, spec: Box::new(spec), since };
        Ok(())
    }

    /// Asks the worker to close within `patience`. With a `fault`, that is what its requests get.
    pub(super) fn retire(&mut self, patience: Duration, fault: Option<Error>) {
        let by = after(Instant::now(), patience);
        self.lifecycle = match self.lifecycle.take() {
            Lifecycle::Loading { worker, .. } | Lifecycle::Ready { worker } => {
                worker.link.send(Order::Close);
                Lifecycle::Stopping { worker, deadline: by, killed: false, fault }
            }
            Lifecycle::Stopping { worker, deadline, killed, fault } => {
                Lifecycle::Stopping { worker, deadline: deadline.min(by), killed, fault }
            }
            other => other,
        };
    }

    /// Stops a load that is no longer wanted. A thread gets as long as the load could have had,
    /// since giving it up would end the engine.
    pub(super) fn abandon_load(&mut self) {
        let patience = match self.config.isolation {
            Isolation::Process => self.cancel_grace(),
            Isolation::Thread => self.config.limits.load_timeout,
        };
        self.retire(patience, None);
    }

    /// Kills the worker, or gives it up if it cannot be killed. Without a `fault`, jobs that have
    /// produced nothing are sent again.
    pub(super) fn force_stop(&mut self, why: &str, fault: Option<Error>) {
        let (worker, was_killed, fault) = match self.lifecycle.take() {
            Lifecycle::Loading { worker, .. } | Lifecycle::Ready { worker } => {
                (worker, false, fault)
            }
            Lifecycle::Stopping { worker, killed, fault: earlier, .. } => {
                (worker, killed, earlier.or(fault))
            }
            other => return self.lifecycle = other,
        };
        tracing::warn!("stopping the worker by force: {why}");
        if was_killed || !worker.link.kill() {
            return self.give_up(why, &fault.unwrap_or_else(|| Error::timed_out(why)));
        }
        let deadline =
            after(Instant::now(), self.config.limits.close_timeout.max(Duration::from_secs(1)));
        self.lifecycle = Lifecycle::Stopping { worker, deadline, killed: true, fault };
    }

    /// Records for good that native code may still hold the model, and ends every task.
    pub(super) fn give_up(&mut self, why: &str, for_work_in_flight: &Error) {
        let unverified = Error::cleanup_unverified(why);
        while let Some((&id, entry)) = self.pending.entries.iter_mut().next() {
            // `Cancelled` would claim that the native work has stopped.
            entry.stop.take_if(|stop| stop.outcome == Error::Cancelled);
            if let Phase::Fetching(cancel) | Phase::BlockingJob(cancel) = &entry.phase {
                cancel.cancel();
            }
            let error = if entry.phase.is_in_worker() { for_work_in_flight } else { &unverified };
            self.pending.finish(id, Err(error.clone()));
        }
        self.lifecycle = Lifecycle::Unverified(unverified);
    }

    /// The worker has provably ended. `lost` says how, for requests that have no better reason.
    pub(super) fn worker_ended(&mut self, lost: Error) {
        let (error, on_purpose) = match self.lifecycle.take() {
            Lifecycle::Stopping { fault: None, .. } => (lost, true),
            Lifecycle::Stopping { fault: Some(fault), .. } => (fault, false),
            _ => (lost, false),
        };
        if !on_purpose {
            tracing::debug!("the worker ended: {error}");
            let doublings = self.crashes.min(MAX_BACKOFF_DOUBLINGS);
            self.restart_at = after(
                Instant::now(),
                self.config.limits.restart_backoff.saturating_mul(1 << doublings),
            );
            self.crashes = self.crashes.saturating_add(1);
        }
        self.pending.drain(&error, on_purpose);
    }
}
