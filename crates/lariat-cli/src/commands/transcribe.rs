//! `lariat transcribe`: the words in a recording.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use lariat::{Error, Event, TranscribeOptions, Transcript};
use serde_json::{Value, json};

use super::speak::check_audio;
use crate::failure::{Failure, Result};
use crate::model_args::ModelArgs;
use crate::output::{note, print_json, print_line};

/// The model when none is named.
pub const RECOGNIZER: &str = "hf://ggml-org/Qwen3-ASR-0.6B-GGUF";

#[derive(Args)]
pub struct Transcribe {
    /// An audio or video file
    file: PathBuf,
    /// How to print the transcript [default: text, a line for each segment]
    #[arg(long)]
    format: Option<Format>,
    /// The spoken language, as a name or a code such as fr [default: detected]
    #[arg(long)]
    language: Option<String>,
    /// Names, terms or the topic, to help the model spell them
    #[arg(long, value_name = "TEXT")]
    prompt: Option<String>,
    /// The most tokens in each segment [default: 512]
    #[arg(long, value_name = "N")]
    max_tokens: Option<usize>,
    #[command(flatten)]
    model: ModelArgs,
}

#[derive(ValueEnum, Clone, Copy, PartialEq)]
enum Format {
    Text,
    Json,
}

impl Transcribe {
    pub fn run(self, json: bool) -> Result {
        let format = self.format.unwrap_or(if json { Format::Json } else { Format::Text });
        if json && format != Format::Json {
            return Err(Failure::Usage("--json and --format ask for different output".into()));
        }
        let mut options = TranscribeOptions::new();
        (options.language, options.prompt) = (self.language, self.prompt);
        options.max_tokens = self.max_tokens;
        options.validate().and_then(|()| check_audio(&self.file))?;

        let mut shown = Transcript::default();
        let outcome = self.model.with_engine(RECOGNIZER, |engine| {
            self.model.driver().stream(engine.transcribe(self.file, &options), |event| {
                if let (Event::Segment(segment), Format::Text) = (event, format) {
                    print_line(&segment.text)?;
                    shown.push(segment);
                }
                Ok(())
            })
        });
        if let Err(Failure::Lariat(Error::Truncated { partial, .. })) = &outcome {
            let unshown = partial.strip_prefix(&shown.text).unwrap_or(partial).trim();
            match format {
                Format::Text => print_line(unshown)?,
                Format::Json => note(format!("The text so far: {unshown}")),
            }
        }
        match (outcome?, format) {
            (transcript, Format::Json) => print_json(&to_json(&transcript))?,
            (transcript, _) if transcript.no_speech() => note("(No speech was heard.)"),
            _ => {}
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
