//! The `stt` pack.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use lariat::{AudioSource, Engine, Error, Pcm, Task, TranscribeOptions, Transcript};
use lariat_media::{AudioReader, to_wav};

use super::common::{self, Workload};
use super::report::{Problem, Report, Verdict, judge};
use super::subject::Subject;
use crate::commands::default_recognizer;
use crate::failure::Result;
use crate::model_args::ModelArgs;

const RATE: u32 = 16_000;
/// The pack transcribes the recording some forty times.
const LONGEST_RECORDING: Duration = Duration::from_secs(120);
/// Longer than any recogniser's window, so that it has to be cut.
const LONG_SECONDS: usize = 35;
/// A model may hear one word in this many differently when the audio around it changes.
const WORDS_PER_SLIP: usize = 20;

#[derive(Args)]
pub struct Stt {
    /// A recording of a sentence or two
    #[arg(long, value_name = "FILE")]
    audio: PathBuf,
    /// Words that its transcript must contain, whatever their case and punctuation
    #[arg(long, value_name = "TEXT")]
    expect: String,
    #[command(flatten)]
    model: ModelArgs,
}

struct Recording<'a> {
    pack: &'a Stt,
    samples: Vec<f32>,
}

impl Stt {
    pub fn run(&self, report: &mut Report) -> Result {
        if words(&self.expect).is_empty() {
            return Err(Error::invalid("expect", "it has no words").into());
        }
        let recording = Recording { pack: self, samples: self.decode(RATE)? };
        let default = default_recognizer(&self.model, &TranscribeOptions::new());
        common::run(&Subject::new(&self.model, default)?, &recording, report);
        Ok(())
    }

    fn decode(&self, rate: u32) -> lariat::Result<Vec<f32>> {
        let reader = AudioReader::open(self.audio.clone().into(), rate)?;
        reader.read_to_end(LONGEST_RECORDING, &Default::default())
    }
}

impl Workload for Recording<'_> {
    type Output = Transcript;

    fn request(&self, engine: &Engine) -> Task<Transcript> {
        engine.transcribe(self.pack.audio.clone(), &TranscribeOptions::new())
    }

    fn judge(&self, transcript: &Transcript) -> Verdict {
        let (heard, expected) = (words(&transcript.text), words(&self.pack.expect));
        let holds = heard.windows(expected.len()).any(|run| run == expected);
        judge(holds, format!("heard {:?}", transcript.text))
    }

    fn invalid_requests(&self, engine: &Engine) -> Vec<Task<Transcript>> {
        let (options, file) = (TranscribeOptions::new(), &self.pack.audio);
        vec![
            engine.transcribe(Pcm::new(Vec::new(), RATE), &options),
            engine.transcribe(Pcm::new(vec![f32::NAN; 100], RATE), &options),
            engine.transcribe(b"This is not audio.".to_vec(), &options),
            engine.transcribe(file.join("missing.wav"), &options),
            engine.transcribe(file.clone(), &options.language("no such language")),
        ]
    }

    fn more_checks(&self, subject: &Subject, _: Duration, report: &mut Report) {
        report
            .check("bytes_input", || self.judge(&hear(subject, std::fs::read(&self.pack.audio)?)?));
        report.check("edge_silence", || {
            let heard = hear(subject, Pcm::new(vec![0.0; 3 * RATE as usize], RATE))?;
            judge(heard.no_speech(), format!("3 s of silence gave {:?}", heard.text))
        });
        report.check("edge_truncated_riff", || self.truncated_riff(subject));
        report.check("edge_stereo_44100", || {
            self.judge(&hear(subject, stereo_wav(&self.pack.decode(44_100)?, 44_100))?)
        });
        report.check("edge_long_boundary", || self.long_boundary(subject));
    }
}

