//! Cutting, copying, saving and restoring the sequences of a [`Context`].
//!
//! These are llama.cpp's bare operations. Some leave a wrong cache on some models without saying
//! so, and `text::cache` decides which are safe.

use lariat_core::{Error, Result};
use llama_cpp_sys_4 as sys;

use super::{Context, log};

/// How much of a sequence is saved or restored.
#[derive(Debug, Clone, Copy)]
pub enum Extent {
    Whole,
    /// Only what cannot be cut: a sliding window's cells, or a recurrent state.
    Uncuttable,
}

impl Extent {
    fn flags(self) -> sys::llama_state_seq_flags {
        // `LLAMA_STATE_SEQ_FLAGS_NONE` and `_PARTIAL_ONLY`, which the bindings leave out.
        match self {
            Self::Whole => 0,
            Self::Uncuttable => 1,
        }
    }
}

impl Context {
    /// Removes a sequence's cells from `position` on. False if a recurrent state is in the way.
    pub fn truncate(&mut self, sequence: usize, position: usize) -> bool {
        // SAFETY: the sequence id is in range.
        unsafe { sys::llama_memory_seq_rm(self.memory(), self.id(sequence), position as i32, -1) }
    }

    /// Lets the empty sequence `to` share everything that `from` holds.
    pub fn share(&mut self, from: usize, to: usize) {
        // SAFETY: both ids are in range.
        unsafe { sys::llama_memory_seq_cp(self.memory(), self.id(from), self.id(to), -1, -1) }
    }

    /// The first position that every layer still has a cell for, unless the sequence is empty.
    pub fn oldest_position(&self, sequence: usize) -> Option<usize> {
        // SAFETY: the sequence id is in range.
        unsafe { sys::llama_memory_seq_pos_min(self.memory(), self.id(sequence)) }.try_into().ok()
    }

    /// The bytes that [`save`](Self::save) would return.
    pub fn saved_size(&self, sequence: usize, extent: Extent) -> usize {
        // SAFETY: the id is in range, and the call catches exceptions.
        unsafe { sys::llama_state_seq_get_size_ext(self.raw(), self.id(sequence), extent.flags()) }
    }

    /// A copy of a sequence, in llama.cpp's own format.
    pub fn save(&mut self, sequence: usize, extent: Extent) -> Result<Vec<u8>> {
        self.model.check_gpu()?;
        let (mut state, id) = (vec![0; self.saved_size(sequence, extent)], self.id(sequence));
        // SAFETY: the id is in range, the length is the buffer's, and the call catches exceptions.
        let (written, cause) = log::explained(|| unsafe {
            let (buffer, length) = (state.as_mut_ptr(), state.len());
            sys::llama_state_seq_get_data_ext(self.raw(), buffer, length, id, extent.flags())
        });
        state.truncate(written);
        if written == 0 { Err(Error::inference(cause)) } else { Ok(state) }
    }

    /// Replaces `extent` of a sequence with what [`save`](Self::save) gave for this model and
    /// build. Returns how many bytes of `state` that took.
    pub fn restore(&mut self, sequence: usize, extent: Extent, state: &[u8]) -> Result<usize> {
        self.model.check_gpu()?;
        // SAFETY: the id is in range, the length is the slice's, and the call catches exceptions.
        let (read, cause) = log::explained(|| unsafe {
            let (id, flags) = (self.id(sequence), extent.flags());
            sys::llama_state_seq_set_data_ext(self.raw(), state.as_ptr(), state.len(), id, flags)
        });
        if read == 0 { Err(Error::inference(cause)) } else { Ok(read) }
    }

    /// llama.cpp aborts on an id that is out of range, where a panic can be caught.
    fn id(&self, sequence: usize) -> sys::llama_seq_id {
        assert!(sequence < self.settings().sequences, "there is no sequence {sequence}");
        sequence as sys::llama_seq_id
    }

    fn memory(&self) -> sys::llama_memory_t {
        // SAFETY: the context is live. The memory functions accept the null of a model without any.
        unsafe { sys::llama_get_memory(self.raw()) }
    }
}
