//! The vector interface on x86-64, at 256 and at 512 bits.

use std::arch::x86_64::*;

use bytemuck::Pod;

use super::Simd;

/// The start of a slice, which must have so many bytes.
#[inline(always)]
fn source<T, U>(slice: &[T], bytes: usize) -> *const U {
    assert!(size_of_val(slice) >= bytes);
    slice.as_ptr().cast()
}

#[inline(always)]
fn target<T, U>(slice: &mut [T], bytes: usize) -> *mut U {
    assert!(size_of_val(slice) >= bytes);
    slice.as_mut_ptr().cast()
}

/// The start of so many rows of 16 bytes.
#[inline(always)]
fn rows_of(slice: &[u8], rows: usize, stride: usize) -> *const u8 {
    source(slice, stride.saturating_mul(rows - 1).saturating_add(16))
}

/// Defines methods whose bodies are intrinsics.
macro_rules! methods {
    ($(fn $name:ident $(<$t:ident>)? ($($arg:ident: $type:ty),*) $(-> $result:ty)? $body:block)*) => {$(
        #[inline(always)]
        fn $name $(<$t: Pod>)? (self, $($arg: $type),*) $(-> $result)? {
            // SAFETY: `self` exists only on a CPU with these instructions. Every pointer comes from
            // `source`, `target` or `rows_of`, which check the bytes that are then used.
            unsafe { $body }
        }
    )*};
}

/// Defines operations on two vectors, of floats or through casts to integers.
macro_rules! binary {
    ($to:ident, $from:ident: $($name:ident $intrinsic:ident),*) => {
        methods! {$(
            fn $name(a: Self::Vector, b: Self::Vector) -> Self::Vector { $from($intrinsic($to(a), $to(b))) }
        )*}
    };
}

use std::convert::identity;

macro_rules! bits_256 {
    () => {
        type Vector = __m256;
        const LANES: usize = 8;

        binary!(identity, identity: add _mm256_add_ps, sub _mm256_sub_ps, mul _mm256_mul_ps, div _mm256_div_ps,
            max _mm256_max_ps, and _mm256_and_ps, or _mm256_or_ps, xor _mm256_xor_ps);
        binary!(int8, float8: add_int _mm256_add_epi32);
        methods! {
            fn splat(value: f32) -> __m256 { _mm256_set1_ps(value) }
            fn splat_f16(bits: u16) -> __m256 { _mm256_cvtph_ps(_mm_set1_epi16(bits as i16)) }
            fn load<T>(from: &[T]) -> __m256 { _mm256_loadu_ps(source(from, 32)) }
            fn load_f16(from: &[u8]) -> __m256 { _mm256_cvtph_ps(_mm_loadu_si128(source(from, 16))) }
            fn load_u16(from: &[u8]) -> __m256 { float8(_mm256_cvtepu16_epi32(_mm_loadu_si128(source(from, 16)))) }
            fn load_i8(from: &[u8]) -> __m256 { float8(_mm256_cvtepi8_epi32(_mm_loadl_epi64(source(from, 8)))) }
            fn load_transposed(from: &[u8], stride: usize) -> [__m256; 4] {
                let (first, mut rows) = (rows_of(from, 8, stride), [_mm256_setzero_ps(); 4]);
                for index in 0..4 {
                    let row = first.add(index * stride);
                    rows[index] = float8(_mm256_loadu2_m128i(row.add(4 * stride).cast(), row.cast()));
                }
                transpose_quads!(rows, _mm256_shuffle_ps)
            }
            fn store<T>(to: &mut [T], a: __m256) { _mm256_storeu_ps(target(to, 32), a) }
            fn store_f16(to: &mut [u16], a: __m256) { _mm_storeu_si128(target(to, 16), _mm256_cvtps_ph::<0>(a)) }
            fn store_i16(to: &mut [f32], a: [__m256; 2]) {
                let packed = _mm256_packs_epi32(int8(a[0]), int8(a[1]));
                _mm256_storeu_si256(target(to, 32), _mm256_permute4x64_epi64::<0xD8>(packed))
            }
            fn store_i8(to: &mut [f32], a: [__m256; 4]) {
                let low = _mm256_packs_epi32(int8(a[0]), int8(a[1]));
                let packed = _mm256_packs_epi16(low, _mm256_packs_epi32(int8(a[2]), int8(a[3])));
                let order = _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7);
                _mm256_storeu_si256(target(to, 32), _mm256_permutevar8x32_epi32(packed, order))
            }
            fn sqrt(a: __m256) -> __m256 { _mm256_sqrt_ps(a) }
            fn mul_add(a: __m256, b: __m256, c: __m256) -> __m256 { _mm256_fmadd_ps(a, b, c) }
            fn zero_if_less(a: __m256, b: __m256, value: __m256) -> __m256 {
                _mm256_andnot_ps(_mm256_cmp_ps::<_CMP_LT_OQ>(a, b), value)
            }
            fn round_to_int(a: __m256) -> __m256 { float8(_mm256_cvtps_epi32(a)) }
            fn to_float(a: __m256) -> __m256 { _mm256_cvtepi32_ps(int8(a)) }
            fn low_f16(a: __m256) -> __m256 {
                let low = _mm256_and_si256(int8(a), _mm256_set1_epi32(0xFFFF));
                let high = _mm256_extracti128_si256::<1>(low);
                _mm256_cvtph_ps(_mm_packus_epi32(_mm256_castsi256_si128(low), high))
            }
            fn unzip(a: __m256, b: __m256) -> [__m256; 2] {
                let (even, odd) = (_mm256_shuffle_ps::<0x88>(a, b), _mm256_shuffle_ps::<0xDD>(a, b));
                let even = _mm256_permute4x64_epi64::<0xD8>(int8(even));
                [float8(even), float8(_mm256_permute4x64_epi64::<0xD8>(int8(odd)))]
            }
            fn shift_left(a: __m256, bits: usize) -> __m256 {
                float8(_mm256_sllv_epi32(int8(a), _mm256_set1_epi32(bits as i32)))
            }
            fn shift_right(a: __m256, bits: usize) -> __m256 {
                float8(_mm256_srlv_epi32(int8(a), _mm256_set1_epi32(bits as i32)))
            }
        }
    };
}

