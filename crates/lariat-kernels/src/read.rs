//! Turns stored rows into floats.

use crate::Format;
use crate::simd::{MAX_LANES, Simd};

/// Evaluates an expression with a readable format as a constant, so that its loops are made for it.
macro_rules! with_format {
    ($of:expr, $format:ident => $body:expr) => {
        with_format!($of, $format => $body, F32 F16 BF16 Q8_0 Q4_0)
    };
    ($of:expr, $format:ident => $body:expr, $($name:ident)*) => {
        match $of {
            $(crate::Format::$name => {
                let $format = crate::Format::$name;
                $body
            })*
            _ => unreachable!("a job checks its formats when it is made"),
        }
    };
}
pub(crate) use with_format;

/// Fills `to` from the start of `row`. The format should be a constant.
#[inline(always)]
pub fn read<S: Simd>(s: S, format: Format, row: &[u8], to: &mut [f32]) {
    if let (32, bytes) = format.block() {
        for (block, to) in row.chunks_exact(bytes).zip(to.as_chunks_mut::<32>().0) {
            let scale = s.splat_f16(u16::from_le_bytes([block[0], block[1]]));
            for part in 0..32 / S::LANES {
                let at = part * S::LANES;
                let values = match format {
                    Format::Q8_0 => s.to_float(s.load_i8(&block[2 + at..])),
                    _ => {
                        let nibbles = s.field(s.load_i8(&block[2 + at % 16..]), at / 16 * 4, 15);
                        s.sub(s.to_float(nibbles), s.splat(8.0))
                    }
                };
                s.store(&mut to[at..], s.mul(values, scale));
            }
        }
        return;
    }
    let mut from = row[..format.bytes(to.len())].chunks_exact(format.bytes(S::LANES));
    let mut to = to.chunks_exact_mut(S::LANES);
    for (from, to) in (&mut from).zip(&mut to) {
        s.store(to, floats(s, format, from));
    }
    let rest = from.remainder();
    if !rest.is_empty() {
        let mut padded = [0; 4 * MAX_LANES];
        padded[..rest.len()].copy_from_slice(rest);
        s.store_some(to.into_remainder(), floats(s, format, &padded));
    }
}

#[inline(always)]
fn floats<S: Simd>(s: S, format: Format, from: &[u8]) -> S::Vector {
    match format {
        Format::F16 => s.load_f16(from),
        Format::BF16 => s.shift_left(s.load_u16(from), 16),
        _ => s.load(from),
    }
}
