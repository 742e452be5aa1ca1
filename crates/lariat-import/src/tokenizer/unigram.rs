//! The Unigram tokenizer of multilingual encoders, which put a text between `<s>` and `</s>`.

use lariat_core::{Error, Result};
use lariat_llama::unigram::{AddedToken, Charsmap, Normalizer, Prefix, Rules};
use serde::Deserialize;
use serde_json::{Value, json};

use super::file::{self, TokenizerFile, steps};
use super::frame::Frame;
use super::inexact;
use super::scheme::is;
use super::special::named;
use super::vocabulary::{Kind, Vocabulary};
use crate::damage::damaged;
use crate::folder::Folder;
use crate::gguf::Metadata;
use crate::settings::Settings;

/// The longest string that Lariat reads from a GGUF header. XLM-R's rules take a third of it.
const MAX_RULES_BYTES: usize = 1 << 20;
/// Keeps llama.cpp's tokenizer from choosing a row of the embedding table that has no piece.
const UNUSED_SCORE: f32 = -10_000.0;

/// Writes llama.cpp's keys, so that other programs can run the file, and Lariat's exact [`Rules`].
pub fn describe(
    folder: Folder,
    config: &Settings,
    settings: &Settings,
    mut file: TokenizerFile,
    vocab_size: usize,
    metadata: &mut Metadata,
) -> Result<()> {
    folder.settings_or_empty("sentence_bert_config.json")?.only("do_lower_case", false)?;
    if is_xlm_roberta_class(config, settings)? {
        apply_xlm_roberta_class(&mut file, settings)?;
    }
    let rules = rules(folder, &file)?;
    let mut vocabulary = Vocabulary::new(folder, &file, vocab_size)?;
    vocabulary.set_kind(rules.unknown, Kind::Control);

    metadata.set("tokenizer.ggml.model", "t5");
    metadata.set("tokenizer.ggml.pre", "default");
    Frame::read(&file.post_processor)?.describe(&vocabulary, metadata)?;
    metadata.set("tokenizer.ggml.unknown_token_id", rules.unknown);
    for (setting, usual, key) in
        [("pad_token", "<pad>", "padding"), ("mask_token", "<mask>", "mask")]
    {
        if let Some(id) = named(settings, setting, &vocabulary)?.or(vocabulary.id(usual)) {
            metadata.set(&format!("tokenizer.ggml.{key}_token_id"), id);
        }
    }
    folder.cancel.check()?;
    vocabulary.describe(metadata);
    let score = |id| file.model.vocab.scores.get(id).copied().unwrap_or(UNUSED_SCORE);
    metadata.set_array("tokenizer.ggml.scores", (0..vocab_size).map(score));
    describe_rules(&rules, metadata)
}

fn describe_rules(rules: &Rules, metadata: &mut Metadata) -> Result<()> {
    let merges_spaces = rules.split_at_whitespace
        || rules.normalizers.iter().any(|step| matches!(step, Normalizer::SpaceRuns(_)));
    metadata.set("tokenizer.ggml.add_space_prefix", rules.prefix != Prefix::Never);
    metadata.set("tokenizer.ggml.remove_extra_whitespaces", merges_spaces);
    let charsmap = rules.normalizers.iter().find_map(|step| match step {
        Normalizer::Charsmap(charsmap) => Some(charsmap.to_bytes()),
        _ => None,
    });
    if let Some(bytes) = charsmap {
        metadata.set_array("tokenizer.ggml.precompiled_charsmap", bytes.into_iter());
    }
    let encoded = serde_json::to_string(rules).map_err(Error::model)?;
    if encoded.len() > MAX_RULES_BYTES {
        return Err(Error::unsupported(
            format!("importing a charsmap and added tokens of {} bytes", encoded.len()),
            format!("the limit is {MAX_RULES_BYTES}"),
        ));
    }
    metadata.set(Rules::KEY, encoded.as_str());
    Ok(())
}

fn is_xlm_roberta_class(config: &Settings, settings: &Settings) -> Result<bool> {
    const KEY: &str = "tokenizer_class";
    Ok(match settings.get::<String>(KEY)?.or(config.get(KEY)?) {
        Some(class) => class.starts_with("XLMRobertaTokenizer"),
        None => config.raw("model_type").is_some_and(|kind| kind == "xlm-roberta"),
    })
}