macro_rules! bits_512 {
    () => {
        type Vector = __m512;
        const LANES: usize = 16;

        binary!(identity, identity: add _mm512_add_ps, sub _mm512_sub_ps, mul _mm512_mul_ps, div _mm512_div_ps,
            max _mm512_max_ps, and _mm512_and_ps, or _mm512_or_ps, xor _mm512_xor_ps);
        binary!(int16, float16: add_int _mm512_add_epi32);
        methods! {
            fn splat(value: f32) -> __m512 { _mm512_set1_ps(value) }
            fn splat_f16(bits: u16) -> __m512 { _mm512_cvtph_ps(_mm256_set1_epi16(bits as i16)) }
            fn load<T>(from: &[T]) -> __m512 { _mm512_loadu_ps(source(from, 64)) }
            fn load_f16(from: &[u8]) -> __m512 { _mm512_cvtph_ps(_mm256_loadu_si256(source(from, 32))) }
            fn load_u16(from: &[u8]) -> __m512 { float16(_mm512_cvtepu16_epi32(_mm256_loadu_si256(source(from, 32)))) }
            fn load_i8(from: &[u8]) -> __m512 { float16(_mm512_cvtepi8_epi32(_mm_loadu_si128(source(from, 16)))) }
            fn load_transposed(from: &[u8], stride: usize) -> [__m512; 4] {
                let (first, mut rows) = (rows_of(from, 16, stride), [_mm512_setzero_ps(); 4]);
                for index in 0..4 {
                    let row = first.add(index * stride);
                    let mut quads = _mm512_castsi128_si512(_mm_loadu_si128(row.cast()));
                    quads = _mm512_inserti32x4::<1>(quads, _mm_loadu_si128(row.add(4 * stride).cast()));
                    quads = _mm512_inserti32x4::<2>(quads, _mm_loadu_si128(row.add(8 * stride).cast()));
                    quads = _mm512_inserti32x4::<3>(quads, _mm_loadu_si128(row.add(12 * stride).cast()));
                    rows[index] = float16(quads);
                }
                transpose_quads!(rows, _mm512_shuffle_ps)
            }
            fn store<T>(to: &mut [T], a: __m512) { _mm512_storeu_ps(target(to, 64), a) }
            fn store_f16(to: &mut [u16], a: __m512) { _mm256_storeu_si256(target(to, 32), _mm512_cvtps_ph::<0>(a)) }
            fn store_i16(to: &mut [f32], a: [__m512; 2]) {
                let packed = _mm512_packs_epi32(int16(a[0]), int16(a[1]));
                let order = _mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7);
                _mm512_storeu_si512(target(to, 64), _mm512_permutexvar_epi64(order, packed))
            }
            fn store_i8(to: &mut [f32], a: [__m512; 4]) {
                let low = _mm512_packs_epi32(int16(a[0]), int16(a[1]));
                let packed = _mm512_packs_epi16(low, _mm512_packs_epi32(int16(a[2]), int16(a[3])));
                let order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
                _mm512_storeu_si512(target(to, 64), _mm512_permutexvar_epi32(order, packed))
            }
            fn sqrt(a: __m512) -> __m512 { _mm512_sqrt_ps(a) }
            fn mul_add(a: __m512, b: __m512, c: __m512) -> __m512 { _mm512_fmadd_ps(a, b, c) }
            fn zero_if_less(a: __m512, b: __m512, value: __m512) -> __m512 {
                _mm512_maskz_mov_ps(_mm512_cmp_ps_mask::<_CMP_NLT_UQ>(a, b), value)
            }
            fn round_to_int(a: __m512) -> __m512 { float16(_mm512_cvtps_epi32(a)) }
            fn to_float(a: __m512) -> __m512 { _mm512_cvtepi32_ps(int16(a)) }
            fn low_f16(a: __m512) -> __m512 { _mm512_cvtph_ps(_mm512_cvtepi32_epi16(int16(a))) }
            fn unzip(a: __m512, b: __m512) -> [__m512; 2] {
                let even = _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
                let odd = _mm512_add_epi32(even, _mm512_set1_epi32(1));
                [_mm512_permutex2var_ps(a, even, b), _mm512_permutex2var_ps(a, odd, b)]
            }
            fn shift_left(a: __m512, bits: usize) -> __m512 {
                float16(_mm512_sllv_epi32(int16(a), _mm512_set1_epi32(bits as i32)))
            }
            fn shift_right(a: __m512, bits: usize) -> __m512 {
                float16(_mm512_srlv_epi32(int16(a), _mm512_set1_epi32(bits as i32)))
            }
        }
    };
}

