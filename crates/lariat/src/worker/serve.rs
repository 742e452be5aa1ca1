//! The loop that every worker runs.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread::Builder;

use lariat_core::{
    Backend, Error, Host, LoadSpec, Loaded, ModelInfo, Monitor, Provider, RequestId, Result,
    SetAdapters,
};

use super::request_table::{Action, RequestTable};
use super::{Notice, Report};
use crate::checked_calls::CheckedCalls;
use crate::providers;

/// Native regex, template and grammar code recurses with its input. Only touched pages cost memory.
const STACK_BYTES: usize = 256 << 20;

pub fn native_thread() -> Builder {
    Builder::new().name("lariat-worker".into()).stack_size(STACK_BYTES)
}

/// Loads the model, serves until closed, and frees it. The result is the worker's last notice.
pub fn serve(table: &RequestTable, spec: &LoadSpec) -> Notice {
    // The backend lives outside the first catch, so that freeing it is checked on its own.
    let mut slot = None;
    let served = catch_unwind(AssertUnwindSafe(|| {
        let report = |progress| {
            table.heartbeat();
            (table.report)(Report::Loading(progress));
        };
        let monitor = Monitor { cancel: &table.closing, report: &report };
        let served = providers::named(&spec.provider).and_then(|provider| {
            let Loaded { info, backend } = provider.load_checked(spec, monitor)?;
            let backend = slot.insert(CheckedCalls::new(backend));
            replay_adapters(backend, spec, table)
                .map(|()| run_actions(table, provider, info, backend))
        });
        if let Err(error) = served {
            (table.report)(Report::Loaded(Err(error)));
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

fn replay_adapters(backend: &mut dyn Backend, spec: &LoadSpec, table: &RequestTable) -> Result<()> {
    if !spec.adapters.is_empty() {
        let job = SetAdapters(spec.adapters.clone()).into();
        backend.admit(RequestId(u64::MAX), &job, &table.closing)?;
    }
    Ok(())
}

fn run_actions(
    table: &RequestTable,
    provider: &'static dyn Provider,
    info: ModelInfo,
    backend: &mut dyn Backend,
) {
    let capabilities = info.capabilities.clone();
    (table.report)(Report::Loaded(Ok(info)));
    loop {
        let action = table.try_next_action().unwrap_or_else(|| {
            backend.rest();
            table.wait_for_action()
        });
        match action {
            Action::Remove(id) => backend.remove(id),
            Action::Admit(id, job, cancel) => {
                // The model's own features come first, since it has a reason for each that it lacks.
                let supported = (job.features().into_iter())
                    .try_for_each(|feature| capabilities.check(feature))
                    .and_then(|()| provider.check_job(&job));
                if let Some(outcome) =
                    supported.and_then(|()| backend.admit(id, &job, &cancel)).transpose()
                {
                    table.finish(id, outcome);
                }
            }
            Action::Step(runnable) => backend.step(&runnable, table),
            Action::Close => return,
        }
    }
}

pub fn message(panic: &(dyn Any + Send)) -> &str {
    let text = panic.downcast_ref::<&str>().copied();
    text.or(panic.downcast_ref::<String>().map(String::as_str)).unwrap_or("no message")
}
