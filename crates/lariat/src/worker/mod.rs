//! Workers: a thread or a child process that owns one backend for the life of one model.
//!
//! Both kinds run the same loop (`serve`) over the same table of requests (`request_table`). They differ
//! only in how orders and reports travel.

pub(crate) mod child;
mod frames;
mod log_tail;
mod memory;
mod model_files;
mod preparation;
mod process;
mod protocol;
mod request_table;
mod schedule;
mod serve;
mod thread;
mod warnings;

use lariat_core::{Error, LoadSpec, Result};
pub use memory::measure as measure_memory;
pub use preparation::MAX_PREPARATIONS;
pub use protocol::{Notice, Order, Report, Vitals};
pub use schedule::EVENT_WINDOW;
pub use serve::message as panic_message;

use crate::{EngineConfig, Isolation};

/// The supervisor's end of a worker. No method blocks, whatever state the worker is in.
pub trait Worker: Send {
    fn send(&self, order: Order);

    /// Ends the worker by force. False if that cannot be done, as with a thread.
    fn kill(&self) -> bool;

    fn pid(&self) -> Option<u32>;
}

/// Starts a worker that loads `spec`. Its last notice is always the one that says it ended.
pub fn spawn(
    config: &EngineConfig,
    spec: LoadSpec,
    notify: impl Fn(Notice) + Clone + Send + Sync + 'static,
) -> Result<Box<dyn Worker>> {
    match config.isolation {
        Isolation::Thread => Ok(Box::new(thread::spawn(spec, notify).map_err(not_started)?)),
        Isolation::Process => Ok(Box::new(process::spawn(config, spec, notify)?)),
    }
}

pub fn not_started(cause: impl std::fmt::Display) -> Error {
    Error::worker_lost(format!("it could not be started: {cause}"), None, String::new())
}

/// Lets this program serve as its own worker, for [`Isolation::Process`].
///
/// Call it first in `main`. In a copy that Lariat started as a worker it never returns; otherwise
/// it returns at once.
///
/// ```no_run
/// use lariat::{Engine, EngineConfig, Isolation};
///
/// fn main() -> lariat::Result<()> {
///     lariat::init_worker();
///     let config = EngineConfig::new().isolation(Isolation::Process);
///     let engine = Engine::load_with("model.gguf", config).blocking().wait()?;
///     engine.close().blocking().wait()
/// }
/// ```
pub fn init_worker() {
    child::serve_if_worker(crate::providers::ALL);
}
