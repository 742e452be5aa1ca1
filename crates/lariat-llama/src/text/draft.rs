//! Drafts a reply's next tokens from an earlier place where the same words came.
//!
//! A draft is kept only if it equals the token that is then sampled as usual, so drafting cannot
//! change what is said. Each generated token is also compared with the draft that would have been
//! made for it, which measures the acceptance rate at no cost.

use std::collections::HashMap;

use crate::ffi::Token;

/// How many earlier places with the same last two tokens are compared.
const PLACES: usize = 8;
/// The longest match that is measured.
const LONGEST_MATCH: usize = 16;
/// How often a draft comes true before any has been scored, for matches of 2, 3, 4–7, 8–15 and 16 tokens.
const FIRST_ODDS: [f32; 5] = [0.15, 0.25, 0.45, 0.7, 0.85];
/// The weight of the latest outcome in the odds.
const LEARNING_RATE: f32 = 0.1;

pub struct Drafter {
    /// For each pair of tokens, the position after its latest use.
    latest: HashMap<[Token; 2], usize>,
    /// For each such position, the one before it with the same pair, or 0.
    earlier: Vec<usize>,
    odds: [f32; 5],
}

impl Default for Drafter {
    fn default() -> Self {
        Self { latest: HashMap::new(), earlier: vec![0; 2], odds: FIRST_ODDS }
    }
}

impl Drafter {
    /// Up to `most` tokens to follow `tokens`, each more likely to be kept than `worth`.
    /// `tokens` only ever grows, and those from `reply_start` on were generated.
    pub fn draft(
        &mut self,
        tokens: &[Token],
        reply_start: usize,
        most: usize,
        worth: f32,
    ) -> Vec<Token> {
        for at in self.earlier.len()..tokens.len() {
            if at >= reply_start
                && let Some((source, length)) = self.best_match(&tokens[..at])
            {
                let odds = &mut self.odds[class(length)];
                *odds += LEARNING_RATE * (f32::from(tokens[source] == tokens[at]) - *odds);
            }
            self.earlier
                .push(self.latest.insert([tokens[at - 2], tokens[at - 1]], at).unwrap_or(0));
        }
        let Some((source, length)) = self.best_match(tokens) else { return Vec::new() };
        let mut chance = 1.0;
        let likely = |&(ahead, &token): &(usize, &Token)| {
            chance *= self.odds[class(length + ahead)];
            chance > worth && token >= 0
        };
        tokens[source..]
            .iter()
            .cycle()
            .enumerate()
            .take(most)
            .take_while(likely)
            .map(|(_, &token)| token)
            .collect()
    }

    /// The position after the longest earlier match for the end of `tokens`, and its length.
    fn best_match(&self, tokens: &[Token]) -> Option<(usize, usize)> {
        let latest = self.latest.get(tokens.last_chunk()?).copied();
        let places =
            std::iter::successors(latest, |&at| Some(self.earlier[at]).filter(|&at| at > 0));
        let length = |at: usize| {
            tokens[..at]
                .iter()
                .rev()
                .zip(tokens.iter().rev())
                .take(LONGEST_MATCH)
                .take_while(|(a, b)| a == b)
                .count()
        };
        places.take(PLACES).map(|at| (at, length(at))).max_by_key(|&(at, length)| (length, at))
    }
}

fn class(length: usize) -> usize {
    if length < 3 { 0 } else { length.min(LONGEST_MATCH).ilog2() as usize }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_is_drafted_further_the_cheaper_drafts_are() {
        let tokens: Vec<Token> = (0..100).chain(0..40).collect();
        let draft = |worth| Drafter::default().draft(&tokens, 100, 16, worth);
        assert_eq!(draft(0.01), (40..56).collect::<Vec<_>>());
        assert!((1..16).contains(&draft(0.95).len()) && draft(1.0).is_empty());
    }

    #[test]
    fn drafting_stops_where_matches_lead_nowhere() {
        let phrases = |count| {
            (0..count)
                .flat_map(|other| [1, 2, 3, 4, 5, 100 + other])
                .chain(1..=5)
                .collect::<Vec<Token>>()
        };
        assert_eq!(Drafter::default().draft(&phrases(1), 11, 8, 0.3), [100]);
        let short = |count| {
            (0..count).flat_map(|other| [1, 2, 100 + other]).chain([1, 2]).collect::<Vec<Token>>()
        };
        assert!(!Drafter::default().draft(&short(1), 0, 8, 0.1).is_empty());
        assert!(Drafter::default().draft(&short(20), 0, 8, 0.1).is_empty());
    }
}
