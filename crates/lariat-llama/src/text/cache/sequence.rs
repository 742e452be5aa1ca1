//! The tokens of one cached sequence, and the snapshots that it can go back to.

use std::sync::Arc;

use super::Boundaries;
use super::budget::SavedState;
use crate::ffi::Token;

/// Stands for a cell that takes no position of its own, as most of an image's do under M-RoPE.
/// Every other negative token is a cell of an image or a sound that does take one.
pub const UNPOSITIONED: Token = -1;

/// A request's `cache_salt`. Nothing that is cached under one is used under another.
#[derive(Clone, Default, PartialEq)]
pub struct Salt(pub Option<Arc<str>>);

impl Salt {
    pub fn new(salt: &Option<String>) -> Self {
        Self(salt.as_deref().map(Arc::from))
    }
}

/// What cells are looked up by.
#[derive(Clone, Copy)]
pub struct Key<'a> {
    pub tokens: &'a [Token],
    pub salt: &'a Salt,
}

impl Key<'_> {
    /// The length of the prefix that the two may share. It never ends inside an image or a sound.
    pub fn shared_with(self, other: Key) -> usize {
        let pairs = self.tokens.iter().zip(other.tokens);
        match self.salt == other.salt {
            true => whole_media(self.tokens, pairs.take_while(|(a, b)| a == b).count()),
            false => 0,
        }
    }
}

#[derive(Clone, Default)]
pub struct Sequence {
    pub salt: Salt,
    tokens: Vec<Token>,
    /// How many positions the tokens take.
    positions: usize,
    /// Shortest first.
    pub snapshots: Vec<Snapshot>,
    /// Those of the last prompt that it served.
    pub boundaries: Boundaries,
    /// When it was last released, by the count of releases.
    pub last_used: u64,
}

/// A sliding window or a recurrent state, as it was after `length` tokens.
#[derive(Clone)]
pub struct Snapshot {
    pub length: usize,
    pub state: SavedState,
}

/// The greatest length, up to `length`, that does not cut through an image or a sound.
pub fn whole_media(tokens: &[Token], length: usize) -> usize {
    match tokens.get(length) {
        Some(..0) => tokens[..length].iter().rposition(|&token| token >= 0).map_or(0, |at| at + 1),
        _ => length,
    }
}

fn positions(tokens: &[Token]) -> usize {
    tokens.iter().filter(|&&token| token != UNPOSITIONED).count()
}

impl Sequence {
    pub fn tokens(&self) -> &[Token] {
        &self.tokens
    }

    pub fn key(&self) -> Key<'_> {
        Key { tokens: &self.tokens, salt: &self.salt }
    }

    pub fn len(&self) -> usize {
        self.tokens.len()
    }

    /// The position of the token that follows the first `length`.
    pub fn position_after(&self, length: usize) -> usize {
        self.positions - positions(&self.tokens[length..])
    }

    pub fn extend(&mut self, tokens: &[Token]) {
        self.tokens.extend_from_slice(tokens);
        self.positions += positions(tokens);
    }

    pub fn truncate(&mut self, length: usize) {
        self.positions = self.position_after(length);
        self.tokens.truncate(length);
        self.snapshots.retain(|snapshot| snapshot.length <= length);
    }

    /// Whether a prompt that shares this many tokens is the same chat's next turn. Otherwise it is
    /// another chat or an edit, and this one may yet be wanted as it is.
    pub fn is_continued_by(&self, shared: usize) -> bool {
        shared >= self.boundaries.history_end.min(self.len())
    }

    /// The longest snapshot of at most `length` tokens.
    pub fn snapshot_within(&self, length: usize) -> Option<&Snapshot> {
        self.snapshots.iter().rfind(|snapshot| snapshot.length <= length)
    }

    /// Whether the next turn, or an edit of the last message, would go back to this snapshot.
    pub fn serves_a_boundary(&self, snapshot: &Snapshot) -> bool {
        [self.boundaries.last_message, self.boundaries.history_end]
            .into_iter()
            .filter_map(|boundary| self.snapshot_within(boundary))
            .any(|serving| serving.length == snapshot.length)
    }

    /// Drops the snapshot that is missed least, of those that serve no boundary. That is one close
    /// to the one before it, and far from the end. False if there is none.
    pub fn drop_spare_snapshot(&mut self) -> bool {
        let worth = |index: usize| {
            let length = self.snapshots[index].length;
            let before = index.checked_sub(1).map_or(0, |before| self.snapshots[before].length);
            (length - before) as f32 / (self.len() - length + 1) as f32
        };
        let spare = (0..self.snapshots.len())
            .filter(|&index| !self.serves_a_boundary(&self.snapshots[index]))
            .min_by(|&a, &b| worth(a).total_cmp(&worth(b)));
        spare.map(|index| self.snapshots.remove(index)).is_some()
    }
}
