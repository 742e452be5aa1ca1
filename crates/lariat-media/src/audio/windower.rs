//! Cuts a stream of samples at pauses into windows that a recogniser can take.

use std::collections::VecDeque;
use std::fmt;
use std::time::Duration;

use super::loudness::{best_pause, is_silent};

/// Recognisers invent words for a fraction of a second of audio, so no cut leaves less than this.
const SHORTEST_REST_SECONDS: usize = 2;

/// A stretch of the stream.
#[derive(Clone, PartialEq)]
pub struct Window {
    /// How many samples came before it.
    pub start: usize,
    /// Its samples, at least one.
    pub samples: Vec<f32>,
    /// It is digital silence, or a steady noise floor so low that it cannot be speech.
    pub silent: bool,
}

impl fmt::Debug for Window {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "Window({} samples from {}, silent: {})",
            self.samples.len(),
            self.start,
            self.silent
        )
    }
}

/// Cuts pushed samples into windows that tile them exactly.
///
/// The cuts do not depend on how the samples were split into pushes.
pub struct Windower {
    sample_rate: u32,
    longest: usize,
    shortest_rest: usize,
    pending: VecDeque<f32>,
    start: usize,
    is_finished: bool,
}

impl Windower {
    /// No window will be longer than `longest`, or than one sample if that is more.
    pub fn new(sample_rate: u32, longest: Duration) -> Self {
        let longest = ((longest.as_secs_f64() * f64::from(sample_rate)) as usize).max(1);
        let shortest_rest = (SHORTEST_REST_SECONDS * sample_rate as usize).min(longest / 4).max(1);
        Self {
            sample_rate,
            longest,
            shortest_rest,
            pending: VecDeque::new(),
            start: 0,
            is_finished: false,
        }
    }

    /// Adds samples. Take the windows that are ready after each push to keep memory bounded.
    pub fn push(&mut self, samples: &[f32]) {
        self.pending.extend(samples);
    }

    /// Marks the end of the stream, after which [`next_window`](Self::next_window) yields the rest.
    pub fn finish(&mut self) {
        self.is_finished = true;
    }

    /// The samples that are waiting for a window.
    pub fn backlog(&self) -> usize {
        self.pending.len()
    }

    /// The next window, once enough of what follows it is known.
    pub fn next_window(&mut self) -> Option<Window> {
        let available = self.pending.len();
        let is_ready =
            self.is_finished || available >= self.longest.saturating_add(self.shortest_rest);
        if available == 0 || !is_ready {
            return None;
        }
        let length = if available <= self.longest { available } else { self.cut() };
        let samples: Vec<f32> = self.pending.drain(..length).collect();
        let start = self.start;
        self.start += length;
        Some(Window { start, silent: is_silent(&samples, self.sample_rate), samples })
    }

    /// Where to end a window, given more than one window of samples.
    fn cut(&self) -> usize {
        let earliest = self.longest.div_ceil(2);
        let latest = self.longest.min(self.pending.len() - self.shortest_rest);
        let candidates: Vec<f32> = self.pending.range(earliest..latest).copied().collect();
        earliest + best_pause(&candidates, self.sample_rate)
    }
}
