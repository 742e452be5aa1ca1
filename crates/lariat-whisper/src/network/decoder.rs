//! From the encoded audio and the tokens so far to the logits of the next.
//!
//! Tokens are read as a tree, several in a step. So the tokens of a prompt share one read of the
//! weights, and so do replies that differ.

use std::ops::Range;

use candle_core::{Result, Tensor};
use rayon::prelude::*;

use super::Watch;
use super::attention::{KeyValueProjection, scale};
use super::kernels::Kernel;
use super::packed::Packed;
use crate::checkpoint::Config;
use crate::vocabulary::Token;
use crate::weights::Reader;

/// More would gain little, and would make a cancel wait.
const TOKENS_PER_STEP: usize = 10;

pub struct Decoder {
    /// The embedding, which is also the output matrix.
    tokens: Packed,
    positions: Vec<f32>,
    layers: Vec<Layer>,
    norm: Norm,
    width: usize,
    alignment_heads: Vec<(usize, usize)>,
}

struct Layer {
    own: Attention,
    key: Packed,
    value: Packed,
    cross: Attention,
    key_values: KeyValueProjection,
    feed_norm: Norm,
    widen: Packed,
    narrow: Packed,
}

struct Attention {
    norm: Norm,
    query: Packed,
    output: Packed,
}

struct Norm {
    weight: Vec<f32>,
    bias: Vec<f32>,
}

/// A window of audio, as each head of each layer attends to it.
pub struct EncodedAudio {
    layers: Vec<Vec<Head>>,
    positions: usize,
}

struct Head {
    keys: Packed,
    values: Packed,
}

/// A token that has been read, by its place in a [`Tree`].
pub type Node = usize;

/// A token to read.
#[derive(Clone)]
pub struct Input {
    pub token: Token,
    /// The token before it. That may be in the same step.
    pub parent: Option<Node>,
    /// Positions of the audio that it does not attend to.
    pub ignores: [Range<usize>; 2],
}

/// What came of reading a token.
pub struct Reading {
    pub node: Node,
    state: Vec<f32>,
    /// The attention that the alignment heads gave to each position of the audio.
    pub focus: Vec<f32>,
}

/// The tokens that were read against one window.
pub struct Tree<'a> {
    decoder: &'a Decoder,
    heard: &'a EncodedAudio,
    parents: Vec<Option<Node>>,
    /// For each layer, the key and the value of each node.
    caches: Vec<[Vec<f32>; 2]>,
}

impl Input {
    pub fn new(token: Token, parent: Option<Node>) -> Self {
        Self { token, parent, ignores: Default::default() }
    }
}

impl Decoder {
    pub fn load(reader: &mut Reader, config: &Config) -> lariat_core::Result<Self> {
        let (width, mut positions) = (config.d_model, Vec::new());
        let tokens = Packed::matrix(reader, "decoder.embed_tokens", width, config.vocab_size)?;
        let shape = [config.max_target_positions, width];
        reader.rows("decoder.embed_positions.weight", &shape, |rows| positions.extend(rows))?;
        Ok(Self {
            tokens,
            positions,
            layers: (0..config.decoder_layers)
                .map(|index| Layer::load(reader, &format!("decoder.layers.{index}"), config))
                .collect::<lariat_core::Result<_>>()?,
            norm: Norm::load(reader, "decoder.layer_norm", width)?,
            width,
            alignment_heads: config.alignment_heads(),
        })
    }

    /// The most tokens in a sequence.
    pub fn context(&self) -> usize {
        self.positions.len() / self.width
    }

    pub fn hear(&self, encoded: &Tensor, watch: Watch) -> Result<EncodedAudio> {
        let layer = |layer: &Layer| {
            let memory = layer.key_values.memorize(encoded, watch)?;
            let (heads, _, width) = memory.keys.dims3()?;
            let head = |head| {
                watch()?;
                let of = |all: &Tensor| all.get(head)?.flatten_all()?.to_vec1::<f32>();
                let keys = Packed::of_rows(&of(&memory.keys)?, width);
                Ok(Head { keys, values: Packed::of_columns(&of(&memory.values)?, width) })
            };
            (0..heads).into_par_iter().map(head).collect()
        };
        let layers = self.layers.iter().map(layer).collect::<Result<_>>()?;
        Ok(EncodedAudio { layers, positions: encoded.dim(0)? })
    }

