//! `lariat talk`: a spoken conversation, on the sound devices or on files and pipes.

mod display;
mod input;
mod output;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::time::Duration;

use clap::Args;
use display::Display;
use input::Input;
use lariat::{ChatSession, Error, TextOptions, VoiceSession, VoiceSessionOptions};
use output::Output;

use crate::driver::Driver;
use crate::failure::{Failure, Result};
use crate::interrupt::{self, OnInterrupt};
use crate::output::note;
use crate::text_args::TextArgs;
use crate::voice_models::{Engines, INSTRUCTIONS, VoiceModels};

#[derive(Args)]
pub struct Talk {
    /// A recording in place of the microphone, or - for a pipe of one or of raw 16 kHz mono s16le
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// A .wav, .mp3, .opus, .flac or .pcm file in place of the speakers, or - to stream WAV
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The language that you speak, as a name or a code such as fr [default: detected]
    #[arg(long)]
    language: Option<String>,
    /// One of the voices that `lariat inspect` lists, or a Kokoro voice's .bin file
    #[arg(long, value_name = "NAME")]
    voice: Option<String>,
    /// How fast to speak, from 0.25 to 4 [default: 1]
    #[arg(long, allow_negative_numbers = true)]
    speed: Option<f32>,
    /// For Qwen3-TTS: a recording of the voice to speak in, of 1 to 60 seconds
    #[arg(long, value_name = "FILE")]
    speaker: Option<PathBuf>,
    /// The silence that ends your turn [default: 0.5]
    #[arg(long, value_name = "SECONDS", value_parser = crate::model_args::seconds)]
    turn_silence: Option<Duration>,
    /// Let each reply finish, and answer what was said over it afterwards
    #[arg(long)]
    no_barge_in: bool,
    /// Leave the microphone's sound as it is, because the system already removes the echo
    #[arg(long)]
    no_echo_cancellation: bool,
    #[command(flatten)]
    text: TextArgs,
    #[command(flatten)]
    models: VoiceModels,
}

impl Talk {
    pub fn run(mut self, json: bool) -> Result {
        self.models.chat.default_to_variable();
        let (mut text, options) = (self.text.options(&self.models.chat)?, self.options()?);
        // Thinking would be seconds of silence.
        if text.reasoning_budget.is_none() {
            text.reasoning.get_or_insert(false);
        }
        let output = Output::open(self.output.as_deref())?;
        let input = Input::open(self.input.as_deref())?;
        let display = Display::new(json, self.output.as_deref() == Some(Path::new("-")));
        self.models.with_engines(&options, |engines| {
            self.text.apply_adapters(&engines.chat, self.models.chat.driver())?;
            self.converse(engines, text, &options, (input, output), display)
        })
    }

    /// The options, checked before any download.
    fn options(&self) -> Result<VoiceSessionOptions> {
        let mut options = VoiceSessionOptions::new()
            .output_rate(output::SAMPLE_RATE)
            .barge_in(!self.no_barge_in)
            .echo_cancellation(!self.no_echo_cancellation);
        options.turn_silence = self.turn_silence.unwrap_or(options.turn_silence);
        options.transcription.language.clone_from(&self.language);
        (options.speech.voice, options.speech.speed) = (self.voice.clone(), self.speed);
        if let Some(recording) = &self.speaker {
            super::speak::check_audio(recording).map_err(|error| error.in_field("speaker"))?;
            options.speech.speaker = Some(recording.clone().into());
        }
        options.validate()?;
        Ok(options)
    }

    fn converse(
        &self,
        Engines { recognizer, chat, voice }: &Engines,
        text: TextOptions,
        options: &VoiceSessionOptions,
        (input, output): (Input, Output),
        mut display: Display,
    ) -> Result {
        let instructions = self.text.system.as_deref().unwrap_or(INSTRUCTIONS);
        let chat = ChatSession::new(chat).system(instructions).options(text);
        let (session, task) =
            VoiceSession::start(recognizer, &chat, voice, input::SAMPLE_RATE, options);
        let (stop, is_over) = (task.cancel_handle(), AtomicBool::new(false));
        let (send, unreadable) = mpsc::channel();
        note("Listening. Speak over a reply to stop it, and press Ctrl-C to leave.");
        let has_input_ended = input.feed(session.clone(), {
            let stop = stop.clone();
            move |failure| {
                let _ = send.send(failure);
                stop.cancel();
            }
        });
        let (talked, played) = std::thread::scope(|scope| {
            let player = scope.spawn(|| {
                output.play(&session, &has_input_ended, &is_over).inspect_err(|_| stop.cancel())
            });
            let driver = Driver { on_interrupt: OnInterrupt::CancelOnly, ..Driver::default() };
            let talked = driver.stream(task, |event| display.show(event));
            is_over.store(true, Ordering::Relaxed);
            (talked, player.join().unwrap_or(Err(Error::Cancelled.into())))
        });
        unreadable.try_recv().map_or(Ok(()), Err)?;
        let recording = played?;
        match talked {
            // Ctrl-C is the usual way to leave.
            Err(Failure::Lariat(Error::Cancelled)) if !interrupt::is_exiting() => {}
            talked => talked?,
        }
        recording.map_or(Ok(()), |recording| recording.finish(output::SAMPLE_RATE))?;
        if display.has_last_turn_failed { Err(Failure::LastTurn) } else { Ok(()) }
    }
}
