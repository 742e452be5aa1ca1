//! A matrix and its bias, applied to a block of rows on our kernels or on candle's.

use candle_core::{Module, Result, Tensor};
use lariat_kernels::{Format, Function, Level, Precision, map, product};

use super::kernels::Rowwise;
use super::{by_input, jobs};

pub struct Linear {
    /// `(outputs, inputs)`, laid out as its product reads it.
    weight: Tensor,
    bias: Option<Tensor>,
    pub kernels: Option<Level>,
}

impl Linear {
    pub fn new(weight: &Tensor, bias: Option<Tensor>, kernels: Option<Level>) -> Result<Self> {
        let weight = if kernels.is_some() { weight.contiguous() } else { by_input(weight) }?;
        Ok(Self { weight, bias, kernels })
    }

    /// The result, after GELU.
    pub fn activated(&self, input: &Tensor) -> Result<Tensor> {
        let sums = self.forward(input)?;
        let Some(level) = self.kernels else { return Rowwise::Gelu.apply(sums) };
        let result = jobs::run([&sums], sums.elem_count(), |[sums], output| {
            let sums = lariat_kernels::Tensor::dense(sums, Format::F32, [sums.len(), 1, 1, 1])?;
            map(level, sums, Function::ExactGelu, output)
        })?;
        Tensor::from_vec(result, sums.shape(), input.device())
    }
}

impl Module for Linear {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        let Some(level) = self.kernels else {
            return candle_nn::Linear::new(self.weight.clone(), self.bias.clone()).forward(input);
        };
        let ((outputs, inputs), rows) = (self.weight.dims2()?, input.dim(0)?);
        let mut result =
            jobs::run([&self.weight, input], rows * outputs, |[weight, input], output| {
                let weight =
                    lariat_kernels::Tensor::dense(weight, Format::F32, [inputs, outputs, 1, 1])?;
                let input =
                    lariat_kernels::Tensor::dense(input, Format::F32, [inputs, rows, 1, 1])?;
                product(level, weight, input, Precision::Half, output, 1)
            })?;
        if let Some(bias) = &self.bias {
            let bias = bias.to_vec1::<f32>()?;
            for row in result.chunks_exact_mut(outputs) {
                row.iter_mut().zip(&bias).for_each(|(value, bias)| *value += bias);
            }
        }
        Tensor::from_vec(result, (rows, outputs), input.device())
    }
}
