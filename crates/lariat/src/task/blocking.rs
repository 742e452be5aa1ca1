//! Tasks for code that is not async.

use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};

use lariat_core::{Event, Result};

use super::{CancelHandle, Task};

/// A [`Task`] that blocks the calling thread. Iterate for its events, then [`wait`](Self::wait).
///
/// ```
/// # let engine = lariat::Engine::load(lariat::ModelConfig::new(lariat_fixtures::SMOLLM2).threads(1)).blocking().wait()?;
/// let mut reply = engine.chat_with("Hello", &lariat::TextOptions::new().max_tokens(8)).blocking();
/// for event in &mut reply {
///     println!("{event:?}");
/// }
/// let done = reply.wait()?;
/// # Ok::<(), lariat::Error>(())
/// ```
#[must_use = "dropping a task cancels it"]
#[derive(Debug)]
pub struct Blocking<T>(pub(super) Task<T>);

impl<T> Blocking<T> {
    /// Waits for the outcome, skipping any unread events.
    pub fn wait(self) -> Result<T> {
        pollster::block_on(self.0)
    }

    /// Like `next`, but `Pending` if neither an event nor the end comes in time. With
    /// [`Duration::ZERO`] it never waits, which suits a loop that draws frames.
    ///
    /// ```
    /// # let engine = lariat::Engine::load(lariat::ModelConfig::new(lariat_fixtures::SMOLLM2).threads(1)).blocking().wait()?;
    /// use std::{task::Poll, time::Duration};
    ///
    /// let mut reply = engine.chat_with("Hello", &lariat::TextOptions::new().max_tokens(8)).blocking();
    /// loop {
    ///     match reply.next_within(Duration::from_millis(16)) {
    ///         Poll::Ready(Some(event)) => println!("{event:?}"),
    ///         Poll::Ready(None) => break,
    ///         Poll::Pending => { /* draw a frame */ }
    ///     }
    /// }
    /// let done = reply.wait()?;
    /// # Ok::<(), lariat::Error>(())
    /// ```
    pub fn next_within(&mut self, patience: Duration) -> Poll<Option<Event>> {
        let (parker, unparker) = parking::pair();
        let (began, waker) = (Instant::now(), Waker::from(unparker));
        loop {
            let event = self.0.poll_event(&mut Context::from_waker(&waker));
            let left = patience.saturating_sub(began.elapsed());
            if event.is_ready() || left.is_zero() {
                return event;
            }
            parker.park_timeout(left);
        }
    }

    /// The same as [`Task::cancel`].
    pub fn cancel(&self) {
        self.0.cancel();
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
