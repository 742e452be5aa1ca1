//! The vector interface on WebAssembly's 128 bits.
//!
//! It has no half floats, no fused multiply-add and no product of bytes. Relaxed SIMD has the last
//! two, but their results differ between CPUs, and not every browser has it.

use std::arch::wasm32::*;

use bytemuck::Pod;

use super::Simd;
use super::math::ROUNDER;

/// A module with these instructions does not load where they are missing, so there is no check.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Simd128(());

impl Simd128 {
    pub fn detect() -> Option<Self> {
        Some(Self(()))
    }
}

#[inline(always)]
fn read<T: Pod, U: Pod>(from: &[T]) -> U {
    bytemuck::pod_read_unaligned(&bytemuck::cast_slice(from)[..size_of::<U>()])
}

#[inline(always)]
fn write<T: Pod, U: Pod>(to: &mut [T], value: U) {
    bytemuck::cast_slice_mut(to)[..size_of::<U>()].copy_from_slice(bytemuck::bytes_of(&value));
}

/// Widens the F16 in each lane, whose sign has been extended to 32 bits.
#[inline(always)]
fn widen(halves: v128) -> v128 {
    let (moved, exponent) = (i32x4_shl(halves, 13), u32x4_splat(0x0F80_0000));
    // The product with 2^112 corrects the exponent's bias, for subnormal numbers too.
    let finite = f32x4_mul(v128_and(moved, u32x4_splat(0x8FFF_E000)), u32x4_splat(0x7780_0000));
    let is_special = i32x4_eq(v128_and(moved, exponent), exponent);
    v128_or(finite, v128_and(is_special, u32x4_splat(0x7F80_0000)))
}

/// The nearest F16 of each lane, with ties going to the even one.
#[inline(always)]
fn narrow(floats: v128) -> v128 {
    let size = f32x4_abs(floats);
    let odd = v128_and(u32x4_shr(size, 13), u32x4_splat(1));
    let rebiased = i32x4_add(size, i32x4_splat(0xFFF - (112 << 23)));
    let normal = u32x4_min(u32x4_shr(i32x4_add(rebiased, odd), 13), u32x4_splat(0x7C00));
    // The last place of a half is that of a subnormal F16, so this sum does the rounding.
    let subnormal = i32x4_sub(f32x4_add(size, f32x4_splat(0.5)), f32x4_splat(0.5));
    let number = v128_bitselect(subnormal, normal, f32x4_lt(size, f32x4_splat(1.0 / 16_384.0)));
    let quiet = v128_and(f32x4_ne(size, size), u32x4_splat(0x200));
    v128_or(v128_or(number, quiet), v128_and(u32x4_shr(floats, 16), u32x4_splat(0x8000)))
}

macro_rules! methods {
    ($(fn $name:ident $(<$t:ident>)? ($($arg:ident: $type:ty),*) $(-> $result:ty)? $body:block)*) => {$(
        #[inline(always)]
        fn $name $(<$t: Pod>)? (self, $($arg: $type),*) $(-> $result)? $body
    )*};
}

impl Simd for Simd128 {
    type Vector = v128;
    const LANES: usize = 4;
    const HAS_BYTE_DOT: bool = false;

    #[inline(never)]
    fn compiled<R>(self, call: impl FnOnce() -> R) -> R {
        call()
    }

    methods! {
        fn splat(value: f32) -> v128 { f32x4_splat(value) }
        fn splat_f16(bits: u16) -> v128 { widen(i32x4_splat((bits as i16).into())) }
        fn load<T>(from: &[T]) -> v128 { read(from) }
        fn load_f16(from: &[u8]) -> v128 { widen(i32x4_extend_low_i16x8(u64x2(read(from), 0))) }
        fn load_u16(from: &[u8]) -> v128 { u32x4_extend_low_u16x8(u64x2(read(from), 0)) }
        fn load_i8(from: &[u8]) -> v128 {
            i32x4_extend_low_i16x8(i16x8_extend_low_i8x16(u32x4(read(from), 0, 0, 0)))
        }
        fn load_transposed(from: &[u8], stride: usize) -> [v128; 4] {
            let [a, b, c, d]: [v128; 4] =
                [read(from), read(&from[stride..]), read(&from[2 * stride..]), read(&from[3 * stride..])];
            let (low, high) = (i32x4_shuffle::<0, 4, 1, 5>(a, b), i32x4_shuffle::<2, 6, 3, 7>(a, b));
            let (next_low, next_high) = (i32x4_shuffle::<0, 4, 1, 5>(c, d), i32x4_shuffle::<2, 6, 3, 7>(c, d));
            [
                i64x2_shuffle::<0, 2>(low, next_low),
                i64x2_shuffle::<1, 3>(low, next_low),
                i64x2_shuffle::<0, 2>(high, next_high),
                i64x2_shuffle::<1, 3>(high, next_high),
            ]
        }
        fn store<T>(to: &mut [T], a: v128) { write(to, a) }
        fn store_f16(to: &mut [u16], a: v128) {
            let halves = narrow(a);
            write(to, u64x2_extract_lane::<0>(u16x8_narrow_i32x4(halves, halves)))
        }
        fn store_i16(to: &mut [f32], a: [v128; 2]) { write(to, i16x8_narrow_i32x4(a[0], a[1])) }
        fn prefetch(_address: usize) {}
        fn prefetch_near(_address: usize) {}

        fn add(a: v128, b: v128) -> v128 { f32x4_add(a, b) }
        fn sub(a: v128, b: v128) -> v128 { f32x4_sub(a, b) }
        fn mul(a: v128, b: v128) -> v128 { f32x4_mul(a, b) }
        fn div(a: v128, b: v128) -> v128 { f32x4_div(a, b) }
        fn max(a: v128, b: v128) -> v128 { f32x4_pmax(b, a) }
        fn sqrt(a: v128) -> v128 { f32x4_sqrt(a) }
        fn mul_add(a: v128, b: v128, c: v128) -> v128 { f32x4_add(f32x4_mul(a, b), c) }
        fn zero_if_less(a: v128, b: v128, value: v128) -> v128 { v128_andnot(value, f32x4_lt(a, b)) }
        // The instruction for this saturates, which takes x86 several steps.
        fn round_to_int(a: v128) -> v128 { i32x4_sub(f32x4_add(a, f32x4_splat(ROUNDER)), f32x4_splat(ROUNDER)) }
        fn to_float(a: v128) -> v128 { f32x4_convert_i32x4(a) }
        fn low_f16(a: v128) -> v128 { widen(i32x4_shr(i32x4_shl(a, 16), 16)) }
        fn unzip(a: v128, b: v128) -> [v128; 2] {
            [i32x4_shuffle::<0, 2, 4, 6>(a, b), i32x4_shuffle::<1, 3, 5, 7>(a, b)]
        }

        fn and(a: v128, b: v128) -> v128 { v128_and(a, b) }
        fn or(a: v128, b: v128) -> v128 { v128_or(a, b) }
        fn xor(a: v128, b: v128) -> v128 { v128_xor(a, b) }
        fn add_int(a: v128, b: v128) -> v128 { i32x4_add(a, b) }
        fn shift_left(a: v128, bits: usize) -> v128 { i32x4_shl(a, bits as u32) }
        fn shift_right(a: v128, bits: usize) -> v128 { u32x4_shr(a, bits as u32) }
        fn dot_pairs(sum: v128, a: v128, b: v128) -> v128 { i32x4_add(sum, i32x4_dot_i16x8(a, b)) }
    }
}
