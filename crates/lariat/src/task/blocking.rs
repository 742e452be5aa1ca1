//! Tasks for code that is not async.

use lariat_core::{Event, Result};

use super::{CancelHandle, Task};

/// A [`Task`] that blocks the calling thread. Iterate for its events, then [`wait`](Self::wait).
///
/// ```no_run
/// # fn example(engine: lariat::Engine) -> lariat::Result<()> {
/// let mut reply = engine.chat("Hello").blocking();
/// for event in &mut reply {
///     println!("{event:?}");
/// }
/// let done = reply.wait()?;
/// # Ok(()) }
/// ```
#[must_use = "dropping a task cancels it"]
#[derive(Debug)]
pub struct Blocking<T>(pub(super) Task<T>);

impl<T> Blocking<T> {
    /// Waits for the outcome, skipping any unread events.
    pub fn wait(self) -> Result<T> {
        pollster::block_on(self.0)
    }

    /// A handle that cancels this task from anywhere.
    pub fn cancel_handle(&self) -> CancelHandle {
        self.0.cancel_handle()
    }
}

impl<T> Iterator for Blocking<T> {
    type Item = Event;

    fn next(&mut self) -> Option<Event> {
        pollster::block_on(self.0.next())
    }
}
