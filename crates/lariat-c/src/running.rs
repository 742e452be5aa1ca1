//! A task of any type, which one thread polls while others cancel it or give it audio.

use std::task::Poll;
use std::time::Duration;

use lariat::{Blocking, CancelHandle, Event, LiveAudio, Task};
use parking_lot::{Mutex, MutexGuard};
use serde::Serialize;

use crate::event::{Delivery, LariatEvent};
use crate::status::{Failure, Result};

pub struct Running {
    cancel: Option<CancelHandle>,
    reader: Mutex<Reader>,
    audio: Mutex<Option<LiveAudio>>,
}

#[derive(Default)]
struct Reader {
    /// Gone once its outcome has been delivered.
    work: Option<Box<dyn Work>>,
    delivered: Option<Delivery>,
}

trait Work: Send {
    fn next_event(&mut self, patience: Duration) -> Poll<Option<Event>>;
    fn outcome(self: Box<Self>) -> Delivery;
}

impl<T: Serialize + Send> Work for Blocking<T> {
    fn next_event(&mut self, patience: Duration) -> Poll<Option<Event>> {
        self.next_within(patience)
    }

    fn outcome(self: Box<Self>) -> Delivery {
        Delivery::of_outcome(self.wait().map_err(Failure::from))
    }
}

impl Work for Delivery {
    fn next_event(&mut self, _: Duration) -> Poll<Option<Event>> {
        Poll::Ready(None)
    }

    fn outcome(self: Box<Self>) -> Delivery {
        *self
    }
}

impl Running {
    pub fn new<T: Serialize + Send + 'static>(task: Task<T>) -> Self {
        Self::of(Some(task.cancel_handle()), task.blocking())
    }

    /// A task whose result is known from the start.
    pub fn ended(result: impl Serialize) -> Self {
        Self::of(None, Delivery::of_outcome(Ok(result)))
    }

    pub fn with_audio(self, audio: LiveAudio) -> Self {
        Self { audio: Mutex::new(Some(audio)), ..self }
    }

    pub fn poll(&self, patience: Duration) -> Result<LariatEvent> {
        let reader = &mut *self.reader()?;
        let ended = || Failure::misuse("the task's end has already been polled");
        let delivery = match reader.work.as_mut().ok_or_else(ended)?.next_event(patience) {
            Poll::Pending => return Ok(LariatEvent::default()),
            Poll::Ready(Some(event)) => Delivery::of_event(event),
            Poll::Ready(None) => reader.work.take().ok_or_else(ended)?.outcome(),
        };
        Ok(reader.delivered.insert(delivery).view())
    }

    pub fn cancel(&self) {
        self.cancel.iter().for_each(CancelHandle::cancel);
    }

    pub fn push_audio(&self, samples: &[f32]) -> Result {
        Ok(self.audio.lock().as_mut().ok_or_else(takes_no_audio)?.blocking_push(samples)?)
    }

    pub fn end_audio(&self) -> Result {
        self.audio.lock().take().map(drop).ok_or_else(takes_no_audio)
    }

    /// Drops the work and the last event, which a poll that is under way would hand out freed.
    pub fn release(&self) -> Result {
        self.reader().map(|mut reader| *reader = Reader::default())
    }

    fn of(cancel: Option<CancelHandle>, work: impl Work + 'static) -> Self {
        let reader = Reader { work: Some(Box::new(work)), delivered: None };
        Self { cancel, reader: Mutex::new(reader), audio: Mutex::default() }
    }

    fn reader(&self) -> Result<MutexGuard<'_, Reader>> {
        self.reader.try_lock().ok_or_else(|| Failure::misuse("another thread is polling the task"))
    }
}

fn takes_no_audio() -> Failure {
    Failure::misuse("the task is not a live transcription, or its audio has been ended")
}
