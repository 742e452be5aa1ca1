//! Feeds standard input to a live transcription, as it arrives.

use std::io::{self, BufRead};
use std::sync::mpsc;

use lariat::LiveAudio;

use crate::failure::{Failure, Result};
use crate::output::note;

pub const SAMPLE_RATE: u32 = 16_000;

/// Reads on a thread of its own. A failure is sent before the audio ends.
pub fn feed(head: Vec<u8>, mut audio: LiveAudio) -> mpsc::Receiver<Failure> {
    let (send, failure) = mpsc::channel();
    std::thread::spawn(move || copy(head, &mut audio).map_err(|failure| send.send(failure)));
    failure
}

fn copy(mut bytes: Vec<u8>, audio: &mut LiveAudio) -> Result {
    let mut stdin = io::stdin().lock();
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
