//! The loop that every worker runs.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread::Builder;

use lariat_core::{Backend, Error, Host, Job, LoadSpec, Monitor, RequestId, Result};

use super::desk::{Desk, Turn};
use super::{Loader, Notice, Report};
use crate::checked_calls::CheckedCalls;

/// Native regex, template and grammar code recurses with its input. Only touched pages cost memory.
const STACK_BYTES: usize = 256 << 20;

pub fn native_thread() -> Builder {
    Builder::new().name("lariat-worker".into()).stack_size(STACK_BYTES)
}

/// Loads the model, serves until closed, and frees it. The result is the worker's last notice.
pub fn serve(desk: &Desk, loader: Loader, spec: &LoadSpec) -> Notice {
    // The backend lives outside the first catch, so that freeing it is checked on its own.
    let mut slot = None;
    let served = catch_unwind(AssertUnwindSafe(|| {
        let report = |progress| {
            desk.checkpoint();
            (desk.report)(Report::Loading(progress));
        };
        let loaded = loader(spec, Monitor { cancel: &desk.closing, report: &report });
        match loaded.and_then(|backend| {
            replay_adapters(slot.insert(CheckedCalls::new(backend)), spec, desk)
        }) {
            Ok(backend) => take_turns(desk, backend),
            Err(error) => (desk.report)(Report::Loaded(Err(error))),
        }
    }));
    if let Err(panic) = catch_unwind(AssertUnwindSafe(|| drop(slot))) {
        return Notice::Leaked(format!(
            "the worker panicked while freeing the model: {}",
            message(&*panic)
        ));
    }
    let reason = served
        .map_or_else(|panic| format!("it panicked: {}", message(&*panic)), |()| "it closed".into());
    Notice::Ended(Error::worker_lost(reason, None, String::new()))
}

fn replay_adapters<'a>(
    backend: &'a mut dyn Backend,
    spec: &LoadSpec,
    desk: &Desk,
) -> Result<&'a mut dyn Backend> {
    if !spec.adapters.is_empty() {
        backend.admit(
            RequestId(u64::MAX),
            &Job::SetAdapters { adapters: spec.adapters.clone() },
            &desk.closing,
        )?;
    }
    Ok(backend)
}

fn take_turns(desk: &Desk, backend: &mut dyn Backend) {
    let info = backend.info();
    let capabilities = info.capabilities.clone();
    (desk.report)(Report::Loaded(Ok(info)));
    loop {
        let turn = desk.try_turn().unwrap_or_else(|| {
            backend.rest();
            desk.wait_for_turn()
        });
        match turn {
            Turn::Remove(id) => backend.remove(id),
            Turn::Admit(id, job, cancel) => {
                let supported =
                    job.features().into_iter().try_for_each(|feature| capabilities.check(feature));
                if let Some(outcome) =
                    supported.and_then(|()| backend.admit(id, &job, &cancel)).transpose()
                {
                    desk.finish(id, outcome);
                }
            }
            Turn::Step(runnable) => backend.step(&runnable, desk),
            Turn::Close => return,
        }
    }
}

pub fn message(panic: &(dyn Any + Send)) -> &str {
    let text = panic.downcast_ref::<&str>().copied();
    text.or(panic.downcast_ref::<String>().map(String::as_str)).unwrap_or("no message")
}
