//! A worker's requests, and the order in which its backend is given them and runs them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use lariat_core::{CancelToken, Job, Preparation, RequestId};

use super::preparation::{Preparations, Submitted};

/// A request is paused while events of this much weight are unread.
pub const EVENT_WINDOW: usize = 256;
/// A backend with no preparer copies a job for each choice, so it gets only this many at a time.
const MAX_COPIES: usize = 4;
/// Later requests wait this long for one that is being prepared, so that ordinary ones keep their order.
pub const OVERTAKE_AFTER: Duration = Duration::from_millis(50);

pub struct Schedule {
    pub entries: BTreeMap<RequestId, Entry>,
    /// Cancelled requests that the backend has yet to forget.
    pub withdrawn: Vec<RequestId>,
    /// Present while a backend that has a preparer is loaded.
    pub preparations: Option<Preparations>,
    pub cpu_time: fn() -> Duration,
}

pub struct Entry {
    pub stage: Stage,
    /// The first choice of its job.
    first_choice: RequestId,
    pub cancel: CancelToken,
    pub unread: usize,
    /// Its owner has asked it to wait.
    pub is_paused: bool,
    /// The backend is working on it right now, so a cancel must wait for that call to return.
    pub in_native_call: bool,
    pub started: bool,
}

pub enum Stage {
    /// Being prepared, or waiting for its turn at that, since this time.
    Preparing(Instant),
    Ready(Input),
    Admitted,
}

/// What a backend is given for a new request.
pub enum Input {
    /// A job, and which of its choices this is.
    Job(Arc<Job>, usize),
    Prepared(Preparation),
}

impl Schedule {
    /// Takes the next request that the backend is to be given, and marks it as in a native call.
    pub fn next_to_admit(&mut self) -> Option<(RequestId, Input, CancelToken)> {
        let (mut is_overtaking, mut job, mut copies) = (false, None, 0);
        for (&id, entry) in &mut self.entries {
            if job.replace(entry.first_choice) != job {
                copies = 0;
            }
            match &entry.stage {
                Stage::Admitted => copies += usize::from(entry.unread < EVENT_WINDOW),
                Stage::Ready(Input::Job(..)) if copies >= MAX_COPIES => {}
                Stage::Preparing(_) if entry.cancel.is_cancelled() => {}
                Stage::Preparing(since) if since.elapsed() < OVERTAKE_AFTER => break,
                Stage::Preparing(_) => is_overtaking = true,
                // A change to the model applies to exactly the requests that came after it.
                Stage::Ready(Input::Job(job, _)) if is_overtaking && job.has_effect() => break,
                _ => {
                    if let Stage::Ready(input) =
                        std::mem::replace(&mut entry.stage, Stage::Admitted)
                    {
                        entry.in_native_call = true;
                        return Some((id, input, entry.cancel.clone()));
                    }
                }
            }
        }
        None
    }

    /// Jobs take turns with their choices, so that one with many cannot keep later jobs waiting.
    pub fn runnable(&self) -> Vec<RequestId> {
        let runnable: Vec<_> = (self.entries.iter())
            .filter(|(_, entry)| matches!(entry.stage, Stage::Admitted))
            .filter(|(_, entry)| entry.unread < EVENT_WINDOW && !entry.is_paused)
            .collect();
        let jobs = runnable.chunk_by(|(_, a), (_, b)| a.first_choice == b.first_choice);
        let mut turns: Vec<_> =
            jobs.flat_map(|job| job.iter().map(|(id, _)| **id).enumerate()).collect();
        turns.sort_unstable();
        turns.into_iter().map(|(_, id)| id).collect()
    }

    pub fn add(&mut self, submitted: Submitted) {
        let choices = submitted.choices.clone();
        let unprepared = match &mut self.preparations {
            Some(preparations) => preparations.queue(submitted),
            None => Some(submitted),
        };
        for &(id, index) in &choices {
            let ready = |it: &Submitted| Stage::Ready(Input::Job(Arc::clone(&it.job), index));
            let entry = Entry {
                stage: unprepared.as_ref().map_or(Stage::Preparing(Instant::now()), ready),
                first_choice: choices[0].0,
                cancel: CancelToken::default(),
                unread: 0,
                is_paused: false,
                in_native_call: false,
                started: false,
            };
            self.entries.insert(id, entry);
        }
    }
}
