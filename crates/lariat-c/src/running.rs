//! A task, which one thread polls while others cancel it or give it input.

use std::task::Poll;
use std::time::Duration;

use lariat::{Blocking, CancelHandle, VoiceSession};
use lariat_wire::{Input, Started};
use parking_lot::{Mutex, MutexGuard};

use crate::event::{Delivery, LariatEvent};
use crate::status::{Failure, Result};

pub struct Running {
    cancel: CancelHandle,
    reader: Mutex<Reader>,
    input: Mutex<Option<Input>>,
    /// It has no lock, so that a push that is waiting never holds up a pull.
    session: Option<VoiceSession>,
}

#[derive(Default)]
struct Reader {
    /// Gone once its outcome has been delivered.
    work: Option<Blocking<String>>,
    delivered: Option<Delivery>,
}

impl Running {
    pub fn new(Started { task, input }: Started) -> Self {
        let cancel = task.cancel_handle();
        let reader = Reader { work: Some(task.blocking()), delivered: None };
        let (input, session) = match input {
            Some(Input::Voice(session)) => (None, Some(session)),
            input => (input, None),
        };
        Self { cancel, reader: Mutex::new(reader), input: Mutex::new(input), session }
    }

    pub fn session(&self) -> Result<&VoiceSession> {
        self.session.as_ref().ok_or_else(|| Failure::misuse("the task is not a conversation"))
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
        if let Some(session) = &self.session {
            return Ok(session.blocking_push(samples)?);
        }
        let Some(Input::Audio(audio)) = &mut *self.input.lock() else {
            return Err(takes_no_audio());
        };
        Ok(audio.blocking_push(samples)?)
    }

    pub fn end_audio(&self) -> Result {
        if let Some(session) = &self.session {
            return Ok(session.finish()?);
        }
        self.input
            .lock()
            .take_if(|input| matches!(input, Input::Audio(_)))
            .map(drop)
            .ok_or_else(takes_no_audio)
    }

    pub fn push_text(&self, piece: &str) -> Result {
        let Some(Input::Text(text)) = &mut *self.input.lock() else { return Err(takes_no_text()) };
        Ok(text.blocking_push(piece)?)
    }

    pub fn end_text(&self) -> Result {
        self.input
            .lock()
            .take_if(|input| matches!(input, Input::Text(_)))
            .map(drop)
            .ok_or_else(takes_no_text)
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

fn takes_no_text() -> Failure {
    Failure::misuse("the task is not live speech, or its text has been ended")
}
