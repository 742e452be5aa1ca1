//! The vector interface that every algorithm is written over.
//!
//! A new instruction set needs an implementation of [`Simd`], and its line in `levels!` below.
#![allow(unsafe_code)]

#[cfg_attr(target_arch = "x86_64", path = "x86.rs")]
#[cfg_attr(target_feature = "simd128", path = "wasm.rs")]
#[cfg(any(target_arch = "x86_64", target_feature = "simd128"))]
mod arch;
pub mod math;

use bytemuck::Pod;

/// The most lanes of any level.
pub const MAX_LANES: usize = 16;

/// Proof that the CPU has a set of instructions. A vector has 32-bit lanes, which each operation
/// reads as floats or as integers. Loads and stores use the start of a slice, and panic if it is short.
pub trait Simd: Copy {
    type Vector: Copy;
    const LANES: usize;
    /// Whether [`dot_bytes`](Self::dot_bytes) is one instruction, which takes any bytes.
    const HAS_BYTE_DOT: bool;

    /// Calls a closure in a function that is compiled for these instructions. The closure and all
    /// that it calls must be `#[inline(always)]`, or each operation becomes a call.
    fn compiled<R>(self, call: impl FnOnce() -> R) -> R;

    fn splat(self, value: f32) -> Self::Vector;
    fn splat_f16(self, bits: u16) -> Self::Vector;
    fn load<T: Pod>(self, from: &[T]) -> Self::Vector;
    fn load_f16(self, from: &[u8]) -> Self::Vector;
    /// Each lane gets one value, as an integer.
    fn load_u16(self, from: &[u8]) -> Self::Vector;
    fn load_i8(self, from: &[u8]) -> Self::Vector;
    /// The first 16 bytes of as many rows as there are lanes, with a row in each lane.
    fn load_transposed(self, from: &[u8], stride: usize) -> [Self::Vector; 4];
    fn store<T: Pod>(self, to: &mut [T], vector: Self::Vector);
    fn store_f16(self, to: &mut [u16], vector: Self::Vector);
    /// The integers of two vectors, which must be in range.
    fn store_i16(self, to: &mut [f32], vectors: [Self::Vector; 2]);
    #[cfg(not(target_family = "wasm"))]
    fn store_i8(self, to: &mut [f32], vectors: [Self::Vector; 4]);
    /// Fetches a line from memory into the L2 cache.
    fn prefetch(self, address: usize);
    /// Fetches one into the L1 cache.
    fn prefetch_near(self, address: usize);

