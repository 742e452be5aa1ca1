//! The tokens of one model pass.

use llama_cpp_sys_4 as sys;

use super::Token;

/// Tokens from any number of sequences, in memory that Rust owns.
#[derive(Default)]
pub struct Batch {
    pub(super) tokens: Vec<Token>,
    positions: Vec<sys::llama_pos>,
    sequences: Vec<sys::llama_seq_id>,
    outputs: Vec<i8>,
}

impl Batch {
    /// Appends a run of one sequence's tokens. With `output`, its last token gets logits, and
    /// the index to read them by is returned.
    pub fn push(
        &mut self,
        sequence: usize,
        start: usize,
        tokens: &[Token],
        output: bool,
    ) -> Option<usize> {
        self.tokens.extend_from_slice(tokens);
        self.positions
            .extend((start..start + tokens.len()).map(|position| position as sys::llama_pos));
        self.sequences.resize(self.tokens.len(), sequence as sys::llama_seq_id);
        self.outputs.resize(self.tokens.len(), 0);
        let last = self.tokens.len().checked_sub(1).filter(|_| output)?;
        self.outputs[last] = 1;
        Some(last)
    }

    /// How many tokens it holds.
    pub fn len(&self) -> usize {
        self.tokens.len()
    }

    pub(super) fn has_output(&self, index: usize) -> bool {
        self.outputs.get(index) == Some(&1)
    }

    pub(super) fn output_count(&self) -> usize {
        self.outputs.iter().filter(|&&output| output == 1).count()
    }

    /// Lends the batch in llama.cpp's layout. The pointers are valid only inside `call`.
    pub(super) fn with_raw<T>(&mut self, call: impl FnOnce(sys::llama_batch) -> T) -> T {
        let mut counts = vec![1; self.tokens.len()];
        let mut sequences: Vec<_> = self.sequences.iter_mut().map(std::ptr::from_mut).collect();
        call(sys::llama_batch {
            n_tokens: self.tokens.len() as i32,
            token: self.tokens.as_mut_ptr(),
            embd: std::ptr::null_mut(),
            pos: self.positions.as_mut_ptr(),
            n_seq_id: counts.as_mut_ptr(),
            seq_id: sequences.as_mut_ptr(),
            logits: self.outputs.as_mut_ptr(),
        })
    }
}
