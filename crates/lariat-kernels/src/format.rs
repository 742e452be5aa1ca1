//! How values are stored. The quantized formats are those of GGUF.

/// The type of a tensor's values.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs, non_camel_case_types)]
pub enum Format {
    F32,
    F16,
    BF16,
    I32,
    Q8_0,
    Q4_0,
    Q5_0,
    Q4_K,
    Q5_K,
    Q6_K,
}

impl Format {
    /// The values and the bytes of one block.
    #[inline(always)]
    pub const fn block(self) -> (usize, usize) {
        match self {
            Self::F32 | Self::I32 => (1, 4),
            Self::F16 | Self::BF16 => (1, 2),
            Self::Q8_0 => (32, 34),
            Self::Q4_0 => (32, 18),
            Self::Q5_0 => (32, 22),
            Self::Q4_K => (256, 144),
            Self::Q5_K => (256, 176),
            Self::Q6_K => (256, 210),
        }
    }

    /// The bytes of so many values, which fill whole blocks.
    #[inline(always)]
    pub const fn bytes(self, values: usize) -> usize {
        let (length, bytes) = self.block();
        // The length is a power of two, and a shift is far quicker than a division.
        (values >> length.trailing_zeros()) * bytes
    }

    /// Whether `read` can turn it into floats.
    pub(crate) fn is_readable(self) -> bool {
        matches!(self, Self::F32 | Self::F16 | Self::BF16 | Self::Q8_0 | Self::Q4_0)
    }
}
