//! Makes one task out of several that run in turn.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, mpsc};
use std::task::{Poll, Waker};
use std::time::Instant;

use lariat_core::{Error, Event, Result};
use parking_lot::Mutex;

use super::{Mailbox, Signal, Task};

/// The inside of a composite task. It passes cancels and deadlines in to the current part, and
/// events out. The work between parts runs when the task is polled.
#[derive(Clone)]
pub struct Relay {
    mailbox: Arc<Mailbox>,
    control: Arc<Mutex<Control>>,
}

#[derive(Default)]
struct Control {
    part: Option<Arc<Mailbox>>,
    deadline: Option<Instant>,
    /// Of work that is no task, and so hears of no signal by itself.
    waker: Option<Waker>,
}

impl Relay {
    pub fn new() -> Self {
        let control = Arc::<Mutex<Control>>::default();
        let shared = Arc::clone(&control);
        let mailbox = Mailbox::new(false, move |signal| {
            let mut control = shared.lock();
            if let Signal::Deadline(at) = signal {
                control.deadline = Some(control.deadline.map_or(at, |set| set.min(at)));
            }
            let (part, waker) = (control.part.clone(), control.waker.take());
            drop(control);
            match (signal, part) {
                (Signal::Cancel, Some(part)) => part.cancel(),
                (Signal::Deadline(_), Some(part)) => part.signal(signal),
                _ => {}
            }
            waker.into_iter().for_each(Waker::wake);
        });
        Self { mailbox, control }
    }

    /// The composite task, whose outcome is that of `work`.
    pub fn task<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Task<T> {
        Task::new(Arc::clone(&self.mailbox), work)
    }

    /// Makes `part` the one that cancels and deadlines reach, earlier ones included.
    pub fn adopt<T>(&self, part: Task<T>) -> Task<T> {
        let mut control = self.control.lock();
        control.part = Some(Arc::clone(&part.mailbox.0));
        let deadline = control.deadline;
        drop(control);
        if self.is_cancelled() {
            part.cancel();
        }
        deadline.into_iter().fold(part, Task::deadline)
    }

    pub fn is_cancelled(&self) -> bool {
        self.mailbox.is_cancelled()
    }

    /// Passes an event out, and waits for it to be read, so that flow control still holds.
    pub async fn emit(&self, event: Event) {
        self.mailbox.push(event);
        // The push has woken the reader, which takes the event before it polls the work again.
        poll_fn(|_| if self.mailbox.has_unread() { Poll::Pending } else { Poll::Ready(()) }).await;
    }

    /// Runs a part to its end, showing each event to `see` and then passing it out.
    pub async fn follow<T>(&self, part: Task<T>, mut see: impl FnMut(&Event)) -> Result<T> {
        let mut part = self.adopt(part);
        while let Some(event) = part.next().await {
            see(&event);
            self.emit(event).await;
        }
        part.await
    }

    /// Runs work that is no task. A cancel or a deadline drops it.
    pub async fn race<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let (mut work, mut alarm) = (pin!(work), None);
        poll_fn(|context| {
            let mut control = self.control.lock();
            control.waker = Some(context.waker().clone());
            let deadline = control.deadline;
            drop(control);
            if self.is_cancelled() {
                return Poll::Ready(Err(Error::Cancelled));
            }
            match deadline {
                Some(at) if Instant::now() >= at => {
                    return Poll::Ready(Err(Error::timed_out("the task's deadline passed")));
                }
                Some(at) if alarm.as_ref().is_none_or(|(set, _)| *set != at) => {
                    alarm = Some((at, self.wake_at(at)?))
                }
                _ => {}
            }
            work.as_mut().poll(context).map(Ok)
        })
        .await
    }

    /// There may be no async runtime to ask, so a thread waits. Dropping the result ends it.
    fn wake_at(&self, at: Instant) -> Result<mpsc::Sender<()>> {
        let ((keep, dropped), control) = (mpsc::channel(), Arc::clone(&self.control));
        let wait = move || {
            let _ = dropped.recv_timeout(at.saturating_duration_since(Instant::now()));
            let waker = control.lock().waker.take();
            waker.into_iter().for_each(Waker::wake);
        };
        std::thread::Builder::new()
            .name("lariat-alarm".into())
            .spawn(wait)
            .map(|_| keep)
            .map_err(crate::worker::not_started)
    }
}
