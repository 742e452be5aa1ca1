//! Finds a checkpoint's files and reads its settings.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use lariat_core::{Error, FileSummary, Result};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::damage::damaged;
use crate::mel;
use crate::weights::Weights;

/// The largest file, `tokenizer.json`, is about 4 MB.
const MAX_JSON_BYTES: u64 = 64 << 20;
/// Several times the sizes of large-v3, so that a damaged setting cannot exhaust memory.
const MAX_WIDTH: usize = 1 << 15;
const MAX_VOCABULARY: usize = 1 << 18;
const WEIGHT_INDEX: &str = "model.safetensors.index.json";

/// The sizes of the network, from `config.json`.
#[derive(Deserialize)]
pub struct Config {
    pub d_model: usize,
    pub encoder_layers: usize,
    pub encoder_attention_heads: usize,
    pub encoder_ffn_dim: usize,
    pub decoder_layers: usize,
    pub decoder_attention_heads: usize,
    pub decoder_ffn_dim: usize,
    pub num_mel_bins: usize,
    pub max_source_positions: usize,
    pub max_target_positions: usize,
    pub vocab_size: usize,
    activation_function: Option<String>,
    tie_word_embeddings: Option<bool>,
    #[serde(flatten)]
    generation: Generation,
}

/// From `generation_config.json`. Older checkpoints have them in `config.json`.
#[derive(Deserialize)]
struct Generation {
    suppress_tokens: Option<Vec<usize>>,
    alignment_heads: Option<Vec<(usize, usize)>>,
}

impl Config {
    pub fn read(folder: &Path) -> Result<Self> {
        let file = folder.join("config.json");
        let mut config: Self = read_json(&file)?;
        if let Some(newer) =
            Some(folder.join("generation_config.json")).filter(|file| file.exists())
        {
            config.generation = read_json(&newer)?;
        }
        config.flaw().map_or(Ok(config), |flaw| Err(damaged(&file, flaw)))
    }

    pub fn suppressed_tokens(&self) -> &[usize] {
        self.generation.suppress_tokens.as_deref().unwrap_or_default()
    }

    /// The layers and heads whose attention follows the speech. If none are named, or those of a
    /// larger model that this was distilled from, they are all those of the upper half.
    pub fn alignment_heads(&self) -> Vec<(usize, usize)> {
        let (layers, heads) = (self.decoder_layers, self.decoder_attention_heads);
        let exist = |named: &Vec<(usize, usize)>| {
            !named.is_empty() && named.iter().all(|&(layer, head)| layer < layers && head < heads)
        };
        let upper =
            (layers / 2..layers).flat_map(|layer| (0..heads).map(move |head| (layer, head)));
        self.generation.alignment_heads.clone().filter(exist).unwrap_or_else(|| upper.collect())
    }

    fn flaw(&self) -> Option<String> {
        let heads = [self.encoder_attention_heads, self.decoder_attention_heads];
        let ranges = [
            ("d_model", self.d_model, 1..=MAX_WIDTH),
            ("encoder_ffn_dim", self.encoder_ffn_dim, 1..=MAX_WIDTH),
            ("decoder_ffn_dim", self.decoder_ffn_dim, 1..=MAX_WIDTH),
            ("decoder_layers", self.decoder_layers, 1..=MAX_WIDTH),
            ("num_mel_bins", self.num_mel_bins, 1..=mel::BINS),
            ("max_target_positions", self.max_target_positions, 16..=MAX_WIDTH),
            ("vocab_size", self.vocab_size, 1..=MAX_VOCABULARY),
        ];
        if let Some((key, value, range)) = ranges.iter().find(|(_, n, range)| !range.contains(n)) {
            return Some(format!("{key} is {value}, outside {range:?}"));
        }
        let demands = [
            (
                heads.iter().all(|&n| self.d_model.is_multiple_of(n)),
                "its heads must divide d_model",
            ),
            (self.max_source_positions == mel::FRAMES / 2, "max_source_positions must be 1500"),
            (self.tie_word_embeddings != Some(false), "tie_word_embeddings must be true"),
            (
                self.activation_function.as_deref().is_none_or(|name| name == "gelu"),
                "activation_function must be gelu",
            ),
        ];
        demands.iter().find(|(is_met, _)| !is_met).map(|(_, demand)| (*demand).to_owned())
    }
}

/// The safetensors files of the checkpoint in `folder`.
pub fn weight_files(folder: &Path) -> Result<Vec<PathBuf>> {
    #[derive(Deserialize)]
    struct Index {
        weight_map: BTreeMap<String, PathBuf>,
    }
    let listing = folder.join(WEIGHT_INDEX);
    if !listing.exists() {
        return Ok(vec![folder.join("model.safetensors")]);
    }
    let shards: BTreeSet<_> = read_json::<Index>(&listing)?.weight_map.into_values().collect();
    match shards.iter().find(|shard| shard.file_name() != Some(shard.as_os_str())) {
        Some(shard) => Err(damaged(&listing, format!("{shard:?} is not a file beside it"))),
        None => Ok(shards.iter().map(|shard| folder.join(shard)).collect()),
    }
}

/// Has `config.json`, and under GGUF's keys the name, the architecture and the sizes.
pub fn summarize(files: &[PathBuf]) -> Result<FileSummary> {
    let folder = folder_of(files)?;
    let (config, weights) = (Config::read(folder)?, Weights::open(files)?);
    let mut metadata: BTreeMap<String, Value> = read_json(&folder.join("config.json"))?;
    for value in metadata.values_mut() {
        if let Some(items) = value.as_array().map(Vec::len) {
            *value = serde_json::json!({ "items": items });
        }
    }
    let common = [
        ("general.name", name(folder).into()),
        ("general.architecture", "whisper".into()),
        ("whisper.context_length", config.max_target_positions.into()),
        ("tokenizer.ggml.tokens", serde_json::json!({ "items": config.vocab_size })),
    ];
    metadata.extend(common.map(|(key, value)| (key.to_owned(), value)));
    Ok(FileSummary { bytes: weights.bytes, weights_by_type: weights.count_by_type(), metadata })
}

pub fn folder_of(files: &[PathBuf]) -> Result<&Path> {
    let folder = files.first().and_then(|file| file.parent());
    folder.ok_or_else(|| Error::model("the source holds no model file"))
}

/// The folder's name, or the repository's for a snapshot in the Hugging Face cache.
pub fn name(folder: &Path) -> String {
    let names: Vec<_> = folder.iter().map(|name| name.to_string_lossy()).collect();
    match names.as_slice() {
        [.., repo, kind, _] if kind == "snapshots" => repo.rsplit("--").next(),
        _ => names.last().map(AsRef::as_ref),
    }
    .unwrap_or_default()
    .to_owned()
}

pub fn read_json<T: DeserializeOwned>(file: &Path) -> Result<T> {
    let length = fs::metadata(file).map_err(|error| damaged(file, error))?.len();
    if length > MAX_JSON_BYTES {
        return Err(damaged(file, format!("{length} bytes is over the limit of {MAX_JSON_BYTES}")));
    }
    let text = fs::read_to_string(file).map_err(|error| damaged(file, error))?;
    serde_json::from_str(text.trim_start_matches('\u{FEFF}')).map_err(|error| damaged(file, error))
}
