//! Everything that happens because time has passed.

use std::time::{Duration, Instant};

use lariat_core::{Error, RequestId};

use super::lifecycle::Lifecycle;
use super::pending::{Entry, Phase};
use super::{Supervisor, after};
use crate::Isolation;
use crate::worker::{MAX_PREPARATIONS, Order};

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
            let stop = self.pending.entries.get(&id).and_then(|entry| entry.stop.as_ref());
            let reason = stop.map(|stop| stop.outcome.clone());
            let reason = reason.filter(|reason| matches!(reason, Error::TimedOut { .. }));
            self.pending.end_task(id, Err(reason.unwrap_or_else(timed_out)));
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
        let (watchdog, stall) = (&worker.watchdog, limits.stall_timeout);
        let (in_call, overdue) = (watchdog.in_call().to_vec(), watchdog.overdue_preparations());
        if watchdog.is_frozen() {
            let why = format!("the worker answered no ping for {:?}", limits.ping_timeout);
            self.force_stop(&why, Some(Error::timed_out(&why)));
        } else if can_stall && watchdog.is_stalled() {
            self.stop_stuck_worker(
                &format!("native code made no progress for {stall:?}"),
                &in_call,
            );
        } else if has_old_cancel && watchdog.has_been_in_one_call_for(stall) {
            self.stop_stuck_worker(
                &format!("a native call ignored a cancel for {stall:?}"),
                &in_call,
            );
        } else {
            overdue.iter().flatten().for_each(|&id| self.stop_overdue_preparation(id, now));
            if overdue.len() >= MAX_PREPARATIONS {
                let why = format!("no preparation has ended for {stall:?}");
                self.stop_stuck_worker(&why, &overdue.concat());
            }
        }
    }

    /// Stops a worker that is stuck on `suspects`. Other requests are sent again if they can be,
    /// and so are the suspects while it is not known which is the cause.
    fn stop_stuck_worker(&mut self, symptom: &str, suspects: &[RequestId]) {
        let entries = suspects.iter().filter_map(|id| Some((*id, self.pending.entries.get(id)?)));
        let (cancelled, others): (Vec<_>, Vec<_>) =
            entries.partition(|(_, entry)| entry.stop.is_some());
        let suspects = if cancelled.is_empty() { others } else { cancelled };
        let names: Vec<_> = (suspects.iter())
            .filter_map(|(id, entry)| {
                Some(format!("request {} ({})", id.0, entry.phase.job_in_worker()?))
            })
            .collect();
        let why = match names.as_slice() {
            [] => symptom.to_owned(),
            names => format!("{symptom}, while working on {}", names.join(" and ")),
        };
        let culprit = if let [(only, _)] = suspects[..] { Some(only) } else { None };
        // A load that is stuck would be stuck again.
        if matches!(self.lifecycle, Lifecycle::Ready { .. }) {
            self.pending.spare(culprit);
        }
        self.force_stop(&why, Some(Error::timed_out(&why)));
    }

    /// The worker goes on without it. Its task ends as if by a deadline, even if the work does not.
    fn stop_overdue_preparation(&mut self, id: RequestId, now: Instant) {
        if let Some(entry) = self.pending.entries.get_mut(&id) {
            entry.deadline = Some(entry.deadline.map_or(now, |set| set.min(now)));
        }
        let limit = self.config.limits.stall_timeout;
        self.stop(id, Error::timed_out(format!("preparing the request took more than {limit:?}")));
    }

    fn oldest_cancel(&self) -> Option<Instant> {
        let in_worker = self.pending.entries.values().filter(|entry| entry.phase.is_in_worker());
        in_worker.filter_map(|entry| Some(entry.stop.as_ref()?.asked)).min()
    }

    fn kill_for_ignored_cancel_at(&self) -> Option<Instant> {
        let can_kill = self.config.isolation == Isolation::Process
            && matches!(self.lifecycle, Lifecycle::Ready { .. });
        // A request with no output loses only its progress, and makes none while a call is stuck.
        let is_stuck = (self.lifecycle.worker())
            .is_some_and(|worker| worker.watchdog.has_been_in_one_call_for(self.cancel_grace()));
        let others_run = self.pending.entries.values().any(|entry| match entry.phase {
            _ if entry.stop.is_some() => false,
            Phase::Started(_) => !is_stuck,
            Phase::Streaming(_) => true,
            _ => false,
        });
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
