//! The keys and values of a window, and the encoder's attention to them.

use candle_core::{Module, Result, Tensor};
use lariat_kernels::{Attention, Format, Level, attention};

use super::kernels::Rowwise;
use super::{Linear, Watch, by_blocks, jobs};
use crate::weights::Reader;

/// What queries attend to. Both are `(heads, positions, head width)`.
pub struct KeysAndValues {
    pub keys: Tensor,
    pub values: Tensor,
}

/// Makes the [`KeysAndValues`] of a whole window.
pub struct KeyValueProjection {
    key: Linear,
    value: Linear,
    heads: usize,
}

impl KeyValueProjection {
    pub fn load(
        reader: &mut Reader,
        name: &str,
        width: usize,
        heads: usize,
    ) -> lariat_core::Result<Self> {
        let key = reader.linear(&format!("{name}.k_proj"), width, width)?;
        Ok(Self { key, value: reader.linear(&format!("{name}.v_proj"), width, width)?, heads })
    }

    pub fn memorize(&self, input: &Tensor, watch: Watch) -> Result<KeysAndValues> {
        let project = |linear: &Linear| {
            by_blocks(input.dim(0)?, 1, watch, |start, rows| {
                split_heads(&linear.forward(&input.narrow(0, start, rows)?)?, self.heads)
            })
        };
        Ok(KeysAndValues { keys: project(&self.key)?, values: project(&self.value)? })
    }
}

/// From `(positions, width)` to `(heads, positions, head width)`.
fn split_heads(input: &Tensor, heads: usize) -> Result<Tensor> {
    input.reshape((input.dim(0)?, heads, ()))?.transpose(0, 1)?.contiguous()
}

impl KeysAndValues {
    /// One head at a time, so that its scores stay in cache.
    pub fn attend_block(
        &self,
        queries: &Tensor,
        kernels: Option<Level>,
        watch: Watch,
    ) -> Result<Tensor> {
        let (heads, _, width) = self.keys.dims3()?;
        let softmax = Rowwise::Softmax { scale: scale(width) };
        let head = |head: usize| {
            watch()?;
            if let Some(level) = kernels {
                return self.attend_head(level, queries, head);
            }
            let scores =
                queries.narrow(1, head * width, width)?.matmul(&self.keys.get(head)?.t()?)?;
            softmax.apply(scores)?.matmul(&self.values.get(head)?)
        };
        Tensor::cat(&(0..heads).map(head).collect::<Result<Vec<_>>>()?, 1)
    }

    fn attend_head(&self, level: Level, queries: &Tensor, head: usize) -> Result<Tensor> {
        let ((heads, positions, width), rows) = (self.keys.dims3()?, queries.dim(0)?);
        let tensors = [queries, &self.keys.get(head)?, &self.values.get(head)?];
        let result = jobs::run(tensors, rows * width, |[queries, keys, values], output| {
            let memory =
                |all| lariat_kernels::Tensor::dense(all, Format::F32, [width, positions, 1, 1]);
            let (shape, strides) = ([width, rows, 1, 1], [4, 4 * heads * width, 0, 0]);
            let inputs = Attention {
                queries: lariat_kernels::Tensor::new(
                    &queries[head * width..],
                    Format::F32,
                    shape,
                    strides,
                )?,
                keys: memory(keys)?,
                values: memory(values)?,
                mask: None,
                sinks: None,
                scale: scale(width),
                soft_cap: 0.0,
                max_bias: 0.0,
            };
            attention(level, inputs, false, output)
        })?;
        Tensor::from_vec(result, (rows, width), queries.device())
    }
}

pub fn scale(head_width: usize) -> f32 {
    (head_width as f32).sqrt().recip()
}
