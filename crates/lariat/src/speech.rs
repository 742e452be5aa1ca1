//! The engine's methods for speech, in and out.

use lariat_core::{
    AudioSource, Job, Output, Result, Speech, SpeechOptions, TranscribeOptions, Transcript,
};

use crate::fetch::absolute;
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
        self.voice(text.into(), options.clone(), true)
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
        self.voice(text.into(), options.clone(), false)
    }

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
        if let Err(error) = anchor(&mut audio) {
            return Task::failed(error.in_field("audio"));
        }
        self.run(Job::Transcribe { audio, options: options.clone() }, |output| match output {
            Output::Transcript(transcript) => Some(transcript),
            _ => None,
        })
    }

    fn voice(&self, text: String, mut options: SpeechOptions, streamed: bool) -> Task<Speech> {
        if let Err(error) = options.speaker.as_mut().map_or(Ok(()), anchor) {
            return Task::failed(error.in_field("speaker"));
        }
        self.run(Job::Speak { text, options, streamed }, |output| match output {
            Output::Speech(speech) => Some(speech),
            _ => None,
        })
    }
}

/// A worker process may have another working folder than the caller now has.
pub(crate) fn anchor(audio: &mut AudioSource) -> Result<()> {
    if let AudioSource::File(path) = audio {
        *path = absolute(std::mem::take(path))?;
    }
    Ok(())
}