/// Transposes four vectors within each group of four lanes.
macro_rules! transpose_quads {
    ($rows:ident, $shuffle:ident) => {{
        let [a, b, c, d] = $rows;
        let (low, high) = ($shuffle::<0x44>(a, b), $shuffle::<0xEE>(a, b));
        let (next_low, next_high) = ($shuffle::<0x44>(c, d), $shuffle::<0xEE>(c, d));
        [
            $shuffle::<0x88>(low, next_low),
            $shuffle::<0xDD>(low, next_low),
            $shuffle::<0x88>(high, next_high),
            $shuffle::<0xDD>(high, next_high),
        ]
    }};
}

use std::arch::x86_64::{
    _mm256_castps_si256 as int8, _mm256_castsi256_ps as float8, _mm512_castps_si512 as int16,
    _mm512_castsi512_ps as float16,
};

/// The dot products, as VNNI's instructions or as a multiplication and an addition.
macro_rules! dots {
    ($to:ident, $from:ident, fused $pairs:ident, $bytes:ident) => {
        const HAS_BYTE_DOT: bool = true;
        methods! {
            fn dot_pairs(sum: Self::Vector, a: Self::Vector, b: Self::Vector) -> Self::Vector {
                $from($pairs($to(sum), $to(a), $to(b)))
            }
            fn dot_bytes(sum: Self::Vector, a: Self::Vector, b: Self::Vector) -> Self::Vector {
                $from($bytes($to(sum), $to(a), $to(b)))
            }
        }
    };
    ($to:ident, $from:ident, $pairs:ident $add_i32:ident, $bytes:ident $add_i16:ident) => {
        const HAS_BYTE_DOT: bool = false;
        methods! {
            fn dot_pairs(sum: Self::Vector, a: Self::Vector, b: Self::Vector) -> Self::Vector {
                $from($add_i32($to(sum), $pairs($to(a), $to(b))))
            }
            fn dot_bytes(sum: Self::Vector, a: Self::Vector, b: Self::Vector) -> Self::Vector {
                $from($add_i16($to(sum), $bytes($to(a), $to(b))))
            }
        }
    };
}

