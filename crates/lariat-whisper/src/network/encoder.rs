//! From a spectrogram to 50 vectors a second, in blocks of rows that threads share and a cancel can skip.

use candle_core::{Module, Result, Tensor};
use candle_nn::LayerNorm;
use lariat_core::Error;

use super::attention::KeyValueProjection;
use super::{Linear, Watch, by_blocks, by_input};
use crate::checkpoint::Config;
use crate::weights::Reader;

/// The frames that a convolution spans.
const TAPS: usize = 3;

pub struct Encoder {
    convolutions: [Linear; 2],
    positions: Tensor,
    layers: Vec<Layer>,
    norm: LayerNorm,
}

struct Layer {
    attention_norm: LayerNorm,
    query: Linear,
    key_values: KeyValueProjection,
    output: Linear,
    feed_norm: LayerNorm,
    widen: Linear,
    narrow: Linear,
}

impl Encoder {
    pub fn load(reader: &mut Reader, config: &Config) -> lariat_core::Result<Self> {
        let width = config.d_model;
        let mut convolution = |name: &str, inputs: usize| {
            let weight = reader.tensor(&format!("{name}.weight"), &[width, inputs, TAPS])?;
            let weight = weight.t().and_then(|weight| weight.reshape((width, ())));
            let bias = reader.bias(name, width)?;
            weight
                .and_then(|weight| Linear::new(&weight, bias, reader.kernels))
                .map_err(Error::model)
        };
        Ok(Self {
            convolutions: [
                convolution("encoder.conv1", config.num_mel_bins)?,
                convolution("encoder.conv2", width)?,
            ],
            positions: reader
                .tensor("encoder.embed_positions.weight", &[config.max_source_positions, width])?,
            layers: (0..config.encoder_layers)
                .map(|index| Layer::load(reader, &format!("encoder.layers.{index}"), config))
                .collect::<lariat_core::Result<_>>()?,
            norm: reader.norm("encoder.layer_norm", width)?,
        })
    }

    pub fn encode(&self, spectrogram: &Tensor, watch: Watch) -> Result<Tensor> {
        let [first, second] = &self.convolutions;
        let frames = convolve(&convolve(spectrogram, first, 1, watch)?, second, 2, watch)?;
        let (positions, mut layers) =
            (self.positions.narrow(0, 0, frames.dim(0)?)?, self.layers.iter());
        layers
            .try_fold((frames + positions)?, |x, layer| layer.forward(&x, watch))?
            .apply(&self.norm)
    }
}

/// With a frame a row, the inputs of one output lie side by side, so this is a plain product.
fn convolve(input: &Tensor, linear: &Linear, stride: usize, watch: Watch) -> Result<Tensor> {
    let (frames, width) = input.dims2()?;
    let padded = input.pad_with_zeros(0, TAPS / 2, TAPS / 2)?.flatten_all()?;
    let spans = padded.unfold(0, TAPS * width, stride * width)?;
    by_blocks(frames / stride, 0, watch, |start, rows| {
        linear.activated(&spans.narrow(0, start, rows)?.contiguous()?)
    })
}

impl Layer {
    fn load(reader: &mut Reader, name: &str, config: &Config) -> lariat_core::Result<Self> {
        let (width, hidden) = (config.d_model, config.encoder_ffn_dim);
        let attention = format!("{name}.self_attn");
        Ok(Self {
            attention_norm: reader.norm(&format!("{attention}_layer_norm"), width)?,
            query: reader.linear(&format!("{attention}.q_proj"), width, width)?,
            key_values: KeyValueProjection::load(
                reader,
                &attention,
                width,
                config.encoder_attention_heads,
            )?,
            output: reader.linear(&format!("{attention}.out_proj"), width, width)?,
            feed_norm: reader.norm(&format!("{name}.final_layer_norm"), width)?,
            widen: reader.linear(&format!("{name}.fc1"), width, hidden)?,
            narrow: reader.linear(&format!("{name}.fc2"), hidden, width)?,
        })
    }

    fn forward(&self, input: &Tensor, watch: Watch) -> Result<Tensor> {
        let normed = self.attention_norm.forward(input)?;
        let mut memory = self.key_values.memorize(&normed, watch)?;
        if self.query.kernels.is_none() {
            memory.keys = by_input(&memory.keys)?;
        }
        by_blocks(input.dim(0)?, 0, watch, |start, rows| {
            let queries = self.query.forward(&normed.narrow(0, start, rows)?)?;
            let attended =
                memory.attend_block(&queries, self.query.kernels, watch)?.apply(&self.output)?;
            let x = (input.narrow(0, start, rows)? + attended)?;
            watch()?;
            let hidden = self.widen.activated(&x.apply(&self.feed_norm)?)?;
            watch()?;
            x + self.narrow.forward(&hidden)?
        })
    }
}
