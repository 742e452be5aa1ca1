//! Takes in what tasks ask for: new work, cancels, deadlines and a close.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use lariat_core::{
    CancelToken, Error, Event, Job, LoadSpec, ModelConfig, Monitor, Output, RequestId, Result,
};

use super::lifecycle::Lifecycle;
use super::pending::{Choice, Phase, Stop};
use super::{BlockingJob, Closing, Command, Submission, Supervisor, after};
use crate::task::{Completer, Signal};
use crate::worker::{Order, not_started, panic_message};

impl Supervisor {
    pub(super) fn accept(&mut self, id: RequestId, request: Submission, completer: Completer) {
        let phase = match (request, self.check_open()) {
            (Submission::Close, _) => return self.begin_close().waiters.push(completer),
            (Submission::Run(job), _) => return self.accept_choices(&job, vec![(id, completer)]),
            (_, Err(error)) => Err(error),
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

    /// Checks a job once, and queues all of its choices or none.
    pub(super) fn accept_choices(&mut self, job: &Arc<Job>, tasks: Vec<(RequestId, Completer)>) {
        let place = self.check_open().and_then(|()| job.validate());
        let place = place.and_then(|()| self.place_in_queue(tasks.len()));
        for (index, (id, completer)) in tasks.into_iter().enumerate() {
            let choice = Choice { job: Arc::clone(job), index };
            match &place {
                Ok(Some(load)) => self.pending.insert(id, Phase::Held(choice, *load), completer),
                Ok(None) => self.pending.insert(id, Phase::Queued(choice), completer),
                Err(error) => self.pending.answer(completer, Err(error.clone())),
            }
        }
    }

    fn check_open(&self) -> Result<()> {
        match &self.lifecycle {
            Lifecycle::Unverified(error) => Err(error.clone()),
            _ if self.closing.is_some() => Err(Error::Closed),
            _ => Ok(()),
        }
    }

    /// The `set_model` that `count` new requests must wait for, if any.
    fn place_in_queue(&self, count: usize) -> Result<Option<RequestId>> {
        let limit = self.config.limits.max_pending;
        let queued = self.pending.ids(|entry| !entry.phase.is_set_model() && !entry.is_unwanted());
        if queued.len() + count > limit {
            return Err(Error::busy(limit));
        }
        match self.pending.ids(|entry| entry.phase.is_set_model() && entry.stop.is_none()).pop() {
            None if self.model.is_none() => {
                Err(Error::model("the engine has no model; call set_model first"))
            }
            set_model => Ok(set_model),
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
            Signal::Pause(is_paused) => self.lifecycle.send(Order::Pause(id, is_paused)),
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
            Phase::Sent(_) | Phase::Started(_) | Phase::Streaming(_) => {
                self.lifecycle.send(Order::Cancel(id))
            }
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
