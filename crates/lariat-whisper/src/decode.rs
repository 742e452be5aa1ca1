//! One attempt at the words of a window.

use candle_core::Result;
use miniz_oxide::deflate::compress_to_vec_zlib;

use crate::network::{Sequence, Watch};
use crate::rules::constrain;
use crate::vocabulary::{Token, Vocabulary};

/// Text that zlib shrinks by more than this is taken for a loop. It is OpenAI's threshold.
const MOST_COMPRESSION: f32 = 2.4;
/// A loop is looked for after each run of this many tokens, so that it is given up early.
const TOKENS_PER_CHECK: usize = 16;

pub struct Attempt {
    /// The end token is last, unless a limit came first.
    pub reply: Vec<SampledToken>,
    /// The model stopped before the end of the window, or was stopped.
    pub breaks_off: bool,
    pub repeats: bool,
    pub mean_logprob: f32,
}

pub struct SampledToken {
    pub token: Token,
    /// The attention that each position of the audio had as this was chosen.
    pub focus: Vec<f32>,
}

impl Attempt {
    /// Draws up to `most` tokens after `opening`. The same input always gives the same reply.
    pub fn draw(
        mut sequence: Sequence,
        opening: &[Token],
        most: usize,
        temperature: f32,
        vocabulary: &Vocabulary,
        watch: Watch,
    ) -> Result<Self> {
        let mut random = fastrand::Rng::with_seed(temperature.to_bits().into());
        let (mut tokens, mut focuses, mut logprob) = (Vec::new(), Vec::new(), 0.0);
        let repeats = |tokens: &[Token]| is_loop(&vocabulary.decode(tokens));
        while tokens.len() < most
            && tokens.last() != Some(&vocabulary.end)
            && !(tokens.len().is_multiple_of(TOKENS_PER_CHECK) && repeats(&tokens))
        {
            let unread = tokens.last().map_or(opening, std::slice::from_ref);
            let (mut probabilities, focus) = sequence.read(unread, watch)?;
            constrain(&mut probabilities, &tokens, vocabulary);
            let token = choose(&probabilities, temperature, &mut random);
            logprob += probabilities[token].ln();
            tokens.push(token);
            focuses.push(focus);
        }

        let is_time = |token: &Token| *token >= vocabulary.first_time;
        let (is_whole, last_time) =
            (tokens.last() == Some(&vocabulary.end), tokens.iter().rposition(is_time));
        let mut attempt = Self {
            // To open a phrase and then end is how the model says that more speech follows.
            breaks_off: !is_whole || tokens.iter().rev().skip(1).take(2).all(is_time),
            repeats: repeats(&tokens),
            mean_logprob: logprob / tokens.len() as f32,
            reply: tokens
                .into_iter()
                .zip(focuses)
                .map(|(token, focus)| SampledToken { token, focus })
                .collect(),
        };
        // A phrase that a limit cut short is left to the next pass, unless it is the only one.
        if let Some(opening) = last_time.filter(|&index| index > 0 && !is_whole) {
            attempt.reply.truncate(opening);
        }
        Ok(attempt)
    }
}

fn is_loop(text: &str) -> bool {
    text.len() as f32 > MOST_COMPRESSION * compress_to_vec_zlib(text.as_bytes(), 6).len() as f32
}

/// The likeliest token at a temperature of 0, and otherwise a weighted draw.
fn choose(probabilities: &[f32], temperature: f32, random: &mut fastrand::Rng) -> Token {
    // The largest of log p / T plus Gumbel noise is a draw from the tempered distribution.
    let mut score = |probability: f32| match temperature {
        0.0 => probability,
        _ => probability.ln() / temperature - (-random.f32().ln()).ln(),
    };
    let possible = probabilities.iter().zip(0..).filter(|(probability, _)| **probability > 0.0);
    let scored = possible.map(|(&probability, token)| (score(probability), token));
    scored.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(0, |(_, token)| token)
}
