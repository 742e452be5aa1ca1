//! `lariat transcribe`: the words in a recording.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use indicatif::{ProgressBar, ProgressStyle};
use lariat::{Engine, Error, Event, Segment, TranscribeOptions, Transcript};
use serde_json::{Value, json};

use super::speak::check_audio;
use crate::failure::{Failure, Result};
use crate::live_input;
use crate::model_args::ModelArgs;
use crate::output::{note, print, print_json, print_line};

/// The model when none is named.
pub const RECOGNIZER: &str = "hf://ggml-org/Qwen3-ASR-0.6B-GGUF";

#[derive(Args)]
pub struct Transcribe {
    /// An audio or video file, or - for live 16 kHz mono s16le PCM on standard input
    file: PathBuf,
    /// How to print the transcript [default: text, a line for each segment]
    #[arg(long)]
    format: Option<Format>,
    /// The spoken language, as a name or a code such as fr [default: detected]
    #[arg(long)]
    language: Option<String>,
    /// Write English, whatever is spoken (Whisper only)
    #[arg(long)]
    translate: bool,
    /// Names, terms or the topic, to help the model spell them
    #[arg(long, value_name = "TEXT")]
    prompt: Option<String>,
    /// The most tokens in each segment [default: the model's limit]
    #[arg(long, value_name = "N")]
    max_tokens: Option<usize>,
    #[command(flatten)]
    model: ModelArgs,
}

#[derive(ValueEnum, Clone, Copy, PartialEq)]
enum Format {
    Text,
    Json,
    Srt,
    Vtt,
}

impl Transcribe {
    pub fn run(self, json: bool) -> Result {
        let format = self.format.unwrap_or(if json { Format::Json } else { Format::Text });
        if json && format != Format::Json {
            return Err(Failure::Usage("--json and --format ask for different output".into()));
        }
        let mut options = TranscribeOptions::new();
        (options.language, options.prompt) = (self.language.clone(), self.prompt.clone());
        (options.max_tokens, options.translate) = (self.max_tokens, self.translate);
        options.validate()?;
        if self.is_live() {
            live_input::check()?
        } else {
            check_audio(&self.file)?
        }

        let mut printer = Printer { format, shown: Transcript::default(), guess: None };
        let outcome = self
            .model
            .with_engine(RECOGNIZER, |engine| self.listen(engine, &options, &mut printer));
        printer.finish(outcome)
    }

    fn is_live(&self) -> bool {
        self.file.as_os_str() == "-"
    }

    fn listen(
        &self,
        engine: &Engine,
        options: &TranscribeOptions,
        printer: &mut Printer,
    ) -> Result<Transcript> {
        let mut follow = |task| self.model.driver().stream(task, |event| printer.show(event));
        if !self.is_live() {
            return follow(engine.transcribe(self.file.clone(), options));
        }
        let (audio, task) = engine.transcribe_live(live_input::SAMPLE_RATE, options);
        let failure = live_input::feed(audio);
        let outcome = follow(task);
        failure.try_recv().map_or(outcome, Err)
    }
}

/// Prints each segment as it comes, so that an error or Ctrl-C loses none.
struct Printer {
    format: Format,
    shown: Transcript,
    /// The provisional words, on a terminal's last line.
    guess: Option<ProgressBar>,
}

impl Printer {
    fn show(&mut self, event: Event) -> Result {
        self.clear_guess();
        match event {
            Event::Segment(segment) => self.print(segment)?,
            Event::Provisional(text) if !text.is_empty() && io::stderr().is_terminal() => {
                // The newest words are at the end, so a long line loses its start.
                let style =
                    ProgressStyle::with_template("{wide_msg:>.dim}").map_err(io::Error::other)?;
                let line = ProgressBar::no_length().with_style(style);
                self.guess.insert(line).set_message(text.replace(char::is_control, " "));
            }
            _ => {}
        }
        Ok(())
    }

    fn clear_guess(&mut self) {
        self.guess.take().iter().for_each(ProgressBar::finish_and_clear);
    }

    fn print(&mut self, segment: Segment) -> io::Result<()> {
        let mut alone = Transcript::default();
        alone.push(segment.clone());
        self.shown.push(segment);
        let number = self.shown.segments.len();
        match self.format {
            Format::Text => print_line(alone.text),
            Format::Json => Ok(()),
            Format::Srt => print(&alone.to_srt().replacen('1', &number.to_string(), 1)),
            Format::Vtt if number == 1 => print(&alone.to_vtt()),
            Format::Vtt => print(&alone.to_vtt().replacen(&Transcript::default().to_vtt(), "", 1)),
        }
    }

    fn finish(mut self, outcome: Result<Transcript>) -> Result {
        self.clear_guess();
        if let Err(Failure::Lariat(Error::Truncated { partial, .. })) = &outcome {
            let unshown = partial.strip_prefix(&self.shown.text).unwrap_or(partial).trim();
            match self.format {
                Format::Text => print_line(unshown)?,
                Format::Json => note(format!("The text so far: {partial}")),
                Format::Srt | Format::Vtt => {
                    note(format!("The text after the last cue: {unshown}"))
                }
            }
        }
        let transcript = outcome?;
        match self.format {
            Format::Json => return Ok(print_json(&to_json(&transcript))?),
            Format::Vtt if transcript.no_speech() => print(&transcript.to_vtt())?,
            _ => {}
        }
        if transcript.no_speech() {
            note("(No speech was heard.)");
        }
        Ok(())
    }
}

/// Times are in seconds.
fn to_json(transcript: &Transcript) -> Value {
    let segments = transcript.segments.iter().map(|segment| {
        let (start, end) = (segment.start.as_secs_f64(), segment.end.as_secs_f64());
        json!({ "start": start, "end": end, "text": segment.text })
    });
    json!({
        "text": transcript.text,
        "language": transcript.language,
        "no_speech": transcript.no_speech(),
        "duration": transcript.duration.as_secs_f64(),
        "segments": segments.collect::<Value>(),
    })
}