    fn add(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn sub(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn mul(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn div(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// `b` if either is not a number.
    fn max(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn sqrt(self, a: Self::Vector) -> Self::Vector;
    /// `a * b + c`, rounded once where the instructions allow.
    fn mul_add(self, a: Self::Vector, b: Self::Vector, c: Self::Vector) -> Self::Vector;
    /// `value`, with zero where `a < b`.
    fn zero_if_less(self, a: Self::Vector, b: Self::Vector, value: Self::Vector) -> Self::Vector;
    /// For values below 2^22.
    fn round_to_int(self, a: Self::Vector) -> Self::Vector;
    fn to_float(self, a: Self::Vector) -> Self::Vector;
    /// The F16 in the low half of each lane, as a float.
    fn low_f16(self, a: Self::Vector) -> Self::Vector;
    /// The even and the odd lanes of `a` followed by `b`.
    fn unzip(self, a: Self::Vector, b: Self::Vector) -> [Self::Vector; 2];

    fn and(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn or(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn xor(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn add_int(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn shift_left(self, a: Self::Vector, bits: usize) -> Self::Vector;
    fn shift_right(self, a: Self::Vector, bits: usize) -> Self::Vector;

    /// Adds the two products of each lane's pairs of `i16`.
    fn dot_pairs(self, sum: Self::Vector, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    /// Adds the four products of each lane's `u8` and `i8`. Without [`HAS_BYTE_DOT`](Self::HAS_BYTE_DOT),
    /// the sum is two `i16`, which the caller must keep from overflowing.
    #[cfg(not(target_family = "wasm"))]
    fn dot_bytes(
        self,
        sum: Self::Vector,
        unsigned: Self::Vector,
        signed: Self::Vector,
    ) -> Self::Vector;

    #[inline(always)]
    fn zero(self) -> Self::Vector {
        self.splat(0.0)
    }

    #[inline(always)]
    fn splat_bits(self, bits: u32) -> Self::Vector {
        self.splat(f32::from_bits(bits))
    }

    /// The bits of `mask`, after a shift to the right.
    #[inline(always)]
    fn field(self, a: Self::Vector, shift: usize, mask: u32) -> Self::Vector {
        self.and(self.shift_right(a, shift), self.splat_bits(mask))
    }

    #[inline(always)]
    fn abs(self, a: Self::Vector) -> Self::Vector {
        self.and(a, self.splat_bits(u32::MAX >> 1))
    }

    /// The lanes, followed by zeros.
    #[inline(always)]
    fn lanes(self, a: Self::Vector) -> [f32; MAX_LANES] {
        let mut lanes = [0.0; MAX_LANES];
        self.store(&mut lanes, a);
        lanes
    }

    /// Loads what there is, followed by zeros.
    #[inline(always)]
    fn load_some(self, from: &[u8]) -> Self::Vector {
        if from.len() >= 4 * Self::LANES {
            return self.load(from);
        }
        let mut padded = [0; 4 * MAX_LANES];
        padded[..from.len()].copy_from_slice(from);
        self.load(&padded)
    }

    #[inline(always)]
    fn store_some_f16(self, to: &mut [u16], a: Self::Vector) {
        if to.len() >= Self::LANES {
            return self.store_f16(to, a);
        }
        let mut padded = [0; MAX_LANES];
        self.store_f16(&mut padded, a);
        to.copy_from_slice(&padded[..to.len()]);
    }

    /// Stores as many lanes as there is room for.
    #[inline(always)]
    fn store_some(self, to: &mut [f32], a: Self::Vector) {
        if to.len() >= Self::LANES {
            self.store(to, a);
        } else {
            to.copy_from_slice(&self.lanes(a)[..to.len()]);
        }
    }
}

/// Lists each level with its name, from the slowest to the fastest.
macro_rules! levels {
    ($($(#[$only:meta])* $level:ident $name:literal),*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Detected {
            $($(#[$only])* $level(arch::$level)),*
        }

        pub fn detect() -> Vec<Detected> {
            let levels: &[Option<Detected>] = &[$($(#[$only])* arch::$level::detect().map(Detected::$level)),*];
            levels.iter().flatten().copied().collect()
        }

        impl Detected {
            pub fn name(self) -> &'static str {
                match self { $($(#[$only])* Self::$level(_) => $name),* }
            }

            pub fn lanes(self) -> usize {
                match self { $($(#[$only])* Self::$level(_) => arch::$level::LANES),* }
            }

            pub fn has_byte_dot(self) -> bool {
                match self { $($(#[$only])* Self::$level(_) => arch::$level::HAS_BYTE_DOT),* }
            }
        }

        /// Evaluates an expression with the level's [`Simd`].
        macro_rules! with_simd {
            ($of:expr, $simd:ident => $body:expr) => {
                match $of.0 { $($(#[$only])* crate::simd::Detected::$level($simd) => $body),* }
            };
        }
        pub(crate) use with_simd;
    };
}

#[cfg(target_arch = "x86_64")]
levels!(
    Avx2 "avx2",
    AvxVnni "avx-vnni",
    #[cfg(test)] AvxVnniByAvx512 "avx-vnni, in AVX-512's encoding",
    Avx512 "avx512",
    Avx512Vnni "avx512-vnni"
);
#[cfg(target_feature = "simd128")]
levels!(Simd128 "simd128");
#[cfg(not(any(target_arch = "x86_64", target_feature = "simd128")))]
levels!();

/// Runs a block in a function that is compiled for `simd`.
macro_rules! compiled {
    ($simd:expr, $body:expr) => {
        $simd.compiled(
            #[inline(always)]
            || $body,
        )
    };
}
pub(crate) use compiled;
