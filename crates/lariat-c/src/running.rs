//! A task, which one thread polls while others cancel it or give it input.

use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::{Duration, Instant};

use lariat_wire::{Controls, Reader, Started};
use parking_lot::{Mutex, MutexGuard};

use crate::event::{Delivery, LariatEvent};
use crate::status::{Failure, Result};
use crate::wake::{Callback, Watch};

pub struct Running {
    pub controls: Controls,
    reading: Mutex<Reading>,
    watch: Arc<Watch>,
}

#[derive(Default)]
struct Reading {
    reader: Option<Reader>,
    delivered: Option<Delivery>,
    is_watched: bool,
}

impl Running {
    pub fn new(Started { reader, controls }: Started) -> Self {
        let reading = Mutex::new(Reading { reader: Some(reader), ..Reading::default() });
        Self { controls, reading, watch: Arc::default() }
    }

    pub fn poll(&self, patience: Duration) -> Result<LariatEvent> {
        let Reading { reader, delivered, is_watched } = &mut *self.reading()?;
        let ended = || Failure::misuse("the task's end has already been polled");
        let reader = reader.as_mut().ok_or_else(ended)?;
        let (parker, unparker) = parking::pair();
        let (began, waiter) = (Instant::now(), Waker::from(unparker));
        let watcher = is_watched.then(|| Waker::from(Arc::clone(&self.watch)));
        loop {
            let left = patience.saturating_sub(began.elapsed());
            // The last look leaves the watcher in place of this thread.
            match reader.poll(watcher.as_ref().filter(|_| left.is_zero()).unwrap_or(&waiter)) {
                Poll::Ready(polled) => {
                    return Ok(delivered.insert(Delivery::of(polled.ok_or_else(ended)?)).view());
                }
                Poll::Pending if left.is_zero() => return Ok(LariatEvent::default()),
                Poll::Pending => drop(parker.park_timeout(left)),
            }
        }
    }

    pub fn watch(&self, callback: Option<Callback>) -> Result {
        self.reading()?.is_watched = callback.is_some();
        self.watch.set(callback)
    }

    /// Drops the work and the last event. It is refused during a poll, which would otherwise return
    /// pointers to freed memory.
    pub fn release(&self) -> Result {
        self.reading().map(|mut reading| *reading = Reading::default())?;
        self.watch.set(None)
    }

    fn reading(&self) -> Result<MutexGuard<'_, Reading>> {
        self.reading.try_lock().ok_or_else(|| Failure::misuse("another thread is polling the task"))
    }
}
