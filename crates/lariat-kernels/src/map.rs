//! Functions of each value.
#![allow(unsafe_code)]

use crate::job::{Kernel, Plan, Task};
use crate::read::{read, with_format};
use crate::simd::math::{gelu_erf, gelu_tanh, sin_squared};
use crate::simd::{Simd, compiled};
use crate::{Job, Level, Output, Tensor};

/// The most values of a row that are read at once.
const PIECE: usize = 1024;
const VALUES_A_TASK: usize = 1 << 15;

/// What [`map`] computes from a value `x`. An operand is repeated along each axis on which it has
/// a size of 1.
#[derive(Debug, Clone, Copy)]
pub enum Function<'a> {
    /// `x`
    Copy,
    /// `x`, and the result is in F16.
    ToF16,
    /// `x + operand`
    Add(Tensor<'a>),
    /// `x * operand`
    Multiply(Tensor<'a>),
    /// GELU, by the hyperbolic tangent.
    Gelu,
    /// The same, times the operand.
    GatedGelu(Tensor<'a>),
    /// GELU, by the error function.
    ExactGelu,
    /// `x + sin(x * first)^2 * second`
    Snake(Tensor<'a>, Tensor<'a>),
}

struct Map<'a> {
    input: Tensor<'a>,
    function: Function<'a>,
    operands: [Option<Tensor<'a>>; 2],
    output: Output<'a>,
    pieces_a_row: usize,
    pieces_a_task: usize,
}

/// Gives floats in the shape of `input`. It can work in place: the output may be the very bytes of
/// an input or operand whose floats lie side by side in that shape.
pub fn map<'a>(
    level: Level,
    input: Tensor<'a>,
    function: Function<'a>,
    output: Output<'a>,
) -> Option<Job<'a>> {
    let operands = match function {
        Function::Add(only) | Function::Multiply(only) | Function::GatedGelu(only) => {
            [Some(only), None]
        }
        Function::Snake(first, second) => [Some(first), Some(second)],
        _ => [None, None],
    };
    let suits = |tensor: &Tensor| {
        let repeats = (0..4).all(|axis| [1, input.shape[axis]].contains(&tensor.shape[axis]));
        repeats && tensor.format.is_readable() && tensor.has_dense_rows()
    };
    let fits = match function {
        Function::ToF16 => output.fits::<u16>(&input.shape),
        _ => output.fits::<f32>(&input.shape),
    };
    let pieces_a_row = input.shape[0].div_ceil(PIECE);
    let pieces_a_task = VALUES_A_TASK / input.shape[0].min(PIECE);
    let tasks = [0, 0, (input.rows() * pieces_a_row).div_ceil(pieces_a_task)];
    let kernel = Map { input, function, operands, output, pieces_a_row, pieces_a_task };
    (fits && operands.iter().flatten().chain([&input]).all(suits))
        .then(|| Job::new(level, Plan { tasks, shared: 0, local: 3 * PIECE }, kernel))
}

impl Kernel for Map<'_> {
    fn run<S: Simd>(&self, s: S, task: Task) {
        macro_rules! each {
            (|$x:ident, $a:pat_param, $b:pat_param| $value:expr) => {
                compiled!(
                    s,
                    self.apply(
                        s,
                        task,
                        #[inline(always)]
                        |$x, $a, $b| $value
                    )
                )
            };
        }
        match self.function {
            Function::Copy | Function::ToF16 => each!(|x, _, _| x),
            Function::Add(_) => each!(|x, a, _| s.add(x, a)),
            Function::Multiply(_) => each!(|x, a, _| s.mul(x, a)),
            Function::Gelu => each!(|x, _, _| gelu_tanh(s, x)),
            Function::GatedGelu(_) => each!(|x, a, _| s.mul(gelu_tanh(s, x), a)),
            Function::ExactGelu => each!(|x, _, _| gelu_erf(s, x)),
            Function::Snake(..) => each!(|x, a, b| s.mul_add(sin_squared(s, s.mul(x, a)), b, x)),
        }
    }
}

impl Map<'_> {
    #[inline(always)]
    fn apply<S: Simd>(
        &self,
        s: S,
        task: Task,
        function: impl Fn(S::Vector, S::Vector, S::Vector) -> S::Vector,
    ) {
        let [values, first, second] = task.local.as_chunks_mut::<PIECE>().0 else { return };
        let (width, pieces) = (self.input.shape[0], self.input.rows() * self.pieces_a_row);
        for piece in (task.index * self.pieces_a_task..pieces).take(self.pieces_a_task) {
            let (row, start) = (piece / self.pieces_a_row, piece % self.pieces_a_row * PIECE);
            let (place, length) = (self.input.place(row), PIECE.min(width - start));
            // Inputs are copied before the output is touched, since they can be the same memory.
            read_piece(s, &self.input, place, start, &mut values[..length]);
            for (operand, to) in self.operands.iter().zip([&mut *first, &mut *second]) {
                if let Some(operand) = operand {
                    read_piece(s, operand, place, start, &mut to[..length]);
                }
            }
            if matches!(self.function, Function::ToF16) {
                // SAFETY: only this task has this piece.
                store_f16(s, values, unsafe { self.output.part(row * width + start, length) });
                continue;
            }
            // SAFETY: as above.
            let to: &mut [f32] = unsafe { self.output.part(row * width + start, length) };
            for at in (0..length).step_by(S::LANES) {
                let result =
                    function(s.load(&values[at..]), s.load(&first[at..]), s.load(&second[at..]));
                s.store_some(&mut to[at..], result);
            }
        }
    }
}

#[inline(always)]
fn read_piece<S: Simd>(s: S, tensor: &Tensor, mut place: [usize; 3], start: usize, to: &mut [f32]) {
    for axis in 0..3 {
        place[axis] = place[axis].min(tensor.shape[axis + 1] - 1);
    }
    let (start, length) = if tensor.shape[0] == 1 { (0, 1) } else { (start, to.len()) };
    let bytes = tensor
        .bytes(tensor.offset(place) + tensor.format.bytes(start), tensor.format.bytes(length));
    with_format!(tensor.format, format => read(s, format, bytes, &mut to[..length]));
    let repeated = to[0];
    to[length..].fill(repeated);
}

/// `values` is padded to whole vectors.
#[inline(always)]
fn store_f16<S: Simd>(s: S, values: &[f32], to: &mut [u16]) {
    for (values, to) in values.chunks_exact(S::LANES).zip(to.chunks_mut(S::LANES)) {
        s.store_some_f16(to, s.load(values));
    }
}
