//! Runs a task in the foreground, with progress, a timeout and Ctrl-C.

use std::io::{self, IsTerminal};
use std::time::Duration;

use lariat::{Event, Task};

use crate::failure::Result;
use crate::interrupt::{self, OnInterrupt};
use crate::progress::ProgressDisplay;

#[derive(Clone, Copy)]
pub struct Driver {
    pub timeout: Duration,
    pub on_interrupt: OnInterrupt,
}

impl Default for Driver {
    fn default() -> Self {
        Self { timeout: Duration::MAX, on_interrupt: OnInterrupt::Exit }
    }
}

impl Driver {
    pub fn wait<T>(self, task: Task<T>) -> Result<T> {
        self.stream(task, |_| Ok(()))
    }

    /// Hands every event but progress to `on_event`, whose error cancels the task.
    pub fn stream<T>(self, task: Task<T>, on_event: impl FnMut(Event) -> Result) -> Result<T> {
        self.follow(task, None, true, on_event)
    }

    /// Like [`stream`](Self::stream), with a bar that names `item`. That stays up between events,
    /// unless `on_event` `prints` to the same terminal.
    pub fn stream_item<T>(
        self,
        task: Task<T>,
        item: &str,
        prints: bool,
        on_event: impl FnMut(Event) -> Result,
    ) -> Result<T> {
        self.follow(task, Some(item), prints && io::stdout().is_terminal(), on_event)
    }

    fn follow<T>(
        self,
        task: Task<T>,
        item: Option<&str>,
        clears_bar: bool,
        mut on_event: impl FnMut(Event) -> Result,
    ) -> Result<T> {
        let mut task = task.timeout(self.timeout).blocking();
        interrupt::during(task.cancel_handle(), self.on_interrupt, || {
            let mut display = ProgressDisplay::default();
            for event in &mut task {
                match event {
                    Event::Progress(mut progress) => {
                        if let Some(item) = item {
                            progress.item = item.replace(char::is_control, " ");
                        }
                        display.show(&progress);
                    }
                    event => {
                        if clears_bar {
                            display.clear();
                        }
                        on_event(event)?;
                    }
                }
            }
            Ok(task.wait()?)
        })
    }
}
