//! Speech to text.

use lariat_core::{AudioSource, Transcribe, TranscribeOptions, Transcript};

use crate::paths::absolute_audio;
use crate::{Engine, Task};

impl Engine {
    /// Writes down the words in `audio`, streaming them as [`Event::Segment`](crate::Event::Segment).
    ///
    /// ```
    /// # pollster::block_on(async {
    /// # let engine = lariat::Engine::load(lariat_fixtures::ASR.config()).await?;
    /// # let path = lariat_fixtures::SPOKEN_WAV;
    /// let transcript = engine.transcribe(path, &lariat::TranscribeOptions::new().language("en")).await?;
    /// println!("{}", transcript.to_srt());
    /// # Ok::<(), lariat::Error>(()) }).unwrap()
    /// ```
    pub fn transcribe(
        &self,
        audio: impl Into<AudioSource>,
        options: &TranscribeOptions,
    ) -> Task<Transcript> {
        let mut audio = audio.into();
        if let Err(error) = absolute_audio(&mut audio) {
            return Task::failed(error.in_field("audio"));
        }
        self.run(Transcribe { audio, options: options.clone() })
    }
}
