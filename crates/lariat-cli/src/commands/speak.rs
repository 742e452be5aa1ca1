//! `lariat speak`: text to the sound device, a file or a stream.

use std::path::{Path, PathBuf};
use std::sync::mpsc;

use clap::Args;
use lariat::{Engine, Event, Runtime, Sampling, Speech, SpeechOptions};
use serde_json::json;

use crate::arriving_text::ArrivingText;
use crate::failure::Result;
use crate::model_args::ModelArgs;
use crate::output::{note, print_json};
use crate::sampling_args::SamplingArgs;
use crate::sound_output::SoundOutput;

/// The model when none is named.
const PIPER: &str = "hf://rhasspy/piper-voices/en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx";
/// The one for a request that Piper cannot honour.
const QWEN: &str = "hf://ggml-org/Qwen3-TTS-12Hz-1.7B-Base-GGUF";

#[derive(Args)]
pub struct Speak {
    /// The text. Piped input is added after it, and spoken as it arrives
    text: Option<String>,
    /// A .wav, .mp3, .opus, .flac or .pcm file to write, or - to stream WAV [default: play it]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// One of the voices that `lariat inspect` lists, or a Kokoro voice's .bin file
    #[arg(long, value_name = "NAME")]
    voice: Option<String>,
    /// How fast to speak, from 0.25 to 4 [default: 1]
    #[arg(long, allow_negative_numbers = true)]
    speed: Option<f32>,
    /// The text's language, as a name or a code such as fr [default: the voice's, or English]
    #[arg(long)]
    language: Option<String>,
    /// For Qwen3-TTS: a recording of the voice to speak in, of 1 to 60 seconds
    #[arg(long, value_name = "FILE")]
    speaker: Option<PathBuf>,
    /// For Qwen3-TTS: the most frames in all, of 80 ms each
    #[arg(long, value_name = "N")]
    max_frames: Option<usize>,
    #[command(flatten)]
    sampling: SamplingArgs,
    #[command(flatten)]
    model: ModelArgs,
}

impl Speak {
    pub fn run(self, json: bool) -> Result {
        let options = self.options()?;
        let mut output = SoundOutput::open(self.output.as_deref(), json)?;
        let text = ArrivingText::start(self.text.as_deref())?;
        let default = default_speaker(&self.model, &options);
        let speech = self
            .model
            .with_engine(default, |engine| self.speak(engine, text, &options, &mut output))?;
        output.finish(speech.audio.sample_rate)?;
        if json {
            print_json(&json!({
                "file": self.output.as_deref().map(Path::to_string_lossy),
                "sample_rate": speech.audio.sample_rate,
                "duration": speech.duration.as_millis() as f64 / 1e3,
                "frames": speech.frames,
                "truncated": speech.truncated,
            }))?;
        } else if speech.truncated {
            let cap = if Some(speech.frames) == self.max_frames {
                "--max-frames"
            } else {
                "the frame cap of a passage"
            };
            note(format!("(The speech was truncated at {cap}, so words may be missing.)"));
        }
        Ok(())
    }

    /// The options, checked before any download.
    fn options(&self) -> Result<SpeechOptions> {
        let mut options = SpeechOptions::new().sampling(self.sampling.sampling());
        options.language.clone_from(&self.language);
        options.voice.clone_from(&self.voice);
        (options.speed, options.max_frames) = (self.speed, self.max_frames);
        if let Some(recording) = &self.speaker {
            check_audio(recording).map_err(|error| error.in_field("speaker"))?;
            options = options.speaker(recording.clone());
        }
        options.validate()?;
        Ok(options)
    }

    fn speak(
        &self,
        engine: &Engine,
        mut text: ArrivingText,
        options: &SpeechOptions,
        output: &mut SoundOutput,
    ) -> Result<Speech> {
        let write = |event| if let Event::Audio(pcm) = event { output.write(&pcm) } else { Ok(()) };
        // Qwen3-TTS keeps one voice only within one request.
        if engine.model().is_some_and(|model| model.runtime == Runtime::LlamaCpp) {
            return self.model.driver().stream(engine.speak(text.whole()?, options), write);
        }
        let ((mut live, task), (send, unreadable)) = (engine.speak_live(options), mpsc::channel());
        let stop = task.cancel_handle();
        std::thread::spawn(move || {
            // A push fails only once the task has ended, and that will say why.
            let failure = text.find_map(|piece| match piece {
                Ok(piece) => live.blocking_push(&piece).err().map(|_| None),
                Err(failure) => Some(Some(failure)),
            });
            if let Some(failure) = failure.flatten() {
                let _ = send.send(failure);
                stop.cancel();
            }
        });
        self.model
            .driver()
            .stream(task, write)
            .map_err(|failure| unreadable.try_recv().unwrap_or(failure))
    }
}

/// Piper, unless something is asked for that only Qwen3-TTS honours.
pub fn default_speaker(model: &ModelArgs, options: &SpeechOptions) -> &'static str {
    let is_english = |given: &String| lariat_core::language_name(given) == Some("english");
    let mut sampling = options.sampling.clone();
    sampling.seed = None;
    let suits_piper = cfg!(feature = "voice")
        && options.language.as_ref().is_none_or(is_english)
        && (options.speaker.is_none()
            && options.max_frames.is_none()
            && sampling == Sampling::new())
        && !model.needs_llama_cpp();
    // Qwen3-TTS would refuse these, after a long download.
    let needs_piper = options.voice.is_some() || options.speed.is_some();
    if suits_piper || needs_piper { PIPER } else { QWEN }
}

/// Refuses a file that is missing or is not audio, without waiting for a model.
pub fn check_audio(path: &Path) -> lariat::Result<()> {
    lariat_media::AudioReader::open(path.into(), 16_000).map(drop)
}