/// The compiler splits this instruction's intrinsic in two to shorten its latency, which halves the
/// speed of a tile. It leaves assembly alone.
macro_rules! dpwssd {
    ($name:ident, $features:literal, $vector:ty, $class:ident, $text:literal) => {
        #[inline]
        #[target_feature(enable = $features)]
        fn $name(mut sum: $vector, a: $vector, b: $vector) -> $vector {
            // SAFETY: the instruction is one of this function's features, and uses only registers.
            unsafe {
                std::arch::asm!($text, inout($class) sum, in($class) a, in($class) b,
                    options(pure, nomem, nostack, preserves_flags));
            }
            sum
        }
    };
}

dpwssd!(vex_dpwssd, "avxvnni", __m256i, ymm_reg, "{{vex}} vpdpwssd {}, {}, {}");
#[cfg(test)]
dpwssd!(evex_dpwssd, "avx512vl,avx512vnni", __m256i, ymm_reg, "{{evex}} vpdpwssd {}, {}, {}");
dpwssd!(wide_dpwssd, "avx512vnni", __m512i, zmm_reg, "vpdpwssd {}, {}, {}");

macro_rules! level {
    ($name:ident, [$($feature:tt),*], $width:ident, $($dots:tt)*) => {
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub struct $name(());

        impl $name {
            pub fn detect() -> Option<Self> {
                ($(is_x86_feature_detected!($feature))&&*).then_some(Self(()))
            }
        }

        impl Simd for $name {
            $width!();
            dots!($($dots)*);
            methods! {
                fn prefetch_near(address: usize) { _mm_prefetch::<_MM_HINT_T0>(std::ptr::without_provenance(address)) }
                fn prefetch(address: usize) { _mm_prefetch::<_MM_HINT_T1>(std::ptr::without_provenance(address)) }
            }

            #[inline(always)]
            fn compiled<R>(self, call: impl FnOnce() -> R) -> R {
                #[inline(never)]
                $(#[target_feature(enable = $feature)])*
                fn enabled<R>(call: impl FnOnce() -> R) -> R {
                    call()
                }
                // SAFETY: `self` comes only from `detect`, which found these features.
                unsafe { enabled(call) }
            }
        }
    };
}

level!(Avx2, ["avx2", "fma", "f16c"], bits_256,
    int8, float8, _mm256_madd_epi16 _mm256_add_epi32, _mm256_maddubs_epi16 _mm256_add_epi16);
level!(AvxVnni, ["avx2", "fma", "f16c", "avxvnni"], bits_256,
    int8, float8, fused vex_dpwssd, _mm256_dpbusd_avx_epi32);
// The same two instructions, so that a CPU with only AVX-512's can test the level above.
#[cfg(test)]
level!(AvxVnniByAvx512, ["avx512vl", "avx512vnni"], bits_256,
    int8, float8, fused evex_dpwssd, _mm256_dpbusd_epi32);
level!(Avx512, ["avx512bw", "avx512dq", "avx512vl"], bits_512,
    int16, float16, _mm512_madd_epi16 _mm512_add_epi32, _mm512_maddubs_epi16 _mm512_add_epi16);
level!(Avx512Vnni, ["avx512bw", "avx512dq", "avx512vl", "avx512vnni"], bits_512,
    int16, float16, fused wide_dpwssd, _mm512_dpbusd_epi32);
