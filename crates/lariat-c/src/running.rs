//! A task, which one thread polls while others cancel it or give it audio.

use std::task::Poll;
use std::time::Duration;

use lariat::{Blocking, CancelHandle, LiveAudio};
use lariat_wire::Started;
use parking_lot::{Mutex, MutexGuard};

use crate::event::{Delivery, LariatEvent};
use crate::status::{Failure, Result};

pub struct Running {
    cancel: CancelHandle,
    reader: Mutex<Reader>,
    audio: Mutex<Option<LiveAudio>>,
}

#[derive(Default)]
struct Reader {
    /// Gone once its outcome has been delivered.
    work: Option<Blocking<String>>,
    delivered: Option<Delivery>,
}

impl Running {
    pub fn new(Started { task, audio }: Started) -> Self {
        let cancel = task.cancel_handle();
        let reader = Reader { work: Some(task.blocking()), delivered: None };
        Self { cancel, reader: Mutex::new(reader), audio: Mutex::new(audio) }
    }

    pub fn poll(&self, patience: Duration) -> Result<LariatEvent> {
        let reader = &mut *self.reader()?;
        let ended = || Failure::misuse("the task's end has already been polled");
        let delivery = match reader.work.as_mut().ok_or_else(ended)?.next_within(patience) {
            Poll::Pending => return Ok(LariatEvent::default()),
            Poll::Ready(Some(event)) => Delivery::of_event(event),
            Poll::Ready(None) => Delivery::of_outcome(reader.work.take().ok_or_else(ended)?.wait()),
        };
        Ok(reader.delivered.insert(delivery).view())
    }

    pub fn cancel(&self) {
        self.cancel.cancel();
    }

    pub fn push_audio(&self, samples: &[f32]) -> Result {
        Ok(self.audio.lock().as_mut().ok_or_else(takes_no_audio)?.blocking_push(samples)?)
    }

    pub fn end_audio(&self) -> Result {
        self.audio.lock().take().map(drop).ok_or_else(takes_no_audio)
    }

    /// Drops the work and the last event. It is refused during a poll, which would otherwise return
    /// pointers to freed memory.
    pub fn release(&self) -> Result {
        self.reader().map(|mut reader| *reader = Reader::default())
    }

    fn reader(&self) -> Result<MutexGuard<'_, Reader>> {
        self.reader.try_lock().ok_or_else(|| Failure::misuse("another thread is polling the task"))
    }
}

fn takes_no_audio() -> Failure {
    Failure::misuse("the task is not a live transcription, or its audio has been ended")
}
