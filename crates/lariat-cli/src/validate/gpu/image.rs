//! Images through a projector on the GPU.

use lariat::{ImageSource, Message, Reply, Task};

use super::divergence::{comparable, parity};
use super::{Pair, describe_cancel};
use crate::validate::common::within_bound;
use crate::validate::report::{Report, Verdict};
use crate::validate::subject::Subject;

const SIDE: u32 = 256;
const REPLY_TOKENS: usize = 16;
const RED: [u8; 3] = [0, 0, 220];
const GREEN: [u8; 3] = [0, 220, 0];
const BLUE: [u8; 3] = [220, 0, 0];

pub fn check(pair: &Pair, report: &mut Report) {
    report.check("image_parity", || compare(pair, RED));
    let mut latency = None;
    report.check("cancel_in_projector", || {
        // Each picture is new, or it would come from the cache. Encoding takes most of its time.
        let usual = pair.gpu.outcome(ask(&pair.gpu, GREEN))?.timings.prefill;
        latency = pair.cancel_in_prefill(ask(&pair.gpu, BLUE), usual / 4)?;
        describe_cancel(latency)
    });
    report.check("after_projector_cancel", || compare(pair, BLUE));
    report.check("projector_cancel_latency_bound", || within_bound(latency));
}

fn compare(pair: &Pair, colour: [u8; 3]) -> Verdict {
    let reply = |subject: &Subject| subject.outcome(ask(subject, colour));
    let on_gpu = reply(&pair.gpu)?;
    let detail = parity(&[reply(&pair.cpu)?], std::slice::from_ref(&on_gpu))?;
    Ok(format!("{detail}: {:?}", on_gpu.text))
}

fn ask(subject: &Subject, colour: [u8; 3]) -> Task<Reply> {
    let question =
        Message::user("What is in this picture?").image(ImageSource::Bytes(disc(colour)));
    subject.engine.chat_with([question], &comparable(REPLY_TOKENS))
}

/// A BMP file of a disc on white. The colour is blue, green and red, as that format has it.
fn disc(colour: [u8; 3]) -> Vec<u8> {
    // The file's size, the pixels' offset, then a BITMAPINFOHEADER for one plane of 24 bits.
    let header = [54 + 3 * SIDE * SIDE, 0, 54, 40, SIDE, SIDE, 1 | 24 << 16, 0, 0, 0, 0, 0, 0];
    let pixel = |at: u32| {
        let [x, y] = [at % SIDE, at / SIDE].map(|along| along.abs_diff(SIDE / 2));
        if x * x + y * y < (SIDE / 3).pow(2) { colour } else { [255; 3] }
    };
    let header = header.into_iter().flat_map(u32::to_le_bytes);
    b"BM".iter().copied().chain(header).chain((0..SIDE * SIDE).flat_map(pixel)).collect()
}
