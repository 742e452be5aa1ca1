//! Attention, for a block of queries in the encoder and for a single one in the decoder.

use candle_core::{CpuStorage, CustomOp2, Layout, Module, Result, Shape, Tensor};
use lariat_kernels::{Attention, Format, Level, attention};
use rayon::prelude::*;

use super::kernels::{Kernel, Rowwise};
use super::{Linear, VALUES_PER_TASK, Watch, by_blocks, jobs, values};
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
pub fn split_heads(input: &Tensor, heads: usize) -> Result<Tensor> {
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

    /// The output, and the weight that each head gave to each position.
    pub fn attend_one(&self, query: &Tensor) -> Result<(Tensor, Tensor)> {
        let query = query.reshape((self.keys.dim(0)?, ()))?;
        let weights = query.apply_op2_no_bwd(&self.keys, &PerHead::Weigh)?;
        Ok((weights.apply_op2_no_bwd(&self.values, &PerHead::Mix)?.reshape((1, ()))?, weights))
    }
}

fn scale(head_width: usize) -> f32 {
    (head_width as f32).sqrt().recip()
}

/// From a vector and a matrix for each head to a vector for each head.
enum PerHead {
    /// From a query and the keys to weights.
    Weigh,
    /// From weights and the values to their sum.
    Mix,
}

impl CustomOp2 for PerHead {
    fn name(&self) -> &'static str {
        "one-query-attention"
    }

    fn cpu_fwd(
        &self,
        vectors: &CpuStorage,
        vector_layout: &Layout,
        matrices: &CpuStorage,
        matrix_layout: &Layout,
    ) -> Result<(CpuStorage, Shape)> {
        let (heads, positions, width) = matrix_layout.shape().dims3()?;
        let length = if matches!(self, Self::Weigh) { positions } else { width };
        let mut output = vec![0.0; heads * length];
        let per_task = VALUES_PER_TASK.div_ceil(positions * width);
        let tasks = output.par_chunks_mut(length).enumerate().with_min_len(per_task);
        tasks.try_for_each(|(head, output)| -> Result<()> {
            let vector = values(vectors, &vector_layout.narrow(0, head, 1)?)?;
            let rows = values(matrices, &matrix_layout.narrow(0, head, 1)?)?;
            match self {
                Self::Weigh => {
                    Kernel::Dots { rows, vector, output }.run();
                    Kernel::Softmax { values: output, scale: scale(width) }.run();
                }
                Self::Mix => Kernel::Mix { rows, weights: vector, output }.run(),
            }
            Ok(())
        })?;
        Ok((CpuStorage::F32(output), (heads, length).into()))
    }
}
