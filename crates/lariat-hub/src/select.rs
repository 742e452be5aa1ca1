//! Chooses a model's files by name, the same way for a repository and for a local folder.

use std::collections::BTreeSet;
use std::path::Path;

use lariat_core::{Error, Result};

use crate::source::Part;
use crate::variant::Variant;
use crate::{Checkpoint, Resolved, shards, voices};

/// The most files that a repository or folder may list.
pub(crate) const MAX_FILES: usize = 50_000;

/// Best first for a small device: near 4 bits, then larger, then the very lossy and the unquantized.
const WEIGHT_PREFERENCE: &[&str] = &[
    "Q4_K_M", "Q4_K_S", "Q4_K_XL", "Q4_K", "Q4_0", "IQ4_XS", "IQ4_NL", "MXFP4", "Q4_1", "Q4",
    "Q5_K_M", "Q5_K_S", "Q5_0", "Q6_K", "Q8_0", "Q8", "Q3_K_L", "Q3_K_M", "F16", "BF16", "F32",
];

/// Projectors are small, and lose more to quantization than the weights do.
const PROJECTOR_PREFERENCE: &[&str] = &["F16", "Q8_0", "BF16", "F32"];

const WEIGHT_INDEX: &str = "model.safetensors.index.json";
/// Stands for `config.json` in a Laya checkpoint.
const LAYA_SETTINGS: &str = "rl_agent_config.json";

/// What import reads besides the weights.
const CHECKPOINT_METADATA: &[&str] = &[
    "config.json",
    "1_Pooling/config.json",
    "added_tokens.json",
    "chat_template.jinja",
    "chat_template.json",
    "config_sentence_transformers.json",
    "encoder/config.json",
    "generation_config.json",
    "merges.txt",
    "modules.json",
    "preprocessor_config.json",
    "processor_config.json",
    LAYA_SETTINGS,
    "sentence_bert_config.json",
    "sentencepiece.bpe.model",
    "special_tokens_map.json",
    "spiece.model",
    "tokenizer.json",
    "tokenizer.model",
    "tokenizer/tokenizer.json",
    "tokenizer/tokenizer_config.json",
    "tokenizer_config.json",
    "vocab.json",
    "vocab.txt",
    WEIGHT_INDEX,
];

/// File names, relative to a repository or folder.
pub(crate) type Names<'a> = BTreeSet<&'a str>;

pub(crate) enum Selection {
    /// A backend finds the `companions` by itself, from the path of the weights.
    Files {
        weights: Vec<String>,
        projector: Option<String>,
        companions: Vec<String>,
    },
    Checkpoint {
        metadata: Vec<String>,
        weights: Vec<String>,
    },
}

impl Selection {
    pub fn names(&self) -> Vec<&str> {
        let lists: [&[String]; 3] = match self {
            Self::Files { weights, projector, companions } => {
                [weights, projector.as_slice(), companions]
            }
            Self::Checkpoint { metadata, weights } => [metadata, weights, &[]],
        };
        lists.into_iter().flatten().map(String::as_str).collect()
    }

    /// The selection as paths in `dir`. `origin` and `fingerprint` identify a checkpoint.
    pub fn locate(&self, dir: &Path, part: &Part, origin: String, fingerprint: String) -> Resolved {
        match self {
            Self::Files { weights, projector, .. } => Resolved::Files {
                weights: weights.iter().map(|name| dir.join(name)).collect(),
                projector: projector.as_ref().map(|name| dir.join(name)),
            },
            Self::Checkpoint { .. } => Resolved::Checkpoint(Checkpoint {
                dir: dir.to_owned(),
                quantization: part.quantization(),
                origin,
                fingerprint,
            }),
        }
    }
}

/// Picks `part` from `names`. `place` is what errors call the repository or folder.
pub(crate) fn select(names: &Names, part: &Part, place: &str) -> Result<Selection> {
    let (special, models): (BTreeSet<_>, _) =
        models(names).into_iter().partition(|name| Variant::of(name) == Variant::Special);
    let voices = voices::all(names, place);
    let listed = |others: BTreeSet<String>| {
        others.into_iter().chain(voices.iter().map(|name| name.to_string())).collect()
    };
    let has_only_voices = models.is_empty()
        && !voices.is_empty()
        && !names.iter().any(|name| name.ends_with(".safetensors"));
    let (chosen, projector) = match part {
        Part::File(file) if names.contains(file.as_str()) => (file.as_str(), None),
        Part::File(file) => {
            return Err(absent(place, &format!("file {file}"), listed(&models | &special)));
        }
        _ if has_only_voices => match voices::preferred(&voices).filter(|_| *part == Part::Default)
        {
            Some(voice) => (voice, None),
            None => {
                return Err(absent(
                    place,
                    "default for its ONNX voices, so name a file",
                    listed(models),
                ));
            }
        },
        _ if models.is_empty() => return checkpoint(names, special, place),
        _ => {
            let Some(best) = best_model(&models, part) else {
                let known = models.iter().map(|name| quantization(name).unwrap_or(name.clone()));
                let wanted = format!("quantization {}", part.quantization().unwrap_or_default());
                return Err(absent(place, &wanted, known.collect()));
            };
            (best.as_str(), projector_for(best, names))
        }
    };
    let weights = shards::all(chosen);
    match weights.iter().find(|shard| !names.contains(shard.as_str())) {
        Some(shard) => Err(Error::model(format!("{place} lacks the shard {shard}"))),
        None => Ok(Selection::Files {
            weights,
            projector,
            companions: voices::companions(chosen, names),
        }),
    }
}

