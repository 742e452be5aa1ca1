//! Reads text aloud, and falls silent when you press Enter.
//!
//! `cargo run --example interrupt_speech -- MODEL PROJECTOR | ffplay -nodisp -autoexit -`
//!
//! With no arguments it downloads Qwen3-TTS.

use std::io;
use std::time::Instant;

use lariat::{Engine, Error, Event, ModelConfig, SpeechOptions, WavWriter};

const MODEL: &str = "hf://ggml-org/Qwen3-TTS-12Hz-1.7B-Base-GGUF";
const TEXT: &str = "I will keep talking until you interrupt me. ";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut args = std::env::args().skip(1);
    let mut model = ModelConfig::new(args.next().unwrap_or(MODEL.into()));
    model.projector = args.next();
    let engine = Engine::load(model).blocking().wait()?;

    let mut speech = engine.speak(TEXT.repeat(50), &SpeechOptions::new()).blocking();
    let cancel = speech.cancel_handle();
    let listener = std::thread::spawn(move || {
        eprintln!("Press Enter to interrupt.");
        io::stdin().read_line(&mut String::new())?;
        let pressed = Instant::now();
        cancel.cancel();
        io::Result::Ok(pressed)
    });

    let mut wav = WavWriter::streaming(io::stdout(), 24_000)?;
    for event in &mut speech {
        if let Event::Audio(pcm) = event {
            // In slices, or a player's full pipe would hold this thread for seconds.
            for slice in pcm.samples.chunks(480).take_while(|_| !listener.is_finished()) {
                wav.write(slice)?;
            }
        }
    }
    match speech.wait() {
        Err(Error::Cancelled) => {
            let pressed = listener.join().map_err(|_| "the listener panicked")??;
            eprintln!("The model stopped {:.1?} after the key press.", pressed.elapsed());
        }
        outcome => eprintln!("Spoke for {:.1?}.", outcome?.duration),
    }
    Ok(engine.close().blocking().wait()?)
}