/// Transformers' `XLMRobertaTokenizer` takes only the vocabulary and the charsmap from the file. Its
/// own rules drop a space at the end of a text, as SentencePiece did when the model was trained.
fn apply_xlm_roberta_class(file: &mut TokenizerFile, settings: &Settings) -> Result<()> {
    let charsmap = steps(&file.normalizer).into_iter().find(|step| step["type"] == "Precompiled");
    file.normalizer = charsmap.cloned().unwrap_or_default();
    let prefixes = settings.get("add_prefix_space")?.unwrap_or(true);
    file.pre_tokenizer = json!({"pretokenizers": [
        {"type": "WhitespaceSplit"},
        {"type": "Metaspace", "replacement": "▁", "add_prefix_space": prefixes},
    ]});
    Ok(())
}

fn rules(folder: Folder, file: &TokenizerFile) -> Result<Rules> {
    let fault = |cause: &str| damaged(&folder.path(file::NAME), cause);
    if file.model.byte_fallback {
        return Err(inexact("`byte_fallback` in a Unigram model"));
    }
    let pieces = file.model.vocab.scores.len() as u32;
    let unknown = file.model.unk_id.filter(|&id| id < pieces);
    let unknown = unknown.ok_or_else(|| fault("`unk_id` names no token"))?;
    let added = |token: &file::AddedToken| {
        let file::AddedToken { id, lstrip, rstrip, normalized, .. } = *token;
        if token.single_word {
            return Err(inexact(format!("`single_word` on the token {:?}", token.content)));
        }
        Ok(AddedToken { id, lstrip, rstrip, normalized })
    };
    let added = file.added_tokens.iter().map(added).collect::<Result<_>>()?;

    let mut normalizers = Vec::new();
    for step in steps(&file.normalizer) {
        match step["type"].as_str() {
            Some("Precompiled") => {
                let charsmap = Charsmap::deserialize(&step["precompiled_charsmap"]);
                normalizers
                    .push(Normalizer::Charsmap(charsmap.map_err(|e| fault(&e.to_string()))?));
            }
            Some("Strip") => {
                normalizers.extend((step["strip_left"] == true).then_some(Normalizer::TrimStart));
                normalizers.extend((step["strip_right"] == true).then_some(Normalizer::TrimEnd));
            }
            _ => normalizers.push(space_runs(step)?),
        }
    }

    let refusal = || inexact(format!("the pre-tokenizer {}", file.pre_tokenizer));
    let (split_at_whitespace, metaspace) = match steps(&file.pre_tokenizer)[..] {
        [metaspace] => (false, metaspace),
        [first, metaspace] if first["type"] == "WhitespaceSplit" => (true, metaspace),
        _ => return Err(refusal()),
    };
    let prefix = prefix(metaspace).ok_or_else(refusal)?;
    // The original would then ask where in the raw text each word began.
    let drops_start =
        split_at_whitespace || normalizers.iter().any(|step| matches!(step, Normalizer::TrimStart));
    if prefix == Prefix::First && drops_start {
        return Err(refusal());
    }
    let split_at_marks = metaspace["split"] != false;
    Ok(Rules { normalizers, split_at_whitespace, prefix, split_at_marks, added, pieces, unknown })
}

fn space_runs(step: &Value) -> Result<Normalizer> {
    let is_known = is(step, &[json!({"type": "Replace", "pattern": {"Regex": " {2,}"}})]);
    match step["content"].as_str() {
        Some(content @ (" " | "▁")) if is_known => Ok(Normalizer::SpaceRuns(content.to_owned())),
        _ => Err(inexact(format!("the normalizer {step}"))),
    }
}

fn prefix(metaspace: &Value) -> Option<Prefix> {
    if !is(metaspace, &[json!({"type": "Metaspace", "replacement": "▁"})]) {
        return None;
    }
    // Older files have only the flag.
    match metaspace.get("prepend_scheme") {
        _ if metaspace["add_prefix_space"] == false => Some(Prefix::Never),
        Some(scheme) => Prefix::deserialize(scheme).ok(),
        None => Some(Prefix::Always),
    }
}
