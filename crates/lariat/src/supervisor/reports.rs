//! Acts on what the worker says.

use std::sync::Arc;

use lariat_core::{Error, Event, ModelInfo, Output, Result};

use super::lifecycle::Lifecycle;
use super::pending::Phase;
use super::{Model, Supervisor};
use crate::worker::{Notice, Report};

impl Supervisor {
    pub(super) fn handle_notice(&mut self, serial: u64, notice: Notice) {
        // Messages can still arrive from a worker that was replaced or given up.
        if self.lifecycle.worker().is_none_or(|worker| worker.serial != serial) {
            return;
        }
        match notice {
            Notice::Report(report) => self.take_report(report),
            Notice::Ended(lost) => self.worker_ended(lost),
            Notice::Leaked(why) => {
                self.give_up(&why, &Error::worker_lost(&why, None, String::new()))
            }
        }
    }

    fn take_report(&mut self, report: Report) {
        match report {
            Report::Loading(progress) => {
                for id in self.pending.ids(|entry| entry.phase.is_in_worker()) {
                    self.pending.emit(id, Event::Progress(progress.clone()));
                }
            }
            Report::Loaded(outcome) => self.loaded(outcome),
            Report::Started(id) => {
                if let Some(entry) = self.pending.entries.get_mut(&id)
                    && let Phase::Sent(choice) = &entry.phase
                {
                    entry.phase = Phase::Started(choice.clone());
                }
            }
            Report::Event(id, event) => {
                if !matches!(event, Event::Progress(_))
                    && let Some(entry) = self.pending.entries.get_mut(&id)
                    && let Some(name) = entry.phase.job_in_worker()
                {
                    entry.phase = Phase::Streaming(name);
                }
                self.pending.emit(id, event);
            }
            // A worker that closes cancels all that it has. Jobs that nobody cancelled are left
            // for the drain, which knows the real reason.
            Report::Done(id, Err(Error::Cancelled))
                if self.pending.entries.get(&id).is_some_and(|entry| entry.stop.is_none()) => {}
            Report::Done(id, outcome) => {
                if outcome.is_ok() {
                    self.crashes = 0;
                }
                if let (Ok(Output::Adapters(adapters)), Some(model)) = (&outcome, &mut self.model) {
                    model.spec.adapters.clone_from(adapters);
                    // The adapters have changed, so a late cancel must not hide that.
                    self.pending.entries.entry(id).and_modify(|entry| entry.stop = None);
                }
                self.pending.finish(id, outcome);
            }
            Report::Pong(vitals) => {
                if let Some(worker) = self.lifecycle.serving() {
                    worker.watchdog.record(vitals);
                }
            }
            Report::Outdated(error) => {
                tracing::warn!("{error}");
                self.pending.spare(None);
                self.retire(self.config.limits.close_timeout, Some(error));
            }
            Report::Warning(text) => tracing::warn!(target: "lariat::worker", "{text}"),
        }
    }

    fn loaded(&mut self, outcome: Result<ModelInfo>) {
        let info = match outcome {
            Ok(info) => Arc::new(info),
            Err(_) if self.lifecycle.serving().is_none() => return,
            // The failure is passed on once the worker has ended, so nothing outlives the task.
            Err(error) => return self.retire(self.config.limits.close_timeout, Some(error)),
        };
        self.lifecycle = match self.lifecycle.take() {
            Lifecycle::Loading { mut worker, spec, since } => {
                worker.watchdog.reset();
                self.model = Some(Model { spec: *spec, info, load_time: since.elapsed() });
                for id in self.pending.ids(|entry| matches!(entry.phase, Phase::Loading)) {
                    self.pending.finish(id, Ok(Output::Done));
                }
                Lifecycle::Ready { worker }
            }
            other => other,
        };
    }
}
