//! From the encoded audio and the tokens so far to the logits of the next.

use candle_core::{Context, Module, Result, Tensor, bail};
use candle_nn::LayerNorm;
use candle_nn::kv_cache::KvCache;

use super::Watch;
use super::attention::{KeyValueProjection, KeysAndValues, split_heads};
use super::kernels::Rowwise;
use super::packed::Packed;
use crate::checkpoint::Config;
use crate::vocabulary::Token;
use crate::weights::Reader;

pub struct Decoder {
    /// The embedding, which is also the output matrix.
    tokens: Packed,
    positions: Tensor,
    layers: Vec<Layer>,
    norm: LayerNorm,
    heads: usize,
    alignment_heads: Vec<(usize, usize)>,
}

struct Layer {
    own: Attention,
    key: Packed,
    value: Packed,
    cross: Attention,
    key_values: KeyValueProjection,
    feed_norm: LayerNorm,
    widen: Packed,
    narrow: Packed,
}

struct Attention {
    norm: LayerNorm,
    query: Packed,
    output: Packed,
}

/// A window of audio, as each layer attends to it.
pub struct EncodedAudio(Vec<KeysAndValues>);

/// Tokens that were read against one window, as each layer's keys and values.
pub struct Sequence<'a> {
    decoder: &'a Decoder,
    heard: &'a EncodedAudio,
    caches: Vec<KvCache>,
    length: usize,
}

impl Decoder {
    pub fn load(reader: &mut Reader, config: &Config) -> lariat_core::Result<Self> {
        let width = config.d_model;
        Ok(Self {
            tokens: Packed::matrix(reader, "decoder.embed_tokens", width, config.vocab_size)?,
            positions: reader
                .tensor("decoder.embed_positions.weight", &[config.max_target_positions, width])?,
            layers: (0..config.decoder_layers)
                .map(|index| Layer::load(reader, &format!("decoder.layers.{index}"), config))
                .collect::<lariat_core::Result<_>>()?,
            norm: reader.norm("decoder.layer_norm", width)?,
            heads: config.decoder_attention_heads,
            alignment_heads: config.alignment_heads(),
        })
    }

    /// The most tokens in a sequence.
    pub fn context(&self) -> usize {
        self.positions.dims()[0]
    }

    pub fn hear(&self, encoded: &Tensor, watch: Watch) -> Result<EncodedAudio> {
        let memories = self.layers.iter().map(|layer| layer.key_values.memorize(encoded, watch));
        memories.collect::<Result<_>>().map(EncodedAudio)
    }

    pub fn begin<'a>(&'a self, heard: &'a EncodedAudio) -> Sequence<'a> {
        let caches = vec![KvCache::new(1, self.context()); self.layers.len()];
        Sequence { decoder: self, heard, caches, length: 0 }
    }
}

impl Sequence<'_> {
    /// Appends at least one token. Returns the logits of the one to follow, and the attention that
    /// the alignment heads gave to each position of the audio.
    pub fn read(&mut self, tokens: &[Token], watch: Watch) -> Result<(Vec<f32>, Vec<f32>)> {
        let Some((&last, earlier)) = tokens.split_last() else {
            bail!("there is no token to read")
        };
        earlier.iter().try_for_each(|&token| self.read_one(token, watch).map(drop))?;
        let (state, weights) = self.read_one(last, watch)?;
        let heads =
            self.decoder.alignment_heads.iter().map(|&(layer, head)| weights[layer].get(head));
        let focus =
            heads.reduce(|sum, head| sum? + head?).context("there is no alignment head")??;
        let logits = state.apply(&self.decoder.norm)?.apply(&self.decoder.tokens)?;
        Ok((logits.squeeze(0)?.to_vec1()?, focus.to_vec1()?))
    }

    /// The last layer's output, and each layer's attention to the audio.
    fn read_one(&mut self, token: Token, watch: Watch) -> Result<(Tensor, Vec<Tensor>)> {
        let (decoder, mut all_weights) = (self.decoder, Vec::new());
        let mut x = (decoder.tokens.row(token)? + decoder.positions.narrow(0, self.length, 1)?)?;
        for ((layer, audio), cache) in
            decoder.layers.iter().zip(&self.heard.0).zip(&mut self.caches)
        {
            watch()?;
            let (output, weights) = layer.forward(&x, cache, audio, decoder.heads)?;
            x = output;
            all_weights.push(weights);
        }
        self.length += 1;
        Ok((x, all_weights))
    }
}

impl Layer {
    fn load(reader: &mut Reader, name: &str, config: &Config) -> lariat_core::Result<Self> {
        let (width, hidden) = (config.d_model, config.decoder_ffn_dim);
        let (own, cross) = (format!("{name}.self_attn"), format!("{name}.encoder_attn"));
        Ok(Self {
            own: Attention::load(reader, &own, width)?,
            key: Packed::linear(reader, &format!("{own}.k_proj"), width, width)?,
            value: Packed::linear(reader, &format!("{own}.v_proj"), width, width)?,
            cross: Attention::load(reader, &cross, width)?,
            key_values: KeyValueProjection::load(
                reader,
                &cross,
                width,
                config.decoder_attention_heads,
            )?,
            feed_norm: reader.norm(&format!("{name}.final_layer_norm"), width)?,
            widen: Packed::linear(reader, &format!("{name}.fc1"), width, hidden)?,
            narrow: Packed::linear(reader, &format!("{name}.fc2"), hidden, width)?,
        })
    }

    fn forward(
        &self,
        x: &Tensor,
        cache: &mut KvCache,
        audio: &KeysAndValues,
        heads: usize,
    ) -> Result<(Tensor, Tensor)> {
        let normed = self.own.norm.forward(x)?;
        let project = |matrix: &Packed| split_heads(&matrix.forward(&normed)?, heads);
        let (keys, values) = cache.append(&project(&self.key)?, &project(&self.value)?)?;
        let x = (x + self.own.attend(&normed, &KeysAndValues { keys, values })?.0)?;
        let (attended, weights) = self.cross.attend(&self.cross.norm.forward(&x)?, audio)?;
        let x = (x + attended)?;
        let hidden = Rowwise::Gelu.apply(x.apply(&self.feed_norm)?.apply(&self.widen)?)?;
        Ok(((x + self.narrow.forward(&hidden)?)?, weights))
    }
}

impl Attention {
    fn load(reader: &mut Reader, name: &str, width: usize) -> lariat_core::Result<Self> {
        Ok(Self {
            norm: reader.norm(&format!("{name}_layer_norm"), width)?,
            query: Packed::linear(reader, &format!("{name}.q_proj"), width, width)?,
            output: Packed::linear(reader, &format!("{name}.out_proj"), width, width)?,
        })
    }

    fn attend(&self, normed: &Tensor, memory: &KeysAndValues) -> Result<(Tensor, Tensor)> {
        let (mixed, weights) = memory.attend_one(&self.query.forward(normed)?)?;
        Ok((self.output.forward(&mixed)?, weights))
    }
}
