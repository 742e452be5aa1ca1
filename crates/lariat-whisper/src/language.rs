//! Tells the language of a window, or where it changes.
//!
//! The token after the start token names the language. With the decoder's attention held to one
//! stretch of the window, it names that stretch's, at no second pass of the encoder.

use std::ops::Range;

use candle_core::Result;
use lariat_media::Excerpt;

use crate::mel::{POSITIONS, SAMPLE_RATE, SAMPLES_PER_POSITION, SECOND};
use crate::network::kernels::softmax;
use crate::network::{Decoder, EncodedAudio, Input, Reading, Watch};
use crate::vocabulary::{Language, Vocabulary};

/// Stretches are joined across their pauses until they are this long, and cut above four times it.
const SHORTEST_STRETCH: usize = SECOND;
/// No stretch counts against a language by more than this each second, in log probability.
const MOST_EVIDENCE: f32 = 3.0;
/// The evidence that a change of language needs. It takes about 2 s of clear speech.
const CHANGE: f32 = 5.0;

pub enum Detection {
    One(Language),
    /// Another language starts at this sample.
    ChangesAt(usize),
}

pub struct Detector<'a> {
    pub decoder: &'a Decoder,
    pub vocabulary: &'a Vocabulary,
    /// The language of the speech before this window.
    pub previous: Option<Language>,
}

impl Detector<'_> {
    /// `whole` is the reading of the start token against all of the window.
    pub fn detect(
        &self,
        window: &Excerpt,
        heard: &EncodedAudio,
        whole: &Reading,
        watch: Watch,
    ) -> Result<Detection> {
        let stretches = stretches(window);
        let silence = window.samples.len().div_ceil(SAMPLES_PER_POSITION).min(POSITIONS);
        let probe = |stretch: &Range<usize>| {
            let (start, end) =
                (stretch.start / SAMPLES_PER_POSITION, stretch.end.div_ceil(SAMPLES_PER_POSITION));
            Input {
                ignores: [0..start, end.min(silence)..silence],
                ..Input::new(self.vocabulary.start, None)
            }
        };
        let probes: Vec<_> = stretches.iter().map(probe).collect();
        let readings = self.decoder.begin(heard).read(&probes, watch)?;
        let costs =
            readings.iter().zip(&stretches).map(|(one, stretch)| self.costs(one, stretch.len()));
        let costs: Vec<_> = costs.collect();
        let before = |index: usize| {
            Detection::ChangesAt(stretches[index - 1].end.midpoint(stretches[index].start))
        };
        let path = self.cheapest_path(&costs);
        if let Some(index) = (1..path.len()).find(|&index| path[index - 1] != path[index]) {
            return Ok(before(index));
        }
        // The whole window is the surer reading, unless it has two languages. One that only some
        // stretches share with it is a change that the path found too costly.
        let speech = window.speech.iter().map(Range::len).sum();
        let overall = self.cheapest_path(&[self.costs(whole, speech)])[0];
        let shares = |index: usize| cheapest(&costs[index]) == overall;
        let change = (1..path.len()).find(|&index| shares(index - 1) != shares(index));
        Ok(match change.filter(|_| path[0] != overall) {
            Some(index) => before(index),
            None => Detection::One(self.vocabulary.languages[overall]),
        })
    }

    /// How much a reading of so many samples tells against each language.
    fn costs(&self, reading: &Reading, samples: usize) -> Vec<f32> {
        let languages = self.vocabulary.languages.iter();
        let mut values: Vec<_> =
            languages.map(|&(token, _)| self.decoder.logit(reading, token)).collect();
        softmax(&mut values);
        let seconds = samples as f32 / SECOND as f32;
        values
            .iter()
            .map(|probability| -(probability + (-MOST_EVIDENCE).exp()).ln() * seconds)
            .collect()
    }

    /// A language for each stretch, by Viterbi's algorithm.
    fn cheapest_path(&self, costs: &[Vec<f32>]) -> Vec<usize> {
        let changes =
            |language: &Language| self.previous.is_some_and(|previous| previous != *language);
        let languages = self.vocabulary.languages.iter();
        let mut totals: Vec<_> =
            languages.map(|language| CHANGE * f32::from(changes(language))).collect();
        let mut paths = vec![Vec::new(); totals.len()];
        for costs in costs {
            let best = cheapest(&totals);
            let (changed, best_path) = (totals[best] + CHANGE, paths[best].clone());
            for (index, (total, path)) in totals.iter_mut().zip(&mut paths).enumerate() {
                if changed < *total {
                    (*total, *path) = (changed, best_path.clone());
                }
                *total += costs[index];
                path.push(index);
            }
        }
        paths.swap_remove(cheapest(&totals))
    }
}

fn cheapest(costs: &[f32]) -> usize {
    (0..costs.len()).min_by(|&a, &b| costs[a].total_cmp(&costs[b])).unwrap_or(0)
}

/// The window's speech, in parts that are long enough to judge and likely to be in one language.
fn stretches(window: &Excerpt) -> Vec<Range<usize>> {
    let mut stretches: Vec<Range<usize>> = Vec::new();
    for mut speech in window.speech.iter().cloned() {
        let is_close = |last: &mut Range<usize>| speech.start - last.end < SECOND / 4;
        if let Some(last) = stretches.pop_if(|last| last.len() < SHORTEST_STRETCH && is_close(last))
        {
            speech.start = last.start;
        }
        while speech.len() > 4 * SHORTEST_STRETCH {
            let latest = (speech.start + 4 * SHORTEST_STRETCH).min(speech.end - SHORTEST_STRETCH);
            let cut = window.best_cut(speech.start + SHORTEST_STRETCH..latest, SAMPLE_RATE);
            stretches.push(speech.start..cut);
            speech.start = cut;
        }
        stretches.push(speech);
    }
    stretches
}