impl Recording<'_> {
    /// A WAV whose header promises twice the audio that follows gives the first words.
    fn truncated_riff(&self, subject: &Subject) -> Verdict {
        let mut wav = to_wav(&Pcm::new(self.samples.clone(), RATE));
        wav.truncate(wav.len() - self.samples.len());
        let cut = hear(subject, wav)?;
        check_duration(&cut, self.samples.len() / 2)?;
        let whole = self.words_if_listening(subject)?;
        judge(is_start_of(&words(&cut.text), &whole), format!("half gave {:?}", cut.text))
    }

    /// The recording, repeated until it has to be cut into windows, gives its words that often.
    fn long_boundary(&self, subject: &Subject) -> Verdict {
        let with_pause = [&self.samples[..], &[0.0; RATE as usize / 2]].concat();
        let times = (LONG_SECONDS * RATE as usize).div_ceil(with_pause.len()).max(2);
        let long = hear(subject, Pcm::new(with_pause.repeat(times), RATE))?;
        check_duration(&long, with_pause.len() * times)?;
        let expected = vec![self.words_if_listening(subject)?; times].concat();
        let slips = strsim::generic_levenshtein(&words(&long.text), &expected);
        let allowed = expected.len() / WORDS_PER_SLIP;
        let detail = format!(
            "{slips} of {} words lost, added or changed in {:.0?} (at most {allowed})",
            expected.len(),
            long.duration
        );
        judge(slips <= allowed, detail)
    }

    /// The words of the whole recording, unless the model says the same for it played backwards.
    fn words_if_listening(&self, subject: &Subject) -> Verdict<Vec<String>> {
        let whole = subject.outcome(self.request(&subject.engine))?.text;
        let backwards = Pcm::new(self.samples.iter().rev().copied().collect(), RATE);
        if hear(subject, backwards).is_ok_and(|heard| heard.text == whole) {
            let reason = "the model says the same for any audio, so it cannot show lost words";
            return Err(Problem::Skip(reason.into()));
        }
        Ok(words(&whole))
    }
}

fn hear(subject: &Subject, audio: impl Into<AudioSource>) -> lariat::Result<Transcript> {
    subject.outcome(subject.engine.transcribe(audio, &TranscribeOptions::new()))
}

fn check_duration(transcript: &Transcript, samples: usize) -> Verdict {
    let (read, given) = (transcript.duration, Duration::from_secs(samples as u64) / RATE);
    judge(read.abs_diff(given).as_millis() < 10, format!("{read:.2?} of {given:.2?} was read"))
}

/// Lower-case words without punctuation. In a script with no spaces, each character is one.
fn words(text: &str) -> Vec<String> {
    let spaced = |character: char| match character {
        _ if character.is_whitespace() || matches!(character, '-' | '—') => " ".into(),
        _ if !character.is_alphanumeric() => String::new(),
        '\u{0E00}'..='\u{0E7F}' | '\u{3040}'..='\u{9FFF}' => format!(" {character} "),
        _ => character.to_lowercase().to_string(),
    };
    text.chars().map(spaced).collect::<String>().split_whitespace().map(str::to_owned).collect()
}

/// The last word may have been cut in two, so it is not compared.
fn is_start_of(part: &[String], whole: &[String]) -> bool {
    part.split_last().is_some_and(|(_, complete)| {
        let start = whole.iter().take(complete.len()).collect::<Vec<_>>();
        let slips = strsim::generic_levenshtein(&complete.iter().collect::<Vec<_>>(), &start);
        slips <= whole.len() / WORDS_PER_SLIP
    })
}

/// Interleaved stereo is laid out as mono at twice the rate, so only three fields differ.
fn stereo_wav(samples: &[f32], rate: u32) -> Vec<u8> {
    let frames = samples.iter().flat_map(|&sample| [sample, sample * 0.8]).collect();
    let mut wav = to_wav(&Pcm::new(frames, 2 * rate));
    let (channels, sample_rate, frame_bytes) = (22, 24..28, 32);
    (wav[channels], wav[frame_bytes]) = (2, 4);
    wav[sample_rate].copy_from_slice(&rate.to_le_bytes());
    wav
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_are_compared_without_case_or_punctuation() {
        assert_eq!(
            words("It's  well-known, OK? 你好。"),
            ["its", "well", "known", "ok", "你", "好"]
        );
    }

    #[test]
    fn a_cut_recording_must_give_the_first_words() {
        let holds = |part| is_start_of(&words(part), &words("ask not what your country can do"));
        assert!(holds("Ask not what your count"));
        assert!(!holds("") && !holds("what your country"));
    }

    #[test]
    fn the_stereo_file_is_as_long_as_its_source() {
        let reader = AudioReader::open(stereo_wav(&[0.5; 44_100], 44_100).into(), 44_100).unwrap();
        let samples = reader.read_to_end(LONGEST_RECORDING, &Default::default()).unwrap();
        assert_eq!(samples.len(), 44_100);
    }
}
