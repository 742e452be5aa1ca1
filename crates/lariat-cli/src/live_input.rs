//! Feeds standard input to a live transcription, as it arrives.

use std::io::{self, BufRead, IsTerminal, Read};
use std::sync::mpsc;

use lariat::LiveAudio;

use crate::failure::{Failure, Result};
use crate::output::note;

pub const SAMPLE_RATE: u32 = 16_000;
const HINT: &str =
    "`-` reads raw 16 kHz mono s16le PCM, as from `ffmpeg -i INPUT -f s16le -ar 16000 -ac 1 -`";

pub fn check() -> Result {
    if io::stdin().is_terminal() {
        return Err(Failure::Usage(format!("standard input is a terminal; {HINT}")));
    }
    Ok(())
}

/// Reads on a thread of its own. A failure is sent before the audio ends.
pub fn feed(mut audio: LiveAudio) -> mpsc::Receiver<Failure> {
    let (send, failure) = mpsc::channel();
    std::thread::spawn(move || copy(&mut audio).map_err(|failure| send.send(failure)));
    failure
}

fn copy(audio: &mut LiveAudio) -> Result {
    let (mut stdin, mut bytes) = (io::stdin().lock(), Vec::new());
    stdin.by_ref().take(12).read_to_end(&mut bytes)?;
    if is_a_file(&bytes) {
        return Err(Failure::Usage(format!(
            "standard input is an audio file; name the file, since {HINT}"
        )));
    }
    loop {
        let (pairs, odd) = bytes.as_chunks();
        let samples: Vec<f32> =
            pairs.iter().map(|&pair| f32::from(i16::from_le_bytes(pair)) / 32_768.0).collect();
        bytes = odd.to_vec();
        // The task has ended, and will say why.
        if audio.blocking_push(&samples).is_err() {
            return Ok(());
        }
        let read = stdin.fill_buf()?;
        let count = read.len();
        bytes.extend(read);
        stdin.consume(count);
        if count == 0 {
            break;
        }
    }
    if !bytes.is_empty() {
        note("(The input ended in half a sample.)");
    }
    Ok(())
}

/// Refuses an audio file. Read as raw samples, it would be noise or have the wrong speed.
fn is_a_file(start: &[u8]) -> bool {
    let signatures: [&[u8]; 8] =
        [b"RIFF", b"RF64", b"FORM", b"fLaC", b"OggS", b"ID3\x03", b"ID3\x04", b"\x1A\x45\xDF\xA3"];
    signatures.iter().any(|signature| start.starts_with(signature))
        || start.get(4..8) == Some(b"ftyp")
}
