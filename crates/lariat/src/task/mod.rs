//! The one handle for all work.

mod blocking;
mod composite;
mod mailbox;

use std::fmt;
use std::future::poll_fn;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

pub use blocking::Blocking;
pub(crate) use composite::Composite;
use futures_core::Stream;
use lariat_core::{Error, Event, Result};
pub(crate) use mailbox::{Completer, Mailbox, Signal};

/// Work that is already under way. It streams [`Event`]s and ends in exactly one outcome.
///
/// Read events with [`next`](Self::next) or as a `Stream`, and `.await` the task for its outcome,
/// which skips any that are unread. Without async, use [`blocking`](Self::blocking). A reader
/// that falls behind pauses only its own request. Dropping the task cancels it.
///
/// ```
/// # pollster::block_on(async {
/// # let engine = lariat::Engine::load(lariat::ModelConfig::new(lariat_fixtures::SMOLLM2).threads(1)).await?;
/// let reply = engine.chat("Tell me a long story.").timeout(std::time::Duration::from_millis(1));
/// assert_eq!(reply.await.unwrap_err().kind(), lariat::ErrorKind::TimedOut);
/// # Ok::<(), lariat::Error>(()) }).unwrap()
/// ```
#[must_use = "dropping a task cancels it"]
pub struct Task<T> {
    mailbox: CancelOnDrop,
    state: State<T>,
}

type Work<T> = Pin<Box<dyn Future<Output = Result<T>> + Send>>;

enum State<T> {
    Running(Work<T>),
    Ended(Result<T>),
}

// The work is boxed, and the outcome is never pinned.
impl<T> Unpin for Task<T> {}

