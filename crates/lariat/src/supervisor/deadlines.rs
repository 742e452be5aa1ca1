//! Everything that happens because time has passed.

use std::time::{Duration, Instant};

use lariat_core::Error;

use super::lifecycle::Lifecycle;
use super::pending::{Entry, Phase};
use super::{Supervisor, after};
use crate::Isolation;
use crate::worker::Order;

impl Supervisor {
    pub(super) fn enforce_deadlines(&mut self) {
        let now = Instant::now();
        let is_due = |at: Option<Instant>| at.is_some_and(|at| now >= at);
        let timed_out = || Error::timed_out("the task's deadline passed");

        for id in self.pending.ids(|entry| is_due(entry.deadline.filter(|_| entry.stop.is_none())))
        {
            self.stop(id, timed_out());
        }
        self.watch_worker(now);
        if is_due(self.kill_for_ignored_cancel_at()) {
            self.force_stop("native code ignored a cancel", None);
        }
        // A deadline holds even when the work cannot be stopped.
        for id in self.pending.ids(|entry| is_due(self.stop_waiting_at(entry))) {
            self.pending.end_task(id, Err(timed_out()));
        }
        if is_due(self.lifecycle_deadline()) {
            self.lifecycle_timed_out();
        }
    }

    /// When there is next something to do, if no command comes first.
    pub(super) fn next_alarm(&self) -> Option<Instant> {
        let of_entries = self.pending.entries.values().flat_map(|entry| {
            let restart =
                matches!((&self.lifecycle, &entry.phase), (Lifecycle::Stopped, Phase::Queued(_)));
            [
                entry.deadline.filter(|_| entry.stop.is_none()),
                self.stop_waiting_at(entry),
                (restart && !entry.is_unwanted()).then_some(self.restart_at),
            ]
        });
        let ping = match &self.lifecycle {
            Lifecycle::Loading { worker, .. } | Lifecycle::Ready { worker } => {
                Some(worker.watchdog.next_ping)
            }
            _ => None,
        };
        of_entries
            .chain([ping, self.kill_for_ignored_cancel_at(), self.lifecycle_deadline()])
            .flatten()
            .min()
    }

    pub(super) fn cancel_grace(&self) -> Duration {
        self.config
            .limits
            .cancel_grace
            .max(self.model.as_ref().map(|model| model.load_time).unwrap_or_default())
    }

    fn watch_worker(&mut self, now: Instant) {
        let limits = self.config.limits;
        // A loading thread shows neither heartbeats nor CPU time, so only the load timeout applies.
        let can_stall = self.config.isolation == Isolation::Process
            || matches!(self.lifecycle, Lifecycle::Ready { .. });
        let has_old_cancel =
            self.oldest_cancel().is_some_and(|asked| now >= after(asked, limits.stall_timeout));
        let Some(worker) = self.lifecycle.serving() else { return };
        if worker.watchdog.take_ping(now) {
            worker.link.send(Order::Ping);
        }
        let why = if worker.watchdog.is_frozen() {
            format!("the worker answered no ping for {:?}", limits.ping_timeout)
        } else if can_stall && worker.watchdog.is_stalled() {
            format!("native code made no progress for {:?}", limits.stall_timeout)
        } else if has_old_cancel && worker.watchdog.is_stuck_in_one_call() {
            format!("a native call ignored a cancel for {:?}", limits.stall_timeout)
        } else {
            return;
        };
        self.force_stop(&why, Some(Error::timed_out(&why)));
    }

    fn oldest_cancel(&self) -> Option<Instant> {
        let in_worker = self.pending.entries.values().filter(|entry| entry.phase.is_in_worker());
        in_worker.filter_map(|entry| Some(entry.stop.as_ref()?.asked)).min()
    }

    fn kill_for_ignored_cancel_at(&self) -> Option<Instant> {
        let can_kill = self.config.isolation == Isolation::Process
            && matches!(self.lifecycle, Lifecycle::Ready { .. });
        let others_run = self
            .pending
            .entries
            .values()
            .any(|entry| matches!(entry.phase, Phase::Running) && entry.stop.is_none());
        self.oldest_cancel()
            .filter(|_| can_kill && !others_run)
            .map(|asked| after(asked, self.cancel_grace()))
    }

    /// When a task that is past its deadline ends, though its work has not stopped. A child that
    /// was just killed is waited for, since that takes only a moment.
    fn stop_waiting_at(&self, entry: &Entry) -> Option<Instant> {
        let stop = entry.stop.as_ref().filter(|_| !entry.has_ended())?;
        let being_killed = matches!(self.lifecycle, Lifecycle::Stopping { killed: true, .. });
        let from = entry.deadline.filter(|_| !being_killed)?.max(stop.asked);
        // The margin lets a kill that is due at the same moment come first.
        Some(after(from, self.config.limits.cancel_grace.saturating_add(Duration::from_millis(20))))
    }

    fn lifecycle_deadline(&self) -> Option<Instant> {
        match &self.lifecycle {
            Lifecycle::Loading { since, .. } => {
                Some(after(*since, self.config.limits.load_timeout))
            }
            Lifecycle::Stopping { deadline, .. } => Some(*deadline),
            // Only a fetch can be keeping a close from completing.
            Lifecycle::Stopped if !self.pending.entries.is_empty() => {
                Some(self.closing.as_ref()?.deadline)
            }
            _ => None,
        }
    }

    fn lifecycle_timed_out(&mut self) {
        match self.lifecycle {
            Lifecycle::Loading { .. } => {
                let why =
                    format!("the model did not load within {:?}", self.config.limits.load_timeout);
                self.force_stop(&why, Some(Error::timed_out(&why)));
            }
            Lifecycle::Stopping { .. } => {
                self.force_stop("the worker did not stop when asked", None)
            }
            _ => self.give_up("a download or import did not stop when asked", &Error::Closed),
        }
    }
}
