//! ggml's block quantizers, a few rows at a time.

use lariat_core::{Error, Result};
use llama_cpp_sys_4 as sys;

/// A ggml format that packs a fixed number of weights into each block.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(non_camel_case_types, missing_docs)]
pub enum BlockFormat {
    Q5_0,
    Q5_1,
    Q8_0,
    Q4_K,
    Q5_K,
    Q6_K,
}

impl BlockFormat {
    fn native(self) -> sys::ggml_type {
        match self {
            Self::Q5_0 => sys::GGML_TYPE_Q5_0,
            Self::Q5_1 => sys::GGML_TYPE_Q5_1,
            Self::Q8_0 => sys::GGML_TYPE_Q8_0,
            Self::Q4_K => sys::GGML_TYPE_Q4_K,
            Self::Q5_K => sys::GGML_TYPE_Q5_K,
            Self::Q6_K => sys::GGML_TYPE_Q6_K,
        }
    }

    /// The number by which a GGUF file names this format.
    #[allow(clippy::unnecessary_cast, reason = "C enums are signed under MSVC")]
    pub fn id(self) -> u32 {
        self.native() as u32
    }

    /// Weights in one block. A row is a whole number of blocks.
    pub fn block_len(self) -> usize {
        // SAFETY: a lookup in a constant table, with a valid type.
        unsafe { sys::ggml_blck_size(self.native()) as usize }
    }

    /// Bytes in one block.
    pub fn block_bytes(self) -> usize {
        // SAFETY: a lookup in a constant table, with a valid type.
        unsafe { sys::ggml_type_size(self.native()) }
    }

    /// Packs `weights`, which must be finite and a whole number of blocks.
    ///
    /// Blocks are independent, so a tensor gives the same bytes however it is cut into calls.
    pub fn quantize(self, weights: &[f32]) -> Result<Vec<u8>> {
        if !weights.len().is_multiple_of(self.block_len()) {
            let reason = format!("{} values do not fill {self:?} blocks", weights.len());
            return Err(Error::invalid("weights", reason));
        }
        if !weights.iter().fold(true, |finite, weight| finite & weight.is_finite()) {
            return Err(Error::invalid("weights", "a value is not finite"));
        }
        if weights.is_empty() {
            return Ok(Vec::new());
        }
        let bytes = weights.len() / self.block_len() * self.block_bytes();
        // ggml writes blocks as C structs, which a byte buffer need not be aligned for.
        let mut words = vec![0_u32; bytes.div_ceil(size_of::<u32>())];
        // SAFETY: `weights` is one row of whole blocks, and `words` has room and alignment for as
        // many. None of these formats needs an importance matrix or keeps state between calls.
        // The view covers initialised memory inside `words`, and is copied before that drops.
        unsafe {
            sys::ggml_quantize_chunk(
                self.native(),
                weights.as_ptr(),
                words.as_mut_ptr().cast(),
                0,
                1,
                weights.len() as i64,
                std::ptr::null(),
            );
            Ok(std::slice::from_raw_parts(words.as_ptr().cast::<u8>(), bytes).to_vec())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn refuses_what_ggml_would_assert_on() {
        assert!(BlockFormat::Q4_K.quantize(&[0.0; 32]).is_err());
        assert!(BlockFormat::Q4_K.quantize(&[f32::NAN; 256]).is_err());
        assert_eq!(BlockFormat::Q4_K.quantize(&[]), Ok(Vec::new()));
        assert_eq!(BlockFormat::Q8_0.quantize(&[0.0; 32]), Ok(vec![0; 34]));
    }
}