struct CancelOnDrop(Arc<Mailbox>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl<T: Send + 'static> Task<T> {
    /// A task whose events arrive in `mailbox`, and whose outcome is that of `work`.
    pub(crate) fn new(
        mailbox: Arc<Mailbox>,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Self {
        Self { mailbox: CancelOnDrop(mailbox), state: State::Running(Box::pin(work)) }
    }

    /// A task that was refused before it began.
    pub(crate) fn failed(error: Error) -> Self {
        Self::ready(Err(error))
    }

    /// A task whose outcome is known from the start.
    #[doc(hidden)]
    pub fn ready(outcome: Result<T>) -> Self {
        Self { mailbox: CancelOnDrop(Mailbox::new(false, drop)), state: State::Ended(outcome) }
    }

    /// A task that has no events. It works only while it is polled, and a cancel drops its work.
    #[doc(hidden)]
    pub fn of(work: impl Future<Output = Result<T>> + Send + 'static) -> Self {
        let composite = Composite::new();
        composite.clone().task(async move { composite.race(work).await? })
    }

    pub(crate) fn mailbox(&self) -> Arc<Mailbox> {
        Arc::clone(&self.mailbox.0)
    }

    /// The same task, which also calls `poll` whenever its own work is polled.
    pub(crate) fn polling(self, mut poll: impl FnMut(&mut Context<'_>) + Send + 'static) -> Self {
        let State::Running(mut work) = self.state else { return self };
        let both = poll_fn(move |context| {
            poll(context);
            work.as_mut().poll(context)
        });
        Self { mailbox: self.mailbox, state: State::Running(Box::pin(both)) }
    }

    /// The same task, with its result converted.
    #[doc(hidden)]
    pub fn and_then<U>(self, convert: impl FnOnce(T) -> Result<U> + Send + 'static) -> Task<U> {
        let state = match self.state {
            State::Running(work) => {
                State::Running(Box::pin(async move { work.await.and_then(convert) }))
            }
            State::Ended(outcome) => State::Ended(outcome.and_then(convert)),
        };
        Task { mailbox: self.mailbox, state }
    }
}

impl<T> Task<T> {
    /// The next event, or `None` once the task has ended. Await the task to learn how.
    pub async fn next(&mut self) -> Option<Event> {
        poll_fn(|context| self.poll_event(context)).await
    }

    /// Stops the work. No more events arrive, and the task ends [`Error::Cancelled`] once its
    /// native work has stopped. A load that has already finished stays loaded and ends `Ok`.
    pub fn cancel(&self) {
        self.mailbox.0.cancel();
    }

    /// A handle that cancels this task from anywhere.
    pub fn cancel_handle(&self) -> CancelHandle {
        CancelHandle(Arc::clone(&self.mailbox.0))
    }

    /// Stops the work at `deadline`, and ends the task [`Error::TimedOut`]. Time spent waiting
    /// in the queue counts. The earliest deadline given is the one that holds.
    pub fn deadline(self, deadline: Instant) -> Self {
        self.mailbox.0.signal(Signal::Deadline(deadline));
        self
    }

    /// Sets a [`deadline`](Self::deadline) this long from now.
    pub fn timeout(self, timeout: Duration) -> Self {
        match Instant::now().checked_add(timeout) {
            Some(deadline) => self.deadline(deadline),
            None => self,
        }
    }

    /// The same task, for code that is not async.
    pub fn blocking(self) -> Blocking<T> {
        Blocking(self)
    }

    /// Keeps a request that has begun from taking another step, or lets it go on.
    pub(crate) fn pause(&self, is_paused: bool) {
        self.mailbox.0.signal(Signal::Pause(is_paused));
    }

    /// Skips the events, and shows the outcome.
    pub(crate) fn poll_end(&mut self, context: &mut Context<'_>) -> Poll<&mut Result<T>> {
        while ready!(self.poll_event(context)).is_some() {}
        match &mut self.state {
            State::Ended(outcome) => Poll::Ready(outcome),
            State::Running(_) => unreachable!("the events end only once the task has"),
        }
    }

    /// Skips the events, and takes the outcome.
    pub(crate) fn poll_outcome(&mut self, context: &mut Context<'_>) -> Poll<Result<T>> {
        self.poll_end(context).map(|outcome| std::mem::replace(outcome, Err(Error::Closed)))
    }

    pub(crate) fn poll_event(&mut self, context: &mut Context<'_>) -> Poll<Option<Event>> {
        if let Some(event) = self.mailbox.0.take_event(context.waker()) {
            return Poll::Ready(Some(event));
        }
        if let State::Running(work) = &mut self.state {
            self.state = State::Ended(ready!(work.as_mut().poll(context)));
        }
        // The last events may have come in together with the outcome.
        Poll::Ready(self.mailbox.0.take_event(context.waker()))
    }
}

impl<T> Stream for Task<T> {
    type Item = Event;

    fn poll_next(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Event>> {
        self.get_mut().poll_event(context)
    }
}

impl<T> IntoFuture for Task<T> {
    type Output = Result<T>;
    type IntoFuture = TaskFuture<T>;

    fn into_future(self) -> TaskFuture<T> {
        self.mailbox.0.discard_events();
        TaskFuture(self)
    }
}

impl<T> fmt::Debug for Task<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Task").finish_non_exhaustive()
    }
}

/// The outcome of a [`Task`], as a future. Dropping it cancels the task.
#[must_use = "dropping a task cancels it"]
#[derive(Debug)]
pub struct TaskFuture<T>(Task<T>);

impl<T> Future for TaskFuture<T> {
    type Output = Result<T>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Result<T>> {
        self.get_mut().0.poll_outcome(context)
    }
}

/// Cancels one [`Task`]. It does nothing once the task has ended, and keeps no engine alive.
///
/// ```
/// # pollster::block_on(async {
/// # let engine = lariat::Engine::load(lariat::ModelConfig::new(lariat_fixtures::SMOLLM2).threads(1)).await?;
/// let reply = engine.chat("Tell me a long story.");
/// let stop_button = reply.cancel_handle();
/// std::thread::spawn(move || stop_button.cancel()).join().unwrap();
/// assert_eq!(reply.await, Err(lariat::Error::Cancelled));
/// # Ok::<(), lariat::Error>(()) }).unwrap()
/// ```
#[derive(Clone)]
pub struct CancelHandle(Arc<Mailbox>);

impl CancelHandle {
    /// The same as [`Task::cancel`].
    pub fn cancel(&self) {
        self.0.cancel();
    }
}

impl fmt::Debug for CancelHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CancelHandle").finish_non_exhaustive()
    }
}