/// The models among `names` that run without an import, each by its first shard.
pub(crate) fn models(names: &Names) -> BTreeSet<String> {
    // An importance matrix is a GGUF file too, but has no quantization in its name.
    let is_matrix = |name: &str| name.contains("imatrix") && quantization(name).is_none();
    let is_weights = |name: &str| is_gguf(name) && !is_projector(name) && !is_matrix(name);
    let models = names.iter().filter(|name| is_weights(name) || name.ends_with(".litertlm"));
    models.map(|name| shards::first(name)).collect()
}

/// The preferred one of the `models` that fit. Of two that tie, the longer name is a variation.
pub(crate) fn best_model<'a>(models: &'a BTreeSet<String>, part: &Part) -> Option<&'a String> {
    let tag = part.quantization();
    models
        .iter()
        .filter(|name| Variant::of(name) != Variant::Special)
        .filter(|name| tag.as_ref().is_none_or(|tag| has_tag(name, tag)))
        .min_by_key(|name| {
            (!is_gguf(name), Variant::of(name), rank(name, WEIGHT_PREFERENCE), name.len())
        })
}

pub(crate) fn is_projector(name: &str) -> bool {
    is_gguf(name) && name.rsplit('/').next().unwrap_or(name).to_lowercase().contains("mmproj")
}

/// The quantization in a file's name, in upper case.
pub(crate) fn quantization(name: &str) -> Option<String> {
    let stem = shards::stem(name).to_ascii_uppercase();
    let tag = stem.rsplit(['-', '.', '/']).find_map(|word| {
        // `_` joins the parts of a tag, but some names also use it between words.
        let after_underscores = word.match_indices('_').map(|(at, _)| &word[at + 1..]);
        std::iter::once(word).chain(after_underscores).find(|tail| is_quantization(tail))
    });
    tag.map(str::to_owned)
}

fn is_quantization(word: &str) -> bool {
    let family = word.split('_').next().unwrap_or(word);
    let bits = ["Q", "IQ", "TQ"].iter().find_map(|prefix| family.strip_prefix(prefix));
    bits.is_some_and(|bits| matches!(bits.as_bytes(), [b'1'..=b'8']))
        || ["F16", "FP16", "BF16", "F32", "FP32", "MXFP4"].contains(&family)
}

/// The second test admits a publisher's longer tag, such as `UD-Q4_K_XL`.
fn has_tag(name: &str, tag: &str) -> bool {
    let tag = tag.to_ascii_uppercase();
    quantization(name).is_some_and(|found| found == tag)
        || shards::stem(name).to_ascii_uppercase().ends_with(&format!("-{tag}"))
}

fn is_gguf(name: &str) -> bool {
    name.ends_with(".gguf")
}

fn rank(name: &str, preference: &[&str]) -> usize {
    match quantization(name) {
        Some(tag) => preference.iter().position(|known| *known == tag).unwrap_or(preference.len()),
        None => usize::MAX,
    }
}

fn projector_for(weights: &str, names: &Names) -> Option<String> {
    let elsewhere = |name: &str| Path::new(name).parent() != Path::new(weights).parent();
    // Where a folder holds several models, each projector repeats its own model's name.
    let words: Vec<_> = shards::stem(weights).split(['-', '.', '/']).collect();
    let foreign_words = |name: &str| {
        let is_foreign =
            |word: &&str| !words.contains(word) && !is_quantization(&word.to_uppercase());
        shards::stem(name).split(['-', '.', '/']).filter(is_foreign).count()
    };
    names
        .iter()
        .filter(|name| is_gguf(weights) && is_projector(name))
        .min_by_key(|name| (elsewhere(name), foreign_words(name), rank(name, PROJECTOR_PREFERENCE)))
        .map(|name| name.to_string())
}

/// `special` is the drafts and builds for one chip that were passed over.
fn checkpoint(names: &Names, special: BTreeSet<String>, place: &str) -> Result<Selection> {
    const UNSPLIT: &str = "model.safetensors";
    let is_weights = |name: &&str| {
        name.starts_with("model") && name.ends_with(".safetensors") && !name.contains('/')
    };
    let mut weights: Vec<&str> = names.iter().copied().filter(is_weights).collect();
    // Some repositories hold the same weights twice, whole and split.
    if !names.contains(WEIGHT_INDEX) && names.contains(UNSPLIT) {
        weights = vec![UNSPLIT];
    } else if weights.iter().any(|name| name.contains("-of-")) {
        weights.retain(|name| *name != UNSPLIT);
    }
    if weights.is_empty() {
        let wanted = if special.is_empty() {
            "model: there is no .gguf, .litertlm or model*.safetensors file"
        } else {
            "model but drafts or builds for one chip, which are fetched only by name"
        };
        return Err(absent(place, wanted, special));
    }
    if !names.contains("config.json") && !names.contains(LAYA_SETTINGS) {
        return Err(Error::model(format!("{place} has safetensors but no config.json")));
    }
    let metadata = CHECKPOINT_METADATA.iter().filter(|name| names.contains(*name));
    Ok(Selection::Checkpoint {
        metadata: metadata.map(|name| name.to_string()).collect(),
        weights: weights.into_iter().map(String::from).collect(),
    })
}

fn absent(place: &str, wanted: &str, known: BTreeSet<String>) -> Error {
    const SHOWN: usize = 40;
    let mut message = format!("{place} has no {wanted}");
    if !known.is_empty() {
        let shown: Vec<_> = known.iter().take(SHOWN).map(String::as_str).collect();
        let more = if known.len() > SHOWN { " and more" } else { "" };
        message += &format!("; it has {}{more}", shown.join(", "));
    }
    Error::model(message)
}
