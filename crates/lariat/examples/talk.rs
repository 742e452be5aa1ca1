//! A voice assistant that can tell the time, and that you can speak over.
//!
//! It reads and writes raw 16 kHz samples, so any recorder and player can be its devices:
//!
//! ```sh
//! arecord -q -t raw -f S16_LE -r 16000 -B 60000 |
//!     cargo run --release --features voice,whisper --example talk [CHAT_MODEL] |
//!     aplay -q -t raw -f S16_LE -r 16000 -B 60000
//! ```

use std::io::{self, Read, Write};
use std::time::SystemTime;

use lariat::{ChatSession, Engine, Event, VoiceSession, VoiceSessionOptions};

const CHAT: &str = "hf://HuggingFaceTB/SmolLM2-135M-Instruct";
const RECOGNIZER: &str = "hf://openai/whisper-base";
const VOICE: &str = "hf://rhasspy/piper-voices/en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx";
const SAMPLE_RATE: u32 = 16_000;
const PERIOD: usize = 160;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct NoArguments {}

fn main() -> lariat::Result<()> {
    let load = |model: &str| Engine::load(model).blocking().wait();
    let engine = load(&std::env::args().nth(1).unwrap_or(CHAT.into()))?;
    let chat = ChatSession::new(&engine).system("Answer in one short sentence.").tool(
        "get_time",
        "Gives the time of day.",
        |NoArguments {}| {
            let minutes = SystemTime::UNIX_EPOCH.elapsed().map(|now| now.as_secs() / 60);
            minutes.map(|minutes| format!("{}:{:02} UTC", minutes / 60 % 24, minutes % 60))
        },
    );
    let options = VoiceSessionOptions::new();
    let (session, task) =
        VoiceSession::start(&load(RECOGNIZER)?, &chat, &load(VOICE)?, SAMPLE_RATE, &options);
    std::thread::spawn(move || connect_devices(&session));

    let mut task = task.blocking();
    for event in &mut task {
        match event {
            Event::Transcript(turn) => eprintln!("You: {}", turn.text),
            Event::ReplyEnded(reply) => eprintln!("Lariat: {} ({:?})", reply.text, reply.outcome),
            Event::Error(error) => eprintln!("That turn failed: {error}"),
            _ => {}
        }
    }
    task.wait()
}

/// Plays one period for each that is recorded, so the recorder sets the pace. When either pipe
/// closes, the session is dropped, which ends it.
fn connect_devices(session: &VoiceSession) -> io::Result<()> {
    let (mut bytes, mut speech) = ([[0; 2]; PERIOD], [0.0; PERIOD]);
    loop {
        io::stdin().read_exact(bytes.as_flattened_mut())?;
        let heard = bytes.map(|pair| f32::from(i16::from_le_bytes(pair)) / 32_768.0);
        session.blocking_push(&heard).map_err(io::Error::other)?;
        session.pull(&mut speech);
        let bytes = speech.map(|sample| ((sample * 32_768.0) as i16).to_le_bytes());
        io::stdout().write_all(bytes.as_flattened()).and_then(|()| io::stdout().flush())?;
    }
}
