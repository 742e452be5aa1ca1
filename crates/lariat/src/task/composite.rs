//! Makes one task out of several that run in turn.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, mpsc};
use std::task::Poll;
use std::time::Instant;

use atomic_waker::AtomicWaker;
use lariat_core::{Error, Event, Result};
use parking_lot::Mutex;

use super::{Mailbox, Signal, Task};

/// The inside of a composite task. It passes cancels and deadlines in to the current part, and
/// events out. The work between parts runs when the task is polled.
#[derive(Clone)]
pub struct Composite {
    mailbox: Arc<Mailbox>,
    control: Arc<Mutex<Control>>,
    /// Wakes a `race`, whose work has no mailbox through which a cancel could reach it.
    racer: Arc<AtomicWaker>,
}

#[derive(Default)]
struct Control {
    part: Option<Arc<Mailbox>>,
    deadline: Option<Instant>,
}

impl Composite {
    pub fn new() -> Self {
        let (control, racer) = (Arc::<Mutex<Control>>::default(), Arc::<AtomicWaker>::default());
        let (shared, waker) = (Arc::clone(&control), Arc::clone(&racer));
        let mailbox = Mailbox::new(false, move |signal| {
            let mut control = shared.lock();
            if let Signal::Deadline(at) = signal {
                control.deadline = Some(control.deadline.map_or(at, |set| set.min(at)));
            }
            let part = control.part.clone();
            drop(control);
            match (signal, part) {
                (Signal::Cancel, Some(part)) => part.cancel(),
                (Signal::Deadline(_) | Signal::Pause(_), Some(part)) => part.signal(signal),
                _ => {}
            }
            waker.wake();
        });
        Self { mailbox, control, racer }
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

    /// Runs a plain future. A cancel or a deadline drops it.
    pub async fn race<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let (mut work, mut alarm) = (pin!(work), None);
        poll_fn(|context| {
            self.racer.register(context.waker());
            let deadline = self.control.lock().deadline;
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

    /// There may be no async runtime with a timer, so a thread waits. Dropping the result ends it.
    /// Timer crates are not used because their thread stays for the life of the process.
    fn wake_at(&self, at: Instant) -> Result<mpsc::Sender<()>> {
        let ((keep, dropped), racer) = (mpsc::channel(), Arc::clone(&self.racer));
        let wait = move || {
            let _ = dropped.recv_timeout(at.saturating_duration_since(Instant::now()));
            racer.wake();
        };
        std::thread::Builder::new()
            .name("lariat-alarm".into())
            .spawn(wait)
            .map(|_| keep)
            .map_err(crate::worker::not_started)
    }
}
