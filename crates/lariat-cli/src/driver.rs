//! Runs a task in the foreground, with progress, a timeout and Ctrl-C.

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
    pub fn stream<T>(self, task: Task<T>, mut on_event: impl FnMut(Event) -> Result) -> Result<T> {
        let mut task = task.timeout(self.timeout).blocking();
        interrupt::during(task.cancel_handle(), self.on_interrupt, || {
            let mut display = ProgressDisplay::default();
            for event in &mut task {
                match event {
                    Event::Progress(progress) => display.show(&progress),
                    event => {
                        display.clear();
                        on_event(event)?;
                    }
                }
            }
            Ok(task.wait()?)
        })
    }
}