    pub fn begin<'a>(&'a self, heard: &'a EncodedAudio) -> Tree<'a> {
        let caches = vec![Default::default(); self.layers.len()];
        Tree { decoder: self, heard, parents: Vec::new(), caches }
    }

    /// The logits of the token to follow each reading.
    pub fn logits(&self, readings: &[Reading]) -> Vec<Vec<f32>> {
        let states: Vec<_> = readings.iter().flat_map(|reading| &reading.state).copied().collect();
        let all = self.tokens.apply(&states);
        all.chunks(all.len() / readings.len()).map(<[f32]>::to_vec).collect()
    }

    /// One of the [`logits`](Self::logits), at far less cost.
    pub fn logit(&self, reading: &Reading, token: Token) -> f32 {
        self.tokens.row(token).zip(&reading.state).map(|(weight, value)| weight * value).sum()
    }
}

impl Tree<'_> {
    /// Reads tokens that follow one another, after `parent`.
    pub fn read_run(
        &mut self,
        parent: Option<Node>,
        tokens: &[Token],
        watch: Watch,
    ) -> Result<Vec<Reading>> {
        let parents = [parent].into_iter().chain((self.parents.len()..).map(Some));
        let inputs = tokens.iter().zip(parents).map(|(&token, parent)| Input::new(token, parent));
        self.read(&inputs.collect::<Vec<_>>(), watch)
    }

    pub fn read(&mut self, inputs: &[Input], watch: Watch) -> Result<Vec<Reading>> {
        let mut readings = Vec::new();
        for inputs in inputs.chunks(TOKENS_PER_STEP) {
            readings.extend(self.step(inputs, watch)?);
        }
        Ok(readings)
    }

    fn step(&mut self, inputs: &[Input], watch: Watch) -> Result<Vec<Reading>> {
        let (decoder, width, first) = (self.decoder, self.decoder.width, self.parents.len());
        self.parents.extend(inputs.iter().map(|input| input.parent));
        let path = |node| std::iter::successors(Some(node), |&node| self.parents[node]).collect();
        let paths: Vec<Vec<Node>> = (first..self.parents.len()).map(path).collect();
        let embed = |(input, path): (&Input, &Vec<Node>)| {
            let position = &decoder.positions[(path.len() - 1) * width..];
            decoder.tokens.row(input.token).zip(position).map(|(token, position)| token + position)
        };
        let mut x: Vec<f32> = inputs.iter().zip(&paths).flat_map(embed).collect();

        let positions = self.heard.positions;
        let mut focuses = vec![vec![0.0; positions]; inputs.len()];
        for (index, (layer, cache)) in decoder.layers.iter().zip(&mut self.caches).enumerate() {
            watch()?;
            let heads = &self.heard.layers[index];
            layer.attend_to_tokens(&mut x, cache, &paths, heads.len());
            let weights = layer.attend_to_audio(&mut x, heads, inputs);
            for (_, head) in decoder.alignment_heads.iter().filter(|(layer, _)| *layer == index) {
                let rows = focuses.iter_mut().zip(weights[*head].chunks(positions));
                rows.for_each(|(focus, row)| add(focus, row));
            }
            let mut hidden = layer.widen.apply(&layer.feed_norm.apply(&x));
            Kernel::Gelu(&mut hidden).run();
            add(&mut x, &layer.narrow.apply(&hidden));
        }
        let states = decoder.norm.apply(&x);
        let reading = |((node, state), focus): ((Node, &[f32]), _)| Reading {
            node,
            state: state.to_vec(),
            focus,
        };
        Ok((first..).zip(states.chunks(width)).zip(focuses).map(reading).collect())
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
            feed_norm: Norm::load(reader, &format!("{name}.final_layer_norm"), width)?,
            widen: Packed::linear(reader, &format!("{name}.fc1"), width, hidden)?,
            narrow: Packed::linear(reader, &format!("{name}.fc2"), hidden, width)?,
        })
    }

    /// Each token attends to the nodes of its path, which has itself too.
    fn attend_to_tokens(
        &self,
        x: &mut [f32],
        [keys, values]: &mut [Vec<f32>; 2],
        paths: &[Vec<Node>],
        heads: usize,
    ) {
        let (normed, width) = (self.own.norm.apply(x), x.len() / paths.len());
        keys.extend(self.key.apply(&normed));
        values.extend(self.value.apply(&normed));
        let (queries, mut mixed) = (self.own.query.apply(&normed), vec![0.0; x.len()]);
        let tasks = mixed.par_chunks_mut(width).zip(queries.par_chunks(width)).zip(paths);
        tasks.for_each(|((output, query), rows)| {
            Kernel::Attend { query, keys, values, rows, heads, output }.run();
        });
        add(x, &self.own.output.apply(&mixed));
    }

    /// Returns each head's weights, for one token after another.
    fn attend_to_audio(&self, x: &mut [f32], heads: &[Head], inputs: &[Input]) -> Vec<Vec<f32>> {
        let queries = self.cross.query.apply(&self.cross.norm.apply(x));
        let width = x.len() / inputs.len() / heads.len();
        let attend = |(index, head): (usize, &Head)| {
            let own = queries.chunks(width).skip(index).step_by(heads.len());
            let mut weights = head.keys.apply(&own.flatten().copied().collect::<Vec<_>>());
            let positions = weights.len() / inputs.len();
            for (values, input) in weights.chunks_mut(positions).zip(inputs) {
                input
                    .ignores
                    .iter()
                    .for_each(|range| values[range.clone()].fill(f32::NEG_INFINITY));
                Kernel::Softmax { values, scale: scale(width) }.run();
            }
            (head.values.apply(&weights), weights)
        };
        let (mixes, weights): (Vec<_>, _) = heads.par_iter().enumerate().map(attend).unzip();
        let of_token = |token| mixes.iter().flat_map(move |mix| &mix[token * width..][..width]);
        let mixed: Vec<f32> = (0..inputs.len()).flat_map(of_token).copied().collect();
        add(x, &self.cross.output.apply(&mixed));
        weights
    }
}

