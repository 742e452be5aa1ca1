//! Work that a call has started: one end is read, and the other steers it.

use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};

use lariat::{CancelHandle, Event, Result, Task, ToolCall};

use crate::input::Input;
use crate::tools::ToolRequests;

/// Work that a call has started.
pub struct Started {
    /// One thread at a time polls it. Dropping it cancels the work.
    pub reader: Reader,
    /// Any thread may use these, also during a poll.
    pub controls: Controls,
}

/// Gives a task's events, and then its outcome.
pub struct Reader {
    /// It ends with the JSON of the `done` event.
    task: Option<Task<String>>,
    tools: Arc<ToolRequests>,
}

/// What a poll gives.
pub enum Polled {
    /// One of the library's events.
    Event(Event),
    /// The caller is to run this call, and answer with `tool_result`.
    ToolRequest(ToolCall),
    /// The JSON of the `done` event, or why there is none.
    Ended(Result<String>),
}

/// Cancels a task, and gives it what it takes while it runs.
#[derive(Clone)]
pub struct Controls {
    pub(crate) cancel: CancelHandle,
    pub(crate) input: Input,
    pub(crate) tools: Arc<ToolRequests>,
}

impl Started {
    pub(crate) fn new(task: Task<String>, input: Input, tools: Arc<ToolRequests>) -> Self {
        let controls = Controls { cancel: task.cancel_handle(), input, tools: Arc::clone(&tools) };
        Self { reader: Reader { task: Some(task), tools }, controls }
    }

    /// Waits for the outcome of work that has no events.
    pub(crate) fn wait(self) -> Result<()> {
        self.reader.task.map_or(Ok(()), |task| task.blocking().wait().map(drop))
    }
}

impl Reader {
    /// `None` once the outcome has been given. After `Pending`, `waker` is woken when there may be more.
    pub fn poll(&mut self, waker: &Waker) -> Poll<Option<Polled>> {
        let Some(task) = &mut self.task else { return Poll::Ready(None) };
        let polled = std::pin::pin!(task.next()).poll(&mut Context::from_waker(waker));
        // A handler runs only inside that poll, so its request cannot be missed.
        if polled.is_pending()
            && let Some(call) = self.tools.next()
        {
            return Poll::Ready(Some(Polled::ToolRequest(call)));
        }
        Poll::Ready(match ready!(polled) {
            Some(event) => Some(Polled::Event(event)),
            None => self.task.take().map(|task| Polled::Ended(task.blocking().wait())),
        })
    }
}

impl Controls {
    /// Stops the task.
    pub fn cancel(&self) {
        self.cancel.cancel();
    }

    /// What the task takes while it runs.
    pub fn input(&self) -> &Input {
        &self.input
    }
}
