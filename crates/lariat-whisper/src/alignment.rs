//! Finds when each word was spoken.
//!
//! The times that Whisper writes can be over a second off, and take in the pauses. As it chooses a
//! token, its alignment heads attend to where that token begins, which is far closer.

use std::ops::Range;

use lariat_media::{Excerpt, audible};

use crate::checkpoint::Config;
use crate::decode::SampledToken;
use crate::mel::{SAMPLE_RATE, SAMPLES_PER_POSITION, SECOND};

/// A shorter quiet may be a consonant.
const SHORTEST_PAUSE: usize = SECOND * 3 / 20;
/// A word that starts this near the end of a pause, or in its later half, starts at that end.
const SNAP: usize = SECOND / 5;
/// The first word after a pause is attended to late: by up to a third of the pause, and this much.
const FIRST_WORD_LAG: usize = SECOND / 4;
/// How long a word may go on after its last token began.
const LONGEST_TOKEN: usize = SECOND;
const SHORTEST_WORD: usize = SAMPLES_PER_POSITION;

/// A token begins where this share of its attention has passed. Taking the place where the
/// attention leaves the token before, as OpenAI does, is some 100 ms early and twice as scattered.
///
/// It was measured on synthetic speech. The heads of whisper-tiny attend later than the others'.
pub fn onset_share(config: &Config) -> f32 {
    if config.d_model <= 384 { 0.05 } else { 1.0 / 3.0 }
}

/// The sample at which each token begins, in order, and then the `length` of the window.
pub fn onsets(reply: &[SampledToken], length: usize, share: f32) -> Vec<usize> {
    let spans = warp(reply, length.div_ceil(SAMPLES_PER_POSITION));
    let onset = |(drawn, span): (&SampledToken, Range<usize>)| {
        let weights = &drawn.focus[span.clone()];
        let (mut left, mut position) = (share * weights.iter().sum::<f32>(), span.start as f32);
        for &weight in weights {
            position += if left < weight { left.max(0.0) / weight } else { f32::from(left > 0.0) };
            left -= weight;
        }
        length.min((position * SAMPLES_PER_POSITION as f32) as usize)
    };
    reply.iter().zip(spans).map(onset).chain([length]).collect()
}

/// Shares the positions among the tokens in order, so that they get the most attention in all.
fn warp(reply: &[SampledToken], positions: usize) -> Vec<Range<usize>> {
    // Some positions draw attention whatever is being written.
    let norm = |position: usize| {
        let squares: f32 = reply.iter().map(|drawn| drawn.focus[position].powi(2)).sum();
        squares.sqrt().max(f32::MIN_POSITIVE)
    };
    let norms: Vec<f32> = (0..positions).map(norm).collect();

    // For each end, the best total with the latest token ending there, and where that token starts.
    let mut totals = vec![f32::NEG_INFINITY; positions + 1];
    totals[0] = 0.0;
    let mut starts = Vec::new();
    for drawn in reply {
        let mut own = vec![0; positions + 1];
        for end in 1..=positions {
            let longer = totals[end - 1] + drawn.focus[end - 1] / norms[end - 1];
            // A token may get no position at all.
            (totals[end], own[end]) =
                if totals[end] > longer { (totals[end], end) } else { (longer, own[end - 1]) };
        }
        starts.push(own);
    }
    let backwards = starts.iter().rev().scan(positions, |end, own| {
        let span = own[*end]..*end;
        *end = span.start;
        Some(span)
    });
    backwards.collect::<Vec<_>>().into_iter().rev().collect()
}

/// The samples of each word, given the onsets of its first and its last spoken token.
///
/// They are in order, are not empty, and hold no place where the window leaves something out.
pub fn word_spans(words: &[(usize, usize)], window: &Excerpt) -> Vec<Range<usize>> {
    let pauses = pauses(window);
    let mut starts = Vec::new();
    let mut before = None;
    for &(first, last) in words {
        let follows = |pause: &&Range<usize>| before.is_none_or(|before| before < pause.end);
        let is_near = |pause: &&Range<usize>| {
            // A join stands for all that was left out, so what is near it is nearer the end.
            let join = window.next_join(pause.start);
            let reach = SNAP.max(pause.end - pause.start.midpoint(join.min(pause.end)));
            (pause.end.saturating_sub(reach)..pause.end + FIRST_WORD_LAG.min(pause.len() / 3))
                .contains(&first)
        };
        let start = pauses.iter().filter(follows).find(is_near).map_or(first, |pause| pause.end);
        let start = start.max(starts.last().map_or(0, |&earlier| earlier + SHORTEST_WORD));
        before = Some(last.max(start));
        starts.push(start);
    }
    // Words that crowd at the end are moved back, as far as there is room.
    let mut limit = window.samples.len();
    for start in starts.iter_mut().rev() {
        *start = limit.saturating_sub(SHORTEST_WORD).min(*start);
        limit = *start;
    }
    let span = |(index, &start): (usize, &usize)| {
        let next = starts.get(index + 1).map_or(window.samples.len(), |&next| next);
        let last = words[index].1.max(start);
        let latest = next.min(last + LONGEST_TOKEN).min(window.next_join(start));
        let between =
            pauses.iter().filter(|pause| (last + SHORTEST_WORD..latest).contains(&pause.start));
        let longest = between.max_by_key(|pause| pause.end.min(next) - pause.start);
        start..longest.map_or(latest, |pause| pause.start).max(start + 1)
    };
    starts.iter().enumerate().map(span).collect()
}

/// Where there is no speech, or nothing stands out from the background.
fn pauses(window: &Excerpt) -> Vec<Range<usize>> {
    let sounds = audible(&window.samples, SAMPLE_RATE);
    // The detector takes a moment to notice speech.
    let speech =
        window.speech.iter().map(|speech| speech.start.saturating_sub(SNAP / 2)..speech.end);
    let within = |speech: Range<usize>| {
        let parts =
            sounds.iter().map(|sound| sound.start.max(speech.start)..sound.end.min(speech.end));
        let parts: Vec<_> = parts.filter(|part| !part.is_empty()).collect();
        if parts.is_empty() { vec![speech] } else { parts }
    };
    let (length, mut from, mut pauses) = (window.samples.len(), 0, Vec::new());
    for sound in speech.flat_map(within).chain(Some(length..length)) {
        let is_edge = from == 0 || sound.start == length;
        pauses.extend(
            Some(from..sound.start)
                .filter(|pause| pause.len() >= if is_edge { 1 } else { SHORTEST_PAUSE }),
        );
        from = sound.end;
    }
    pauses
}
