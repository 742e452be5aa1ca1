//! One call of a method: its request is read whole, and only then does its work start.

use std::time::Duration;

use lariat::{Error, LiveAudio, LiveText, Result, Task, VoiceSession};
use lariat_core::json::{Fields, SizeLimits};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::events::done_json;
use crate::media::Buffers;

/// Room for the library's 8 MiB of text with every byte escaped. Media goes in buffers.
pub const LIMITS: SizeLimits = SizeLimits { bytes: 64 << 20, depth: 127, values: usize::MAX };

/// A request that is being read.
pub struct Call<'a> {
    pub json: &'a str,
    pub fields: Fields,
    pub buffers: Buffers<'a>,
}

/// Work that a call has started.
pub struct Started {
    /// It ends with the JSON of the `done` event.
    pub task: Task<String>,
    /// What a live task takes while it runs.
    pub input: Option<Input>,
}

/// The caller's end of a live task.
pub enum Input {
    /// For a transcription.
    Audio(LiveAudio),
    /// For speech.
    Text(LiveText),
    /// For a spoken conversation.
    Voice(VoiceSession),
}

/// What a method's body gives: a task that ends with a `T`.
pub trait Work<T> {
    fn into_parts(self) -> (Option<Input>, Task<T>);
}

impl<T> Work<T> for Task<T> {
    fn into_parts(self) -> (Option<Input>, Task<T>) {
        (None, self)
    }
}

impl<T> Work<T> for (LiveAudio, Task<T>) {
    fn into_parts(self) -> (Option<Input>, Task<T>) {
        (Some(Input::Audio(self.0)), self.1)
    }
}

impl<T> Work<T> for (LiveText, Task<T>) {
    fn into_parts(self) -> (Option<Input>, Task<T>) {
        (Some(Input::Text(self.0)), self.1)
    }
}

impl<T> Work<T> for (VoiceSession, Task<T>) {
    fn into_parts(self) -> (Option<Input>, Task<T>) {
        (Some(Input::Voice(self.0)), self.1)
    }
}

impl<'a> Call<'a> {
    pub fn new(json: &'a str, buffers: Vec<&'a [u8]>) -> Result<Self> {
        let fields = Fields::parse("request", json.as_bytes(), LIMITS)?;
        Ok(Self { json, fields, buffers: Buffers::new(buffers) })
    }

    pub fn optional<T: DeserializeOwned + Default>(&mut self, name: &str) -> Result<T> {
        self.fields.take(name).map(Option::unwrap_or_default)
    }

    pub fn timeout(&mut self) -> Result<Duration> {
        let seconds = self.fields.take("timeout")?;
        let timeout = seconds.map_or(Ok(Duration::MAX), Duration::try_from_secs_f64);
        timeout.map_err(|error| Error::invalid("timeout", error))
    }

    /// Starts the work, unless a field or a buffer is left over.
    pub fn start<T, W>(self, timeout: Duration, work: impl FnOnce() -> W) -> Result<Started>
    where
        T: Serialize + Send + 'static,
        W: Work<T>,
    {
        self.fields.finish().and(self.buffers.finish())?;
        let (input, task) = work().into_parts();
        Ok(Started { task: task.timeout(timeout).and_then(done_json), input })
    }
}
