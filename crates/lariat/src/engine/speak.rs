//! Text to speech.

use lariat_core::{Speak, Speech, SpeechOptions};

use crate::paths::with_absolute_paths;
use crate::{Engine, Task};

impl Engine {
    /// Reads `text` aloud, streaming it as [`Event::Audio`](crate::Event::Audio). The samples are
    /// not also kept, so text of any length takes the same memory.
    ///
    /// ```
    /// # pollster::block_on(async {
    /// # let engine = lariat::Engine::load(lariat_fixtures::TTS.config()).await?;
    /// # let play = drop;
    /// let mut speech = engine.speak("Hello there.", &lariat::SpeechOptions::new());
    /// while let Some(event) = speech.next().await {
    ///     if let lariat::Event::Audio(pcm) = event {
    ///         play(pcm);
    ///     }
    /// }
    /// speech.await?;
    /// # Ok::<(), lariat::Error>(()) }).unwrap()
    /// ```
    pub fn speak(&self, text: impl Into<String>, options: &SpeechOptions) -> Task<Speech> {
        self.start_speech(text.into(), options.clone(), true)
    }

    /// Like [`speak`](Self::speak), with all the samples in the result. Up to 50,000 bytes of text.
    ///
    /// ```
    /// # pollster::block_on(async {
    /// # let engine = lariat::Engine::load(lariat_fixtures::TTS.config()).await?;
    /// let audio = engine.synthesize("Hello.", &lariat::SpeechOptions::new()).await?.audio;
    /// let mut wav = lariat::WavWriter::streaming(Vec::new(), audio.sample_rate).unwrap();
    /// wav.write(&audio.samples).unwrap();
    /// assert!(wav.finish().unwrap().starts_with(b"RIFF"));
    /// # Ok::<(), lariat::Error>(()) }).unwrap()
    /// ```
    pub fn synthesize(&self, text: impl Into<String>, options: &SpeechOptions) -> Task<Speech> {
        self.start_speech(text.into(), options.clone(), false)
    }

    fn start_speech(&self, text: String, options: SpeechOptions, streamed: bool) -> Task<Speech> {
        match with_absolute_paths(options) {
            Ok(options) => self.run(Speak { text, options, streamed, offset: None }),
            Err(error) => Task::failed(error),
        }
    }
}
