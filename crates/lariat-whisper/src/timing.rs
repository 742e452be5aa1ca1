//! Finds when each phrase was spoken.
//!
//! The times that Whisper writes can be over a second off, and take in the pauses. Where its
//! cross-attention looks as it writes a word is far closer, so those times only separate phrases.

use std::ops::Range;

use crate::decode::SampledToken;
use crate::mel::{HOP, SAMPLE_RATE};
use crate::vocabulary::{Token, Vocabulary};

const SAMPLES_PER_POSITION: usize = 2 * HOP;
const SECOND: usize = SAMPLE_RATE as usize;
/// How far a word's sound may reach on each side of the point that was attended to.
const WORD_REACH: usize = SECOND * 6 / 10;
/// A phrase is also ended by a pause this long: the first after a full stop, the second anywhere.
const SENTENCE_PAUSE: usize = SECOND / 4;
const LONG_PAUSE: usize = 2 * SECOND;

/// Words that belong in one subtitle.
pub struct Phrase {
    /// In samples from the start of the window.
    pub span: Range<usize>,
    pub tokens: Vec<Token>,
}

/// Cuts a reply into timed phrases, given the audible stretches of a window of `length` samples.
pub fn phrases(
    reply: &[SampledToken],
    sounds: &[Range<usize>],
    length: usize,
    vocabulary: &Vocabulary,
) -> Vec<Phrase> {
    // Punctuation has no sound. Part of a character is decoded as U+FFFD.
    let is_spoken = |text: &str| text.chars().any(|c| c.is_alphanumeric() || c == '\u{FFFD}');
    let texts: Vec<_> = reply.iter().map(|drawn| vocabulary.decode(&[drawn.token])).collect();
    let spoken: Vec<usize> = (0..reply.len()).filter(|&index| is_spoken(&texts[index])).collect();
    let points = align(reply, &spoken, length.div_ceil(SAMPLES_PER_POSITION));
    let (Some(first), Some(last)) = (points.first(), points.last()) else { return Vec::new() };

    let mut phrases = Vec::new();
    let mut close = |tokens: &[SampledToken], span: Range<usize>| {
        let tokens = tokens.iter().map(|drawn| drawn.token).filter(|&token| token < vocabulary.end);
        phrases.push(Phrase {
            span: trim(sounds, span.clone()).unwrap_or(span),
            tokens: tokens.collect(),
        });
    };
    let (mut from, mut start) = (0, first.saturating_sub(WORD_REACH));
    for (pair, points) in spoken.windows(2).zip(points.windows(2)) {
        let (mut between, (before, after)) = (pair[0] + 1..=pair[1], (points[0], points[1]));
        let pause = longest_pause(sounds, before..after);
        let at_time = between.clone().find(|&index| reply[index].token >= vocabulary.first_time);
        let at_space = between.find(|&index| texts[index].starts_with(' ')).filter(|&index| {
            let ends_sentence = texts[index - 1].ends_with(['.', '?', '!']);
            pause.len() >= if ends_sentence { SENTENCE_PAUSE } else { LONG_PAUSE }
        });
        if let Some(to) = at_time.or(at_space) {
            close(&reply[from..to], start..pause.start.min(before + WORD_REACH));
            (from, start) = (to, pause.end.max(after.saturating_sub(WORD_REACH)));
        }
    }
    close(&reply[from..], start..length.min(last + WORD_REACH));
    phrases
}

/// A sample for each of the `spoken` tokens, in order, such that they had the most attention in all.
fn align(reply: &[SampledToken], spoken: &[usize], positions: usize) -> Vec<usize> {
    // Some positions draw attention whatever is being written.
    let usual = |position: usize| {
        reply.iter().map(|drawn| drawn.focus[position]).sum::<f32>() / reply.len() as f32
    };
    let usual: Vec<f32> = (0..positions).map(usual).collect();

    // For each position, the best total with the latest token there or earlier, and where that is.
    let (mut totals, mut choices) = (vec![0.0; positions], Vec::new());
    for &index in spoken {
        let mut best = (f32::NEG_INFINITY, 0);
        let choose = |(position, total): (usize, &mut f32)| {
            let here = *total + reply[index].focus[position] - usual[position];
            best = if here > best.0 { (here, position) } else { best };
            *total = best.0;
            best.1
        };
        choices.push(totals.iter_mut().enumerate().map(choose).collect::<Vec<_>>());
    }
    let backwards = choices.iter().rev().scan(positions - 1, |position, choices| {
        *position = choices[*position];
        Some(*position * SAMPLES_PER_POSITION)
    });
    backwards.collect::<Vec<_>>().into_iter().rev().collect()
}

/// The longest quiet in `span`, or else an empty one at its middle.
fn longest_pause(sounds: &[Range<usize>], span: Range<usize>) -> Range<usize> {
    let middle = span.start.midpoint(span.end);
    let pauses = sounds.windows(2).map(|pair| overlap(&(pair[0].end..pair[1].start), &span));
    pauses.filter(|pause| !pause.is_empty()).max_by_key(Range::len).unwrap_or(middle..middle)
}

/// The part of `span` from its first sound to its last.
pub fn trim(sounds: &[Range<usize>], span: Range<usize>) -> Option<Range<usize>> {
    let within = sounds.iter().map(|sound| overlap(sound, &span)).filter(|sound| !sound.is_empty());
    within.reduce(|first, last| first.start..last.end)
}

fn overlap(a: &Range<usize>, b: &Range<usize>) -> Range<usize> {
    a.start.max(b.start)..a.end.min(b.end)
}
