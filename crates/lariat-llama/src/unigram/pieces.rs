//! Finds the likeliest way to spell a word in a vocabulary's pieces, by Viterbi's algorithm.

use crate::ffi::Token;

/// How far an unknown character scores below the rarest piece, as in SentencePiece.
const UNKNOWN_PENALTY: f64 = 10.0;

pub struct Pieces {
    /// By text, so that the pieces with a common start lie together.
    sorted: Vec<Piece>,
    unknown: Token,
    unknown_score: f64,
}

struct Piece {
    text: Box<str>,
    token: Token,
    score: f32,
}

/// The last piece of the best spelling up to some byte of a word.
#[derive(Clone, Copy)]
struct Step {
    start: usize,
    token: Token,
    total_score: f64,
}

impl Pieces {
    /// `entries` has the text and the log probability of each token, in the order of the ids.
    pub fn new(entries: Vec<(String, f32)>, unknown: Token) -> Self {
        let piece =
            |(token, (text, score)): (_, (String, _))| Piece { text: text.into(), token, score };
        let mut sorted: Vec<_> = (0..).zip(entries).map(piece).collect();
        sorted.sort_unstable_by(|a, b| a.text.cmp(&b.text));
        let lowest = sorted.iter().map(|piece| piece.score).fold(f32::MAX, f32::min);
        Self { sorted, unknown, unknown_score: f64::from(lowest) - UNKNOWN_PENALTY }
    }

    /// The tokens of `word`. A run of unknown characters is one token.
    pub fn likeliest(&self, word: &str) -> Vec<Token> {
        let mut best: Vec<Option<Step>> = vec![None; word.len() + 1];
        for (start, character) in word.char_indices() {
            let score_so_far = best[start].map_or(0.0, |step| step.total_score);
            let mut offer = |len: usize, token, score: f64| {
                let (total_score, best) = (score_so_far + score, &mut best[start + len]);
                if best.is_none_or(|best| total_score > best.total_score) {
                    *best = Some(Step { start, token, total_score });
                }
            };
            let mut is_known = false;
            for piece in self.starts_of(&word[start..]) {
                is_known |= piece.text.len() == character.len_utf8();
                offer(piece.text.len(), piece.token, piece.score.into());
            }
            if !is_known {
                offer(character.len_utf8(), self.unknown, self.unknown_score);
            }
        }
        let steps = std::iter::successors(best[word.len()], |step| best[step.start]);
        let mut tokens: Vec<_> = steps.map(|step| step.token).collect();
        tokens.dedup_by(|a, b| a == b && *a == self.unknown);
        tokens.reverse();
        tokens
    }

    /// The pieces with which `text` starts, shortest first.
    fn starts_of(&self, text: &str) -> impl Iterator<Item = &Piece> {
        let mut candidates = &self.sorted[..];
        let narrow = move |(at, byte): (usize, u8)| {
            let byte_of = |piece: &Piece| piece.text.as_bytes().get(at).copied();
            candidates = &candidates[candidates.partition_point(|it| byte_of(it) < Some(byte))..];
            candidates = &candidates[..candidates.partition_point(|it| byte_of(it) == Some(byte))];
            candidates.first().map(|shortest| (shortest.text.len() == at + 1).then_some(shortest))
        };
        text.bytes().enumerate().map_while(narrow).flatten()
    }
}
