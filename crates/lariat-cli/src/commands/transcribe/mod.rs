//! `lariat transcribe`: the words in recordings.

mod destination;
mod format;
mod printer;
mod recognizer;

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::Args;
use destination::Destination;
use format::{Format, Style};
use lariat::{Engine, Error, SubtitleOptions, TranscribeOptions, Transcript};
use printer::Printer;
pub use recognizer::default_recognizer;
use serde_json::json;

use crate::atomic_file::AtomicFile;
use crate::audio_source::Source;
use crate::failure::{Failure, Result};
use crate::model_args::ModelArgs;
use crate::output::{note, print_json, print_line};
use crate::raw_samples::{SAMPLE_RATE, read_samples};

#[derive(Args)]
pub struct Transcribe {
    /// Audio or video files, or - for standard input: a file, or live 16 kHz mono s16le PCM
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Write the transcript to this .txt, .json, .srt or .vtt file [default: print it]
    #[arg(short, long, value_name = "FILE", conflicts_with = "output_dir")]
    output: Option<PathBuf>,
    /// Write each transcript to this folder, named after its recording
    #[arg(long, value_name = "FOLDER")]
    output_dir: Option<PathBuf>,
    /// The transcript's format [default: that of the output's extension, or else text]
    #[arg(long)]
    format: Option<Format>,
    /// Give each word its times and its confidence, in text and json (Whisper only)
    #[arg(long)]
    words: bool,
    /// The most characters in a line of a subtitle [default: 42]
    #[arg(long, value_name = "N")]
    line_width: Option<usize>,
    /// Which audio track to read, counting from 1 [default: the file's default one]
    #[arg(long, value_name = "N")]
    track: Option<usize>,
    /// The spoken language, as a name or a code such as fr [default: detected for each stretch]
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
    /// Whether to leave out what is not speech; off suits songs [default: on for Whisper]
    #[arg(long, value_name = "on|off", value_parser = clap::builder::BoolishValueParser::new())]
    #[arg(hide_possible_values = true)]
    voice_filter: Option<bool>,
    /// For Whisper: hear short speech about three times as fast, and a little less accurately
    #[arg(long)]
    short_window: bool,
    #[command(flatten)]
    model: ModelArgs,
}

/// What is the same for each recording.
struct Batch<'a> {
    command: &'a Transcribe,
    options: TranscribeOptions,
    style: Style,
    json: bool,
}

impl Transcribe {
    pub fn run(self, json: bool) -> Result {
        let batch =
            Batch { command: &self, options: self.options()?, style: self.style(json)?, json };
        let destinations = destination::plan(&self, batch.style.format)?;
        let mut work = self.files.iter().zip(destinations);
        let mut failures = Vec::new();
        // No model is loaded until there is a recording that can be read.
        while let Some((path, destination)) = work.next() {
            let source = match Source::open(path, self.track) {
                Ok(source) => source,
                Err(failure) => {
                    failures.push(batch.pass_over(path, failure)?);
                    continue;
                }
            };
            recognizer::with_engine(&self.model, &batch.options, |engine| {
                let later =
                    work.by_ref().map(|(path, to)| (path, Source::open(path, self.track), to));
                for (path, source, to) in [(path, Ok(source), destination)].into_iter().chain(later)
                {
                    if let Err(failure) =
                        source.and_then(|from| batch.write(engine, path, from, to))
                    {
                        failures.push(batch.pass_over(path, failure)?);
                    }
                }
                Ok(())
            })?;
        }
        if failures.is_empty() {
            return Ok(());
        }
        let is_bad_input = failures.iter().all(Failure::is_bad_input);
        Err(Failure::Files { failed: failures.len(), all: self.files.len(), is_bad_input })
    }

    fn options(&self) -> Result<TranscribeOptions> {
        let mut options = TranscribeOptions::new().translate(self.translate).words(self.words);
        (options.language, options.prompt) = (self.language.clone(), self.prompt.clone());
        (options.max_tokens, options.track) = (self.max_tokens, self.track);
        options.voice_filter = self.voice_filter;
        options.short_window = self.short_window.then_some(true);
        Ok(options.validate().map(|()| options)?)
    }

