//! Parts of a recording, joined end to end for a recogniser.

use std::ops::Range;

use super::Window;
use super::loudness::best_pause;

/// Samples that may leave out what lay between stretches of speech.
#[derive(Clone, Default, PartialEq)]
pub struct Excerpt {
    /// What the recogniser hears.
    pub samples: Vec<f32>,
    /// The stretches of `samples` that are speech, in order.
    pub speech: Vec<Range<usize>>,
    /// Where each part starts: in `samples`, and in the recording.
    pub(super) parts: Vec<(usize, usize)>,
}

impl Excerpt {
    /// Where in the recording the sample at `index` is.
    pub fn origin(&self, index: usize) -> usize {
        let part = self.parts.iter().rfind(|(start, _)| *start <= index);
        part.map_or(index, |(start, origin)| origin + index - start)
    }

    /// The first index after `index` at which something was left out, or else the end.
    pub fn next_join(&self, index: usize) -> usize {
        let mut starts = self.parts.iter().map(|&(start, _)| start);
        starts.find(|&start| start > index).unwrap_or(self.samples.len())
    }

    /// Where in the recording the speech begins and ends.
    pub fn span(&self) -> Option<Range<usize>> {
        Some(self.origin(self.speech.first()?.start)..self.origin(self.speech.last()?.end - 1) + 1)
    }

    /// A copy of the samples in `range`, which knows its place and its speech.
    pub fn slice(&self, range: Range<usize>) -> Self {
        let within = |index: usize| index.clamp(range.start, range.end) - range.start;
        let speech = self.speech.iter().map(|speech| within(speech.start)..within(speech.end));
        let later =
            self.parts.iter().filter(|(start, _)| (range.start + 1..range.end).contains(start));
        let later = later.map(|&(start, origin)| (within(start), origin));
        Self {
            samples: self.samples[range.clone()].to_vec(),
            speech: speech.filter(|speech| !speech.is_empty()).collect(),
            parts: [(0, self.origin(range.start))].into_iter().chain(later).collect(),
        }
    }

    /// Puts `later` after these samples.
    pub(super) fn append(&mut self, later: Self) {
        let length = self.samples.len();
        for (start, origin) in later.parts {
            if self.origin(length + start) != origin {
                self.parts.push((length + start, origin));
            }
        }
        self.speech
            .extend(later.speech.iter().map(|speech| length + speech.start..length + speech.end));
        self.samples.extend(later.samples);
    }

    /// The best place in `range` to cut: a long pause in the speech, and of such a late one.
    /// Where the speech has no pause, its quietest moment serves.
    pub fn best_cut(&self, range: Range<usize>, sample_rate: u32) -> usize {
        let seconds = |samples: usize| samples as f64 / f64::from(sample_rate);
        let pauses = self.speech.windows(2).map(|pair| pair[0].end..pair[1].start);
        let scored = pauses.map(|pause| {
            let (middle, join) = (pause.start.midpoint(pause.end), self.next_join(pause.start));
            let at = if join < pause.end { join } else { middle };
            // A pause of half a second likely ends a sentence. That is worth 10 s of the window.
            (seconds(pause.len()).min(0.5) * 20.0 + seconds(at), at)
        });
        let best = scored.filter(|(_, at)| range.contains(at)).max_by(|a, b| a.0.total_cmp(&b.0));
        let quietest = || range.start + best_pause(&self.samples[range.clone()], sample_rate);
        best.map_or_else(quietest, |(_, at)| at)
    }
}

impl From<Window> for Excerpt {
    /// All of it counts as speech, unless it is silent.
    fn from(Window { start, samples, silent }: Window) -> Self {
        let speech = (!silent).then_some(0..samples.len()).into_iter().collect();
        Self { samples, speech, parts: vec![(0, start)] }
    }
}
