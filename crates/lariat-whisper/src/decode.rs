//! One attempt at the words of a window: a beam search, or a draw at a temperature.

use std::rc::Rc;

use candle_core::Result;
use miniz_oxide::deflate::compress_to_vec_zlib;

use crate::network::{Decoder, Input, Node, Reading, Tree, Watch};
use crate::rules::constrain;
use crate::vocabulary::{Token, Vocabulary};

/// Text that zlib shrinks by more than this is taken for a loop. It is OpenAI's threshold.
const MOST_COMPRESSION: f32 = 2.4;
/// A loop is looked for after each run of this many tokens, so that it is given up early.
const TOKENS_PER_CHECK: usize = 16;
const BEAMS: usize = 5;
/// A beam is dropped when its log probability is this far below the best one's, or when it parted
/// from that so many tokens ago. Tighter limits save a quarter of the time, and cost words.
const MARGIN: f32 = 6.0;
const LOOKBACK: usize = 48;

pub struct Attempt {
    /// The end token is last, unless a limit came first.
    pub reply: Vec<SampledToken>,
    /// The model stopped before the end of the window, or was stopped.
    pub breaks_off: bool,
    pub repeats: bool,
    pub mean_logprob: f32,
    pub temperature: f32,
}

#[derive(Clone)]
pub struct SampledToken {
    pub token: Token,
    pub probability: f32,
    /// The attention that the alignment heads gave to each position of the audio as this was chosen.
    pub focus: Rc<[f32]>,
}

#[derive(Clone, Default)]
struct Beam {
    reply: Vec<SampledToken>,
    logprob: f32,
    /// What was read before its last token.
    parent: Option<Node>,
}

pub struct Search<'a> {
    pub decoder: &'a Decoder,
    pub vocabulary: &'a Vocabulary,
    pub temperature: f32,
}

impl Search<'_> {
    /// Finds a reply to `opening`. The same input always gives the same one.
    pub fn run(&self, mut tree: Tree, opening: &[Token], watch: Watch) -> Result<Attempt> {
        let context = self.decoder.context();
        let most = (context / 2).min(context - opening.len());
        let mut random = fastrand::Rng::with_seed(self.temperature.to_bits().into());
        let mut readings = tree.read_run(None, opening, watch)?.split_off(opening.len() - 1);
        let (mut open, mut beams) = (vec![Beam::default()], Vec::new());
        for length in 1..=most {
            let logits = self.decoder.logits(&readings);
            for ((beam, reading), logits) in open.iter().zip(readings).zip(logits) {
                beams.extend(self.extend(beam, reading, logits, &mut random));
            }
            prune(&mut beams, length);
            let loops = length.is_multiple_of(TOKENS_PER_CHECK) && self.repeats(&beams[0]);
            if length == most || loops || beams.iter().all(|beam| self.has_ended(beam)) {
                break;
            }
            (beams, open) = beams.into_iter().partition(|beam| self.has_ended(beam));
            let input = |beam: &Beam| Input::new(beam.reply[length - 1].token, beam.parent);
            readings = tree.read(&open.iter().map(input).collect::<Vec<_>>(), watch)?;
        }
        Ok(self.attempt(beams.swap_remove(0)))
    }

    /// There is at least one result.
    fn extend(
        &self,
        beam: &Beam,
        reading: Reading,
        mut probabilities: Vec<f32>,
        random: &mut fastrand::Rng,
    ) -> Vec<Beam> {
        constrain(&mut probabilities, &beam.tokens(), self.vocabulary);
        let choices = if self.temperature == 0.0 {
            likeliest(&probabilities, self.vocabulary.first_time)
        } else {
            let token = draw(&probabilities, self.temperature, random);
            vec![(token, probabilities[token])]
        };
        let focus = Rc::from(reading.focus);
        let longer = |(token, probability): (Token, f32)| {
            // Weights that are damaged can give a probability of 0, or none at all.
            let probability =
                if probability > 0.0 { probability.min(1.0) } else { f32::MIN_POSITIVE };
            let last = SampledToken { token, probability, focus: Rc::clone(&focus) };
            Beam {
                reply: beam.reply.iter().cloned().chain([last]).collect(),
                logprob: beam.logprob + probability.ln(),
                parent: Some(reading.node),
            }
        };
        choices.into_iter().map(longer).collect()
    }

    fn has_ended(&self, beam: &Beam) -> bool {
        beam.reply.last().is_some_and(|last| last.token == self.vocabulary.end)
    }

    fn repeats(&self, beam: &Beam) -> bool {
        let text = self.vocabulary.decode(&beam.tokens());
        text.len() as f32 > MOST_COMPRESSION * compress_to_vec_zlib(text.as_bytes(), 6).len() as f32
    }

    fn attempt(&self, beam: Beam) -> Attempt {
        let is_time = |drawn: &SampledToken| drawn.token >= self.vocabulary.first_time;
        let (is_whole, last_time) = (self.has_ended(&beam), beam.reply.iter().rposition(is_time));
        let mut attempt = Attempt {
            // To open a phrase and then end is how the model says that more speech follows.
            breaks_off: !is_whole || beam.reply.iter().rev().skip(1).take(2).all(is_time),
            repeats: self.repeats(&beam),
            mean_logprob: beam.mean_logprob(),
            temperature: self.temperature,
            reply: beam.reply,
        };
        // A phrase that a limit cut short is left to the next pass, unless it is the only one.
        if let Some(opening) = last_time.filter(|&index| index > 0 && !is_whole) {
            attempt.reply.truncate(opening);
        }
        attempt
    }
}

