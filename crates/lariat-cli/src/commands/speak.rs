//! `lariat speak`: text to a WAV file or stream.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use clap::Args;
use lariat::{Event, Speech, SpeechOptions, WavWriter};
use serde_json::json;

use crate::atomic_file::AtomicFile;
use crate::failure::{Failure, Result};
use crate::input;
use crate::model_args::ModelArgs;
use crate::output::{note, print_json};
use crate::sampling_args::SamplingArgs;

/// The model when none is named.
pub const SPEAKER: &str = "hf://ggml-org/Qwen3-TTS-12Hz-1.7B-Base-GGUF";

#[derive(Args)]
pub struct Speak {
    /// The text. Piped input is added after it
    text: Option<String>,
    /// The WAV file to write, or - to stream it to standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The text's language, as a name or a code such as fr [default: English]
    #[arg(long)]
    language: Option<String>,
    /// A recording of the voice to speak in, of 1 to 60 seconds
    #[arg(long, value_name = "FILE")]
    speaker: Option<PathBuf>,
    /// The most frames in all, of 80 ms each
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
        let streams = self.output == Path::new("-");
        if streams { check_stdout(json) } else { check_extension(&self.output) }?;
        let text = input::argument_and_piped(self.text.as_deref(), "text")?;
        let speech = if streams {
            self.speak(text, &options, |rate| WavWriter::streaming(io::stdout(), rate))?
        } else {
            let output = AtomicFile::of(&self.output)?;
            let speech =
                self.speak(text, &options, |rate| WavWriter::seekable(output.file(), rate))?;
            output.commit()?;
            speech
        };
        if json {
            print_json(&json!({
                "file": self.output.to_string_lossy(),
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
        options.max_frames = self.max_frames;
        if let Some(recording) = &self.speaker {
            check_audio(recording).map_err(|error| error.in_field("speaker"))?;
            options = options.speaker(recording.clone());
        }
        options.validate()?;
        Ok(options)
    }

    /// `open` is called with the sample rate once there is audio, so a refusal writes nothing.
    fn speak<W: Write>(
        &self,
        text: String,
        options: &SpeechOptions,
        open: impl Fn(u32) -> io::Result<WavWriter<W>>,
    ) -> Result<Speech> {
        let mut wav = None;
        let speech = self.model.with_engine(SPEAKER, |engine| {
            self.model.driver().stream(engine.speak(text, options), |event| {
                if let Event::Audio(pcm) = event {
                    let writer = wav.take().map_or_else(|| open(pcm.sample_rate), Ok)?;
                    wav.insert(writer).write(&pcm.samples)?;
                }
                Ok(())
            })
        })?;
        wav.map_or_else(|| open(speech.audio.sample_rate), Ok)?.finish()?;
        Ok(speech)
    }
}

/// Refuses a file that is missing or is not audio, without waiting for a model.
pub fn check_audio(path: &Path) -> lariat::Result<()> {
    lariat_media::AudioReader::open(path.into(), 16_000).map(drop)
}

fn check_stdout(json: bool) -> Result {
    let problem = if json {
        "--json and -o - cannot share standard output; give -o a file"
    } else if io::stdout().is_terminal() {
        "standard output is a terminal; pipe it to a player, or give -o a file"
    } else {
        return Ok(());
    };
    Err(Failure::Usage(problem.into()))
}

fn check_extension(path: &Path) -> Result {
    match path.extension() {
        Some(extension) if !extension.eq_ignore_ascii_case("wav") => Err(Failure::Usage(format!(
            "speak writes WAV, not {}; name the file .wav, or pipe -o - to an encoder",
            extension.display()
        ))),
        _ => Ok(()),
    }
}
