//! Reads from a post-processor which tokens go around a text, and between a pair of texts.

use lariat_core::Result;
use serde_json::Value;

use super::inexact;
use super::vocabulary::Vocabulary;
use crate::gguf::Metadata;

/// `opening A closing`, and for a pair `opening A closing B closing`, all in one segment.
pub struct Frame<'a> {
    opening: &'a str,
    closing: &'a str,
    /// Whether a pair has a second `closing` before `B`, as RoBERTa's does.
    doubled: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Item<'a> {
    Token(&'a str),
    Text(&'a str),
}

impl<'a> Frame<'a> {
    pub fn read(processor: &'a Value) -> Result<Self> {
        let frame = match processor["type"].as_str() {
            Some("RobertaProcessing") => Self::of_roberta(processor),
            Some("TemplateProcessing") => Self::of_template(processor),
            _ => None,
        };
        frame.ok_or_else(|| inexact(format!("the post-processor {processor}")))
    }

    fn of_roberta(processor: &'a Value) -> Option<Self> {
        let (opening, closing) = (processor["cls"][0].as_str()?, processor["sep"][0].as_str()?);
        Some(Self { opening, closing, doubled: true })
    }

    fn of_template(processor: &'a Value) -> Option<Self> {
        let (single, pair) = (items(&processor["single"])?, items(&processor["pair"])?);
        let [Item::Token(opening), Item::Text("A"), end @ Item::Token(closing)] = single[..] else {
            return None;
        };
        let between = pair.strip_prefix(&single[..])?.strip_suffix(&[Item::Text("B"), end])?;
        let doubled = between == [end];
        (doubled || between.is_empty()).then_some(Self { opening, closing, doubled })
    }

    pub fn describe(&self, vocabulary: &Vocabulary, metadata: &mut Metadata) -> Result<()> {
        for (key, text) in
            [("bos", self.opening), ("eos", self.closing), ("seperator", self.closing)]
        {
            let id = vocabulary.id(text).ok_or_else(|| inexact(format!("no token {text:?}")))?;
            metadata.set(&format!("tokenizer.ggml.{key}_token_id"), id);
        }
        metadata.set("tokenizer.ggml.add_bos_token", true);
        metadata.set("tokenizer.ggml.add_eos_token", true);
        metadata.set("tokenizer.ggml.add_sep_token", self.doubled);
        Ok(())
    }
}

/// The items of a template, unless one of them is in the second segment.
fn items(template: &Value) -> Option<Vec<Item<'_>>> {
    let items = template.as_array()?.iter().map(|item| {
        let (kind, fields) = item.as_object()?.iter().next()?;
        let name = fields["id"].as_str().filter(|_| fields["type_id"] == 0)?;
        Some(if kind == "Sequence" { Item::Text(name) } else { Item::Token(name) })
    });
    items.collect()
}
