//! The tokens that start and end text, which five files each have a say in.

use lariat_core::{Error, Result};
use serde::Deserialize;
use serde_json::Value;

use super::file::{TokenizerFile, steps};
use super::inexact;
use super::vocabulary::{Kind, Vocabulary};
use crate::folder::Folder;
use crate::gguf::Metadata;
use crate::settings::Settings;

/// llama.cpp ends generation at these whatever the metadata says.
const ENDS_BY_NAME: [&str; 6] =
    ["</s>", "<|end_of_text|>", "<|endoftext|>", "<|eom_id|>", "<|eot_id|>", "<|im_end|>"];
/// The keys that can make any other token end generation.
const END_KEYS: [&str; 2] = ["tokenizer.ggml.eot_token_id", "tokenizer.ggml.eom_token_id"];

pub struct SpecialTokens {
    bos: Option<u32>,
    eos: u32,
    unknown: Option<u32>,
    padding: Option<u32>,
    /// Those of the above that Transformers cuts out of text, even if they are not added tokens.
    named: Vec<u32>,
    other_ends: Vec<u32>,
    add_bos: bool,
    add_eos: bool,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a token's text")]
enum Named {
    Text(String),
    Entry { content: String },
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a token id or a list of them")]
enum Ids {
    One(i64),
    Many(Vec<i64>),
}

impl SpecialTokens {
    pub fn read(
        folder: Folder,
        file: &TokenizerFile,
        settings: &Settings,
        config: &Settings,
        generation: &Settings,
        vocabulary: &Vocabulary,
    ) -> Result<Self> {
        let map = folder.settings_or_empty("special_tokens_map.json")?;
        let by_name = |key| {
            let source = if settings.mentions(key) { settings } else { &map };
            named(source, key, vocabulary)
        };
        let by_id = |source, key| ids(source, key, vocabulary);
        let (bos, eos) = (by_name("bos_token")?, by_name("eos_token")?);
        let (unknown, padding) = (by_name("unk_token")?, by_name("pad_token")?);
        let named = [bos, eos, unknown, padding].into_iter().flatten().collect();

        let (first, last) = surrounding_tokens(&file.post_processor)?;
        let bos = bos.or(first).or(by_id(config, "bos_token_id")?.first().copied());
        let mut ends = by_id(config, "eos_token_id")?;
        ends.extend(by_id(generation, "eos_token_id")?);
        let eos = eos.or(ends.first().copied());
        let eos = eos.ok_or_else(|| settings.wrong("eos_token", "no file names an end token"))?;
        if first.is_some_and(|id| Some(id) != bos) || last.is_some_and(|id| id != eos) {
            return Err(inexact("a post-processor that adds other tokens than BOS and EOS"));
        }
        // As in Transformers, asking for a BOS token that does not exist adds nothing.
        let add_bos = settings.get("add_bos_token")?.unwrap_or(first.is_some()) && bos.is_some();
        Ok(Self {
            bos,
            eos,
            unknown: unknown.or(file.model.unk_token.as_ref().and_then(|text| vocabulary.id(text))),
            padding: padding.or(by_id(config, "pad_token_id").unwrap_or_default().first().copied()),
            named,
            other_ends: other_ends(ends, eos, vocabulary)?,
            add_bos,
            add_eos: settings.get("add_eos_token")?.unwrap_or(last.is_some()),
        })
    }

    pub fn mark(&self, vocabulary: &mut Vocabulary) {
        self.named.iter().for_each(|&id| vocabulary.set_kind(id, Kind::Control));
    }

    pub fn describe(&self, metadata: &mut Metadata) {
        for (key, id) in [
            ("tokenizer.ggml.bos_token_id", self.bos),
            ("tokenizer.ggml.eos_token_id", Some(self.eos)),
            ("tokenizer.ggml.unknown_token_id", self.unknown),
            ("tokenizer.ggml.padding_token_id", self.padding),
        ] {
            if let Some(id) = id {
                metadata.set(key, id);
            }
        }
        for (key, &id) in END_KEYS.iter().zip(&self.other_ends) {
            metadata.set(key, id);
        }
        metadata.set("tokenizer.ggml.add_bos_token", self.add_bos);
        metadata.set("tokenizer.ggml.add_eos_token", self.add_eos);
    }
}

pub fn named(settings: &Settings, key: &str, vocabulary: &Vocabulary) -> Result<Option<u32>> {
    let Some(Named::Text(text) | Named::Entry { content: text }) = settings.get(key)? else {
        return Ok(None);
    };
    match vocabulary.id(&text) {
        // Fine-tuning recipes name a padding token freely, and inference never uses it.
        None if !text.is_empty() && key != "pad_token" => {
            Err(settings.wrong(key, format!("{text:?} is not in the vocabulary")))
        }
        id => Ok(id),
    }
}

fn ids(settings: &Settings, key: &str, vocabulary: &Vocabulary) -> Result<Vec<u32>> {
    let ids = match settings.get(key)? {
        Some(Ids::One(id)) => vec![id],
        Some(Ids::Many(ids)) => ids,
        None => Vec::new(),
    };
    let checked = |id: i64| {
        let known = u32::try_from(id).ok().filter(|&id| vocabulary.token(id).is_some());
        known.ok_or_else(|| settings.wrong(key, format!("{id} is not in the vocabulary")))
    };
    // Old configs write -1 for none.
    ids.into_iter().filter(|&id| id != -1).map(checked).collect()
}

/// The end tokens that llama.cpp has to be told about.
fn other_ends(mut ends: Vec<u32>, eos: u32, vocabulary: &Vocabulary) -> Result<Vec<u32>> {
    let known = ENDS_BY_NAME.map(|text| vocabulary.id(text));
    ends.retain(|&id| id != eos && !known.contains(&Some(id)));
    ends.sort_unstable();
    ends.dedup();
    if ends.len() > END_KEYS.len() {
        return Err(Error::unsupported(
            format!("importing a model whose `eos_token_id` adds {ends:?}"),
            "llama.cpp takes two end tokens besides EOS and those it knows by name",
        ));
    }
    Ok(ends)
}

/// The tokens that the post-processor puts before and after a text.
fn surrounding_tokens(post_processor: &Value) -> Result<(Option<u32>, Option<u32>)> {
    let refusal = || inexact(format!("the post-processor {post_processor}"));
    let mut steps = steps(post_processor);
    // This one only adjusts offsets.
    steps.retain(|step| step["type"] != "ByteLevel");
    let template = match steps[..] {
        [] => return Ok((None, None)),
        [step] if step["type"] == "TemplateProcessing" => step,
        _ => return Err(refusal()),
    };
    let items = template["single"].as_array().ok_or_else(refusal)?;
    let text = items.iter().position(|item| item.get("Sequence").is_some()).ok_or_else(refusal)?;
    let only_id = |item: &Value| {
        let name = item["SpecialToken"]["id"].as_str()?;
        <[u32; 1]>::deserialize(&template["special_tokens"][name]["ids"]).ok().map(|[id]| id)
    };
    let side = |items: &[Value]| match items {
        [] => Ok(None),
        [item] => only_id(item).map(Some).ok_or_else(refusal),
        _ => Err(refusal()),
    };
    Ok((side(&items[..text])?, side(&items[text + 1..])?))
}
