//! A text that a voice has read aloud, to judge a recogniser's word times by.

use std::time::Duration;

use lariat::{Engine, Event, Pcm, Sampling, SpeechOptions, SpokenWord, Transcript};
use lariat_fixtures::words;

/// Speech whose word times are the synthesiser's own.
pub struct Reading {
    /// The speech.
    pub pcm: Pcm,
    /// Its words.
    pub words: Vec<SpokenWord>,
}

impl Reading {
    /// The same voice and text always give the same speech.
    pub fn new(voice: &Engine, text: &str) -> Self {
        let options = SpeechOptions::new().sampling(Sampling::new().seed(1));
        let (mut task, mut reading) = (
            voice.speak(text, &options).blocking(),
            Self { pcm: Pcm::default(), words: Vec::new() },
        );
        for event in &mut task {
            match event {
                Event::Words(words) => reading.words.extend(words),
                Event::Audio(pcm) => {
                    reading.pcm.sample_rate = pcm.sample_rate;
                    reading.pcm.samples.extend(pcm.samples);
                }
                _ => {}
            }
        }
        task.wait().unwrap();
        reading
    }

    /// For each word that was heard as it was written, how far its start is from the truth.
    pub fn start_errors(&self, transcript: &Transcript) -> Vec<Duration> {
        let said: Vec<_> = self.words.iter().map(|word| (words(&word.text), word.start)).collect();
        let heard = transcript.segments.iter().flat_map(|segment| &segment.words);
        let heard: Vec<_> = heard.map(|word| (words(&word.text), word.start)).collect();
        // The longest common subsequence pairs them by their text alone.
        let mut common = vec![vec![0_u32; heard.len() + 1]; said.len() + 1];
        for (i, j) in
            (0..said.len()).rev().flat_map(|i| (0..heard.len()).rev().map(move |j| (i, j)))
        {
            let paired = u32::from(said[i].0 == heard[j].0) * (common[i + 1][j + 1] + 1);
            common[i][j] = paired.max(common[i + 1][j]).max(common[i][j + 1]);
        }
        let (mut i, mut j, mut errors) = (0, 0, Vec::new());
        while i < said.len() && j < heard.len() {
            if said[i].0 == heard[j].0 {
                errors.push(said[i].1.abs_diff(heard[j].1));
                (i, j) = (i + 1, j + 1);
            } else if common[i + 1][j] >= common[i][j + 1] {
                i += 1;
            } else {
                j += 1;
            }
        }
        errors
    }
}