    fn style(&self, json: bool) -> Result<Style> {
        let format = match (self.format, self.output_file()) {
            (Some(format), _) => format,
            (None, Some(file)) => Format::of(file)?,
            (None, None) if json => Format::Json,
            (None, None) => Format::Text,
        };
        let is_printed = self.output_file().is_none() && self.output_dir.is_none();
        let is_subtitles = format.subtitles().is_some();
        let conflicts = [
            (
                json && is_printed && format != Format::Json,
                "--json and --format ask for different output",
            ),
            (
                self.words && is_subtitles,
                "--words is for text and json; subtitles use word times anyway",
            ),
            (self.line_width.is_some() && !is_subtitles, "--line-width is for srt and vtt"),
        ];
        if let Some((_, conflict)) = conflicts.iter().find(|(holds, _)| *holds) {
            return Err(Failure::Usage((*conflict).into()));
        }
        let subtitles =
            self.line_width.into_iter().fold(SubtitleOptions::new(), SubtitleOptions::line_width);
        subtitles.validate()?;
        Ok(Style { format, words: self.words, subtitles })
    }

    fn output_file(&self) -> Option<&Path> {
        self.output.as_deref().filter(|file| file.as_os_str() != "-")
    }
}

impl Batch<'_> {
    fn has_many(&self) -> bool {
        self.command.files.len() > 1
    }

    /// Reports the failure of one file among several. Any other ends the command.
    fn pass_over(&self, path: &Path, failure: Failure) -> Result<Failure> {
        let is_final =
            matches!(failure, Failure::Lariat(Error::Cancelled)) || failure.is_broken_pipe();
        if is_final || !self.has_many() {
            return Err(failure);
        }
        note(format!("error: {}: {failure}", path.display()));
        if self.json {
            print_json(&json!({ "file": path.to_string_lossy(), "error": failure.to_json() }))?;
        }
        Ok(failure)
    }

    fn write(&self, engine: &Engine, path: &Path, source: Source, to: Destination) -> Result {
        let name = self.has_many().then(|| path.to_string_lossy());
        let transcript = match to {
            Destination::Stdout => {
                if let Some(name) = name.as_ref().filter(|_| self.style.format == Format::Text) {
                    print_line(format!("==> {} <==", name.replace(char::is_control, " ")))?;
                }
                let mut printer = Printer::new(&self.style, matches!(source, Source::Live(_)))?;
                let outcome = self.listen(engine, path, source, Some(&mut printer));
                printer.finish(outcome, name.as_deref())?
            }
            Destination::File(file) => {
                // Opening it first finds a folder that cannot be written before the long work.
                if file.is_file() || !file.exists() {
                    AtomicFile::of(&file)?;
                }
                let transcript =
                    self.listen(engine, path, source, None).inspect_err(note_partial)?;
                let output = AtomicFile::of(&file)?;
                output.file().write_all(self.style.whole(&transcript)?.as_bytes())?;
                output.commit()?;
                if self.json {
                    let (from, to) = (path.to_string_lossy(), file.to_string_lossy());
                    print_json(
                        &json!({ "file": from, "output": to, "no_speech": transcript.no_speech() }),
                    )?;
                }
                transcript
            }
        };
        if transcript.no_speech() && self.style.format != Format::Json {
            let place = name.map(|name| format!(" in {name}")).unwrap_or_default();
            note(format!("(No speech was heard{place}.)"));
        }
        Ok(())
    }

    fn listen(
        &self,
        engine: &Engine,
        path: &Path,
        source: Source,
        mut printer: Option<&mut Printer>,
    ) -> Result<Transcript> {
        let (driver, prints) = (self.command.model.driver(), printer.is_some());
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let show = |event| printer.as_mut().map_or(Ok(()), |printer| printer.show(event));
        let follow = |task| driver.stream_item(task, &name, prints, show);
        match source {
            Source::File(file) => follow(engine.transcribe(file, &self.options)),
            Source::Copy(file) => follow(engine.transcribe(file.to_path_buf(), &self.options)),
            Source::Live(stream) => {
                let (mut audio, task) = engine.transcribe_live(SAMPLE_RATE, &self.options);
                let (send, failure) = std::sync::mpsc::channel();
                // A push fails only once the task has ended, and that will say why. A failure to
                // read is sent before the audio ends.
                std::thread::spawn(move || {
                    read_samples(stream, |samples| audio.blocking_push(samples).is_ok())
                        .map_err(|failure| send.send(failure))
                });
                let outcome = follow(task);
                failure.try_recv().map_or(outcome, Err)
            }
        }
    }
}

fn note_partial(failure: &Failure) {
    if let Failure::Lariat(Error::Truncated { partial, .. }) = failure {
        note(format!("The text so far: {partial}"));
    }
}