impl Attention {
    fn load(reader: &mut Reader, name: &str, width: usize) -> lariat_core::Result<Self> {
        Ok(Self {
            norm: Norm::load(reader, &format!("{name}_layer_norm"), width)?,
            query: Packed::linear(reader, &format!("{name}.q_proj"), width, width)?,
            output: Packed::linear(reader, &format!("{name}.out_proj"), width, width)?,
        })
    }
}

impl Norm {
    fn load(reader: &mut Reader, name: &str, width: usize) -> lariat_core::Result<Self> {
        let weight = reader.vector(&format!("{name}.weight"), width)?;
        Ok(Self { weight, bias: reader.vector(&format!("{name}.bias"), width)? })
    }

    fn apply(&self, vectors: &[f32]) -> Vec<f32> {
        let (mut normed, width) = (Vec::with_capacity(vectors.len()), self.weight.len());
        for vector in vectors.chunks(width) {
            let mean = vector.iter().sum::<f32>() / width as f32;
            let squares: f32 = vector.iter().map(|value| (value - mean).powi(2)).sum();
            let factor = (squares / width as f32 + 1e-5).sqrt().recip();
            let parts = vector.iter().zip(&self.weight).zip(&self.bias);
            normed.extend(
                parts.map(|((value, weight), bias)| (value - mean) * factor * weight + bias),
            );
        }
        normed
    }
}

fn add(sums: &mut [f32], more: &[f32]) {
    sums.iter_mut().zip(more).for_each(|(sum, value)| *sum += value);
}
