//! The loop that every worker runs.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread::Builder;

use lariat_core::{
    Backend, CancelToken, Capabilities, Error, Host, Job, LoadSpec, Loaded, ModelInfo, Monitor,
    Preparation, Preparer, Provider, RequestId, Result, SetAdapters,
};

use super::model_files::ModelFiles;
use super::request_table::{Action, RequestTable};
use super::schedule::Input;
use super::{Notice, Report, memory};
use crate::checked_calls::CheckedCalls;
use crate::os;
use crate::providers::{self, Providers};

/// Native regex, template and grammar code recurses with its input. Only touched pages cost memory.
/// In a browser a stack takes its share of 4 GiB, and the engine's own limit on calls comes sooner.
pub const STACK_BYTES: usize = if cfg!(target_family = "wasm") { 16 << 20 } else { 256 << 20 };

pub fn native_thread() -> Builder {
    Builder::new().name("lariat-worker".into()).stack_size(STACK_BYTES)
}

/// Loads the model, serves until closed, and frees it. The result is the worker's last notice.
pub fn serve(table: &Arc<RequestTable>, spec: &LoadSpec, providers: Providers) -> Notice {
    // The backend lives outside the first catch, so that freeing it is checked on its own.
    let mut slot = None;
    let served = catch_unwind(AssertUnwindSafe(|| {
        let report = |progress| {
            table.heartbeat();
            (table.report)(Report::Loading(progress));
        };
        let monitor = Monitor { cancel: &table.closing, report: &report };
        let served = providers::named_among(providers, &spec.provider).and_then(|provider| {
            let files = ModelFiles::open(spec);
            let spec = &LoadSpec { memory: memory::measure(), ..spec.clone() };
            let Loaded { info, backend } = provider.load_checked(spec, monitor)?;
            os::release_freed_memory();
            let backend = slot.insert(CheckedCalls::new(backend));
            replay_adapters(backend, spec, table)
                .map(|()| run_actions(table, provider, info, backend, &files))
        });
        if let Err(error) = served {
            (table.report)(Report::Loaded(Err(error)));
        }
    }));
    table.stop_preparing();
    if let Err(panic) = catch_unwind(AssertUnwindSafe(|| drop(slot))) {
        return Notice::Leaked(format!(
            "the worker panicked while freeing the model: {}",
            message(&*panic)
        ));
    }
    os::release_freed_memory();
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
    table: &Arc<RequestTable>,
    provider: &'static dyn Provider,
    info: ModelInfo,
    backend: &mut dyn Backend,
    files: &ModelFiles,
) {
    let declared = Declared { provider, capabilities: info.capabilities.clone() };
    if backend.sends_heartbeats() {
        table.stop_reporting_cpu_time();
    }
    (table.report)(Report::Loaded(Ok(info)));
    if let Some(inner) = backend.preparer() {
        table.start_preparing(Arc::new(DeclaredPreparer { declared: declared.clone(), inner }));
    }
    loop {
        let action = table.try_next_action().unwrap_or_else(|| {
            backend.rest();
            table.wait_for_action()
        });
        if !matches!(action, Action::Close)
            && let Err(changed) = files.check()
        {
            (table.report)(Report::Outdated(changed));
            return table.wait_for_close();
        }
        match action {
            Action::Remove(id) => backend.remove(id),
            Action::Admit(id, input, cancel) => {
                let admitted = match input {
                    Input::Prepared(prepared) => backend.admit_prepared(id, prepared, &cancel),
                    Input::Job(job, choice) => (declared.check(&job))
                        .and_then(|()| backend.admit(id, &job.choice(choice), &cancel))
                        .inspect_err(|error| {
                            if !cancel.is_cancelled() {
                                table.refuse_choices(&job, error);
                            }
                        }),
                };
                if let Some(outcome) = admitted.transpose() {
                    table.finish(id, outcome);
                }
            }
            Action::Step(runnable) => backend.step(&runnable, &**table),
            Action::Close => return,
        }
    }
}

/// What a loaded model and its provider say that they can do.
#[derive(Clone)]
struct Declared {
    provider: &'static dyn Provider,
    capabilities: Capabilities,
}

impl Declared {
    /// The model's own features come first, since it has a reason for each that it lacks.
    fn check(&self, job: &Job) -> Result<()> {
        job.features().into_iter().try_for_each(|feature| self.capabilities.check(feature))?;
        self.provider.check_job(job)
    }
}

struct DeclaredPreparer {
    declared: Declared,
    inner: Arc<dyn Preparer>,
}

impl Preparer for DeclaredPreparer {
    fn takes(&self, job: &Job) -> bool {
        self.inner.takes(job)
    }

    fn prepare(
        &self,
        job: &Job,
        choices: &[usize],
        cancel: &CancelToken,
    ) -> Result<Vec<Preparation>> {
        self.declared.check(job)?;
        self.inner.prepare(job, choices, cancel)
    }
}

pub fn message(panic: &(dyn Any + Send)) -> &str {
    let text = panic.downcast_ref::<&str>().copied();
    text.or(panic.downcast_ref::<String>().map(String::as_str)).unwrap_or("no message")
}
