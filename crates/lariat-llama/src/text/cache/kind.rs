//! What each kind of KV cache allows.

use crate::ffi::Model;

/// How a model remembers the tokens so far.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CacheKind {
    /// Every layer keeps a cell for every token, as in Llama and most mixtures of experts.
    Full,
    /// Some layers keep cells for the last `window` tokens only, as in Gemma. llama.cpp overwrites
    /// older ones whenever it needs room, for any sequence.
    SlidingWindow { window: usize },
    /// Some layers keep cells, and the others one running state, as in Qwen3.5 and LFM2.
    Hybrid,
    /// Every layer keeps one running state, as in Mamba and RWKV.
    Recurrent,
}

impl CacheKind {
    pub fn of(model: &Model) -> Self {
        match model.sliding_window() {
            _ if model.is_hybrid() => Self::Hybrid,
            _ if model.is_recurrent() => Self::Recurrent,
            0 => Self::Full,
            window => Self::SlidingWindow { window },
        }
    }

    /// Whether its memory and the cost of attention grow with the tokens that it holds.
    pub fn has_cells(self) -> bool {
        self != Self::Recurrent
    }

    /// Whether going back far needs a copy of the window or the state from that time.
    pub fn needs_snapshots(self) -> bool {
        self != Self::Full
    }

    /// Whether the tokens of the last pass can be removed. A pass never overwrites the window
    /// that it starts from, but it does overwrite a running state.
    pub fn can_take_back(self) -> bool {
        matches!(self, Self::Full | Self::SlidingWindow { .. })
    }

    /// Whether a sequence that has cells from `oldest` on can be cut back to `position` and carry on.
    pub(super) fn can_cut(self, oldest: usize, position: usize) -> bool {
        match self {
            Self::Full => true,
            // A token attends to itself and to the `window - 1` before it.
            Self::SlidingWindow { window } => oldest <= (position + 1).saturating_sub(window),
            Self::Hybrid | Self::Recurrent => false,
        }
    }

    /// The oldest position that llama.cpp includes when it saves a sequence that ends at `end`.
    pub(super) fn oldest_saved(self, end: usize) -> usize {
        match self {
            Self::SlidingWindow { window } => end.saturating_sub(window),
            _ => 0,
        }
    }
}
