//! Takes in what tasks ask for: new work, cancels, deadlines and a close.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use lariat_core::{
    CancelToken, Error, Event, Job, LoadSpec, ModelConfig, Monitor, Output, RequestId, Result,
};

use super::lifecycle::Lifecycle;
use super::pending::{Phase, Stop};
use super::{BlockingJob, Closing, Command, Submission, Supervisor, after};
use crate::task::{Completer, Signal};
use crate::worker::{Order, not_started, panic_message};

impl Supervisor {
    pub(super) fn accept(&mut self, id: RequestId, request: Submission, completer: Completer) {
        let phase = match (request, &self.lifecycle) {
            (Submission::Close, _) => return self.begin_close().waiters.push(completer),
            (_, Lifecycle::Unverified(error)) => Err(error.clone()),
            _ if self.closing.is_some() => Err(Error::Closed),
            (Submission::Run(job), _) => self.queue(job),
            (Submission::BlockingJob(job), _) => {
                self.start_blocking_job(id, job, &completer).map(Phase::BlockingJob)
            }
            (Submission::SetModel(model), _) => self.start_fetch(id, model, &completer),
        };
        match phase {
            Ok(phase) => self.pending.insert(id, phase, completer),
            Err(error) => self.pending.answer(completer, Err(error)),
        }
    }

    fn queue(&self, job: Arc<Job>) -> Result<Phase> {
        job.validate()?;
        let limit = self.config.limits.max_pending;
        if self.pending.ids(|entry| !entry.phase.is_set_model() && !entry.is_unwanted()).len()
            >= limit
        {
            return Err(Error::busy(limit));
        }
        match self.pending.ids(|entry| entry.phase.is_set_model() && entry.stop.is_none()).pop() {
            Some(set_model) => Ok(Phase::Held(job, set_model)),
            None if self.model.is_some() => Ok(Phase::Queued(job)),
            None => Err(Error::model("the engine has no model; call set_model first")),
        }
    }

    fn start_fetch(
        &mut self,
        id: RequestId,
        model: ModelConfig,
        completer: &Completer,
    ) -> Result<Phase> {
        model.validate()?;
        if !model.rpc.is_empty() && self.config.isolation != crate::Isolation::Process {
            return Err(Error::unsupported(
                "rpc in thread isolation",
                "losing a worker would abort this program",
            ));
        }
        for superseded in self.pending.ids(|entry| entry.phase.is_set_model()) {
            self.stop(superseded, Error::Cancelled);
        }
        let (fetch, storage) = (self.fetch, self.config.storage.clone());
        self.start_blocking_job(
            id,
            Box::new(move |monitor| fetch(&storage, &model, monitor).map(Some)),
            completer,
        )
        .map(Phase::Fetching)
    }

    fn start_blocking_job(
        &self,
        id: RequestId,
        job: BlockingJob,
        completer: &Completer,
    ) -> Result<CancelToken> {
        let cancel = CancelToken::default();
        let (own, commands, mailbox) =
            (cancel.clone(), self.commands.clone(), Arc::clone(&completer.mailbox));
        let work = move || {
            let monitor = Monitor {
                cancel: &own,
                report: &|progress| mailbox.push(Event::Progress(progress)),
            };
            let found = catch_unwind(AssertUnwindSafe(|| job(monitor))).unwrap_or_else(|panic| {
                Err(Error::worker_lost(
                    format!("it panicked: {}", panic_message(&*panic)),
                    None,
                    String::new(),
                ))
            });
            let _ = commands.send(Command::BlockingJobEnded(id, found));
        };
        std::thread::Builder::new()
            .name("lariat-blocking".into())
            .spawn(work)
            .map(|_| cancel)
            .map_err(not_started)
    }

    pub(super) fn blocking_job_ended(&mut self, id: RequestId, found: Result<Option<LoadSpec>>) {
        let Some(entry) = self.pending.entries.get_mut(&id) else { return };
        match found {
            Ok(Some(spec)) if entry.stop.is_none() => entry.phase = Phase::Fetched(Box::new(spec)),
            Ok(None) => {
                // The job has had its effect, so a late cancel must not hide that.
                entry.stop = None;
                self.pending.finish(id, Ok(Output::Done));
            }
            found => self.pending.finish(id, found.and(Err(Error::Cancelled))),
        }
    }

    pub(super) fn handle_signal(&mut self, id: RequestId, signal: Signal) {
        let Some(entry) = self.pending.entries.get_mut(&id) else { return };
        match signal {
            Signal::Cancel => self.stop(id, Error::Cancelled),
            Signal::Deadline(at) => {
                entry.deadline = Some(entry.deadline.map_or(at, |set| set.min(at)))
            }
            Signal::Credit(weight) => self.lifecycle.send(Order::Credit(id, weight)),
        }
    }

    /// Stops a request's work, wherever it is. The task ends with `outcome` once that is done.
    pub(super) fn stop(&mut self, id: RequestId, outcome: Error) {
        let Some(entry) = self.pending.entries.get_mut(&id).filter(|entry| entry.stop.is_none())
        else {
            return;
        };
        entry.stop = Some(Stop { outcome: outcome.clone(), asked: Instant::now() });
        match &entry.phase {
            Phase::Queued(_) | Phase::Held(..) | Phase::Fetched(_) => {
                self.pending.finish(id, Err(outcome))
            }
            Phase::Sent(_) | Phase::Running => self.lifecycle.send(Order::Cancel(id)),
            Phase::Fetching(cancel) | Phase::BlockingJob(cancel) => cancel.cancel(),
            Phase::Loading => self.abandon_load(),
        }
    }

    pub(super) fn begin_close(&mut self) -> &mut Closing {
        let patience = self.config.limits.close_timeout;
        if self.closing.is_none() {
            self.retire(patience, None);
            for id in self.pending.ids(|_| true) {
                self.stop(id, Error::Closed);
            }
        }
        self.closing.get_or_insert_with(|| Closing {
            deadline: after(Instant::now(), patience),
            waiters: Vec::new(),
        })
    }
}
