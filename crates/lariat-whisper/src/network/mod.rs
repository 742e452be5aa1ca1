//! Whisper's encoder and decoder.
//!
//! The encoder's products and attention run on `lariat-kernels`, or else on candle. The other hot
//! loops are in `kernels`, because candle's own are scalar unless the whole program is compiled for
//! one CPU.

mod attention;
mod decoder;
mod encoder;
mod jobs;
pub mod kernels;
mod linear;
mod packed;

use candle_core::{CpuStorage, Layout, Result, Tensor, bail};
use candle_nn::LayerNorm;
pub use decoder::{Decoder, EncodedAudio, Input, Node, Reading, Tree};
pub use encoder::Encoder;
use lariat_core::Error;
use linear::Linear;
use rayon::prelude::*;

use crate::weights::Reader;

/// Long enough for an efficient product, and short enough to stay in cache and to stop soon.
const BLOCK_ROWS: usize = 192;

/// Polled every few milliseconds, from any thread. An error stops the work.
pub type Watch<'a> = &'a (dyn Fn() -> Result<()> + Sync);

/// Runs `work(start, rows)` over blocks of `total` rows in parallel, and joins them along `dim`.
pub fn by_blocks(
    total: usize,
    dim: usize,
    watch: Watch,
    work: impl Fn(usize, usize) -> Result<Tensor> + Sync,
) -> Result<Tensor> {
    let blocks = (0..total.div_ceil(BLOCK_ROWS)).into_par_iter().with_max_len(1).map(|index| {
        watch()?;
        work(index * BLOCK_ROWS, BLOCK_ROWS.min(total - index * BLOCK_ROWS))
    });
    Tensor::cat(&blocks.collect::<Result<Vec<_>>>()?, dim)
}

impl Reader<'_> {
    fn norm(&mut self, name: &str, width: usize) -> lariat_core::Result<LayerNorm> {
        let weight = self.tensor(&format!("{name}.weight"), &[width])?;
        Ok(LayerNorm::new(weight, self.tensor(&format!("{name}.bias"), &[width])?, 1e-5))
    }

    fn linear(&mut self, name: &str, inputs: usize, outputs: usize) -> lariat_core::Result<Linear> {
        let weight = self.tensor(&format!("{name}.weight"), &[outputs, inputs])?;
        Linear::new(&weight, self.bias(name, outputs)?, self.kernels).map_err(Error::model)
    }

    /// Every projection has one but that of the keys.
    fn bias(&mut self, name: &str, outputs: usize) -> lariat_core::Result<Option<Tensor>> {
        (!name.ends_with("k_proj"))
            .then(|| self.tensor(&format!("{name}.bias"), &[outputs]))
            .transpose()
    }
}

/// The same matrix, laid out column by column, which is how a product reads it.
fn by_input(weight: &Tensor) -> Result<Tensor> {
    weight.t()?.contiguous()?.t()
}

/// The values of a contiguous `f32` tensor, inside a custom operation.
fn values<'a>(storage: &'a CpuStorage, layout: &Layout) -> Result<&'a [f32]> {
    let Some((start, end)) = layout.contiguous_offsets() else { bail!("the tensor has gaps") };
    Ok(&storage.as_slice()?[start..end])
}
