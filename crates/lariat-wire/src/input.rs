//! The caller's end of a live task.

use std::sync::Arc;

use lariat::{Error, LiveAudio, LiveText, Result, VoiceSession};
use tokio::sync::Mutex;

/// Audio or text for a task that is running. Clones share it.
#[derive(Clone, Default)]
pub struct Input {
    /// This lock is fair, so pushes that have to wait keep their order.
    feed: Arc<Mutex<Option<Feed>>>,
    /// It has no lock, so that a push that is waiting never holds up a pull.
    voice: Option<VoiceSession>,
}

pub enum Feed {
    Audio(LiveAudio),
    Text(LiveText),
    Voice(VoiceSession),
}

/// The field that an error names when the task has no such input.
pub const NO_INPUT: &str = "task";

impl Input {
    pub(crate) fn new(feed: Feed) -> Self {
        let voice = if let Feed::Voice(session) = &feed { Some(session.clone()) } else { None };
        Self { feed: Arc::new(Mutex::new(Some(feed))), voice }
    }

    /// The conversation that the task is.
    pub fn voice(&self) -> Result<&VoiceSession> {
        self.voice
            .as_ref()
            .ok_or_else(|| Error::invalid(NO_INPUT, "the task is not a conversation"))
    }

    /// Waits while 30 seconds of samples are queued.
    pub async fn push_audio(&self, samples: &[f32]) -> Result<()> {
        match &mut *self.feed.lock().await {
            Some(Feed::Audio(audio)) => audio.push(samples).await,
            Some(Feed::Voice(session)) => session.push(samples).await,
            _ => Err(takes_no_audio()),
        }
    }

    /// Ends the audio, after any pushes that are waiting.
    pub async fn end_audio(&self) -> Result<()> {
        match &mut *self.feed.lock().await {
            Some(Feed::Voice(session)) => return session.finish(),
            feed @ Some(Feed::Audio(_)) => *feed = None,
            _ => return Err(takes_no_audio()),
        }
        Ok(())
    }

    /// Waits while a million characters are queued.
    pub async fn push_text(&self, piece: &str) -> Result<()> {
        match &mut *self.feed.lock().await {
            Some(Feed::Text(text)) => text.push(piece).await,
            _ => Err(takes_no_text()),
        }
    }

    /// Ends the text, after any pushes that are waiting.
    pub async fn end_text(&self) -> Result<()> {
        let ended = self.feed.lock().await.take_if(|feed| matches!(feed, Feed::Text(_)));
        ended.map(drop).ok_or_else(takes_no_text)
    }
}

fn takes_no_audio() -> Error {
    Error::invalid(NO_INPUT, "the task is not a live transcription, or its audio has been ended")
}

fn takes_no_text() -> Error {
    Error::invalid(NO_INPUT, "the task is not live speech, or its text has been ended")
}
