//! What Ctrl-C does.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use lariat::CancelHandle;
use parking_lot::Mutex;

pub const EXIT_CODE: u8 = 130;
/// How long an orderly close may take. After that the exit itself ends the worker.
const ORDERLY_EXIT: Duration = Duration::from_millis(400);

static EXITING: AtomicBool = AtomicBool::new(false);
static CURRENT: Mutex<Option<(Stop, OnInterrupt)>> = Mutex::new(None);

type Stop = Box<dyn FnOnce() + Send>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnInterrupt {
    Exit,
    /// The first Ctrl-C only cancels the task. A second, before that has ended, exits.
    CancelOnly,
}

pub fn install() -> io::Result<()> {
    ctrlc::set_handler(handle).map_err(io::Error::other)
}

/// Has this process interrupted, as by Ctrl-C, once its parent has gone.
pub fn when_parent_ends() -> io::Result<()> {
    let wait_for_parent = crate::process::watch_parent()?;
    let watch = move || {
        wait_for_parent();
        handle();
    };
    std::thread::Builder::new().name("lariat-parent".into()).spawn(watch).map(drop)
}

fn handle() {
    let current = CURRENT.lock().take();
    let exits = !matches!(current, Some((_, OnInterrupt::CancelOnly)));
    EXITING.fetch_or(exits, Ordering::SeqCst);
    if let Some((stop, _)) = current {
        stop();
        if !exits {
            return;
        }
        std::thread::sleep(ORDERLY_EXIT);
    }
    std::process::exit(EXIT_CODE.into());
}

pub fn is_exiting() -> bool {
    EXITING.load(Ordering::SeqCst)
}

/// Runs `work`, during which Ctrl-C cancels `task`.
pub fn during<T>(task: CancelHandle, action: OnInterrupt, work: impl FnOnce() -> T) -> T {
    stopping_with(move || task.cancel(), action, work)
}

/// Runs `work`, during which Ctrl-C calls `stop`.
pub fn stopping_with<T>(
    stop: impl FnOnce() + Send + 'static,
    action: OnInterrupt,
    work: impl FnOnce() -> T,
) -> T {
    *CURRENT.lock() = Some((Box::new(stop), action));
    let result = work();
    *CURRENT.lock() = None;
    result
}