impl Beam {
    fn tokens(&self) -> Vec<Token> {
        self.reply.iter().map(|drawn| drawn.token).collect()
    }

    fn mean_logprob(&self) -> f32 {
        self.logprob / self.reply.len() as f32
    }
}

/// Puts the best first. Means are compared, since a beam that has ended is shorter than `length`.
fn prune(beams: &mut Vec<Beam>, length: usize) {
    beams.sort_by(|a, b| b.mean_logprob().total_cmp(&a.mean_logprob()));
    let (best, settled) = (beams[0].mean_logprob(), length.saturating_sub(LOOKBACK));
    let start = |beam: &Beam| beam.tokens().into_iter().take(settled).collect::<Vec<_>>();
    let agreed = start(&beams[0]);
    beams.retain(|beam| {
        (best - beam.mean_logprob()) * length as f32 <= MARGIN && start(beam) == agreed
    });
    beams.truncate(BEAMS);
}

/// The tokens that are worth a beam. Times differ too little for that, so they count as one.
fn likeliest(probabilities: &[f32], first_time: Token) -> Vec<(Token, f32)> {
    let (text, times) = probabilities.split_at(first_time);
    let best_time = (first_time..).zip(times).max_by(|a, b| a.1.total_cmp(b.1));
    let time = (best_time.map_or(first_time, |(token, _)| token), times.iter().sum());
    let least = text.iter().fold(time.1, |most: f32, &one| most.max(one)) * (-MARGIN).exp();
    let text = text.iter().copied().enumerate().filter(|&(_, probability)| probability >= least);
    let mut choices: Vec<_> = text.chain([time]).collect();
    choices.sort_by(|a, b| b.1.total_cmp(&a.1));
    choices.truncate(BEAMS);
    choices
}

fn draw(probabilities: &[f32], temperature: f32, random: &mut fastrand::Rng) -> Token {
    // The largest of log p / T plus Gumbel noise is a draw from the tempered distribution.
    let mut score = |probability: f32| probability.ln() / temperature - (-random.f32().ln()).ln();
    let possible = probabilities.iter().zip(0..).filter(|(probability, _)| **probability > 0.0);
    let scored = possible.map(|(&probability, token)| (score(probability), token));
    scored.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(0, |(_, token)| token)
}
