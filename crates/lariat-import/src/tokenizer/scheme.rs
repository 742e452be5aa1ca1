//! Recognises a tokenizer by its rules. llama.cpp has a fixed set of them, each under a name.

use lariat_core::Result;
use serde_json::{Value, json};

use super::file::{AddedToken, Model, TokenizerFile, steps};
use super::inexact;

const LLAMA3_WORDS: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";
const QWEN2_WORDS: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";

#[derive(Clone, Copy, PartialEq)]
pub enum Scheme {
    /// BPE on the bytes of each word. `splitter` is llama.cpp's name for the word rules.
    Bytes { splitter: &'static str, nfc: bool },
    /// SentencePiece, with a space put before the text and after every added token.
    PiecesPrefixedAlways,
    /// SentencePiece, with at most one space put at the very start.
    Pieces { prefix_first: bool },
}

impl Scheme {
    pub fn recognise(file: &TokenizerFile) -> Result<Self> {
        check_model(&file.model)?;
        let scheme = if file.model.byte_fallback { pieces(file)? } else { bytes(file)? };
        // Such a token is looked for with spaces rewritten, which llama.cpp does not do.
        let rewrites_spaces = file.model.byte_fallback && !steps(&file.normalizer).is_empty();
        file.added_tokens.iter().try_for_each(|token| check_added(token, rewrites_spaces))?;
        Ok(scheme)
    }
}

fn check_model(model: &Model) -> Result<()> {
    if let Some(kind) = model.kind.as_ref().filter(|kind| *kind != "BPE") {
        return Err(inexact(format!("a {kind} model")));
    }
    let is_set = |affix: &Option<String>| affix.as_ref().is_some_and(|affix| !affix.is_empty());
    let options = [
        ("dropout", model.dropout.is_some_and(|rate| rate > 0.0)),
        ("continuing_subword_prefix", is_set(&model.continuing_subword_prefix)),
        ("end_of_word_suffix", is_set(&model.end_of_word_suffix)),
        ("ignore_merges", model.ignore_merges && model.byte_fallback),
    ];
    if let Some((option, _)) = options.iter().find(|(_, set)| *set) {
        return Err(inexact(format!("`{option}`")));
    }
    if model.merges.is_empty() {
        return Err(inexact("no merges"));
    }
    // GGUF separates the halves of a merge with a space.
    match model.merges.iter().find(|merge| merge.0.bytes().filter(|&b| b == b' ').count() != 1) {
        Some(merge) => Err(inexact(format!("the merge {:?}", merge.0))),
        None => Ok(()),
    }
}

fn check_added(token: &AddedToken, rewrites_spaces: bool) -> Result<()> {
    let options = [
        ("lstrip", token.lstrip),
        ("rstrip", token.rstrip),
        ("single_word", token.single_word),
        ("normalized", token.normalized && rewrites_spaces),
    ];
    match options.iter().find(|(_, set)| *set) {
        Some((option, _)) => Err(inexact(format!("`{option}` on the token {:?}", token.content))),
        None => Ok(()),
    }
}

fn bytes(file: &TokenizerFile) -> Result<Scheme> {
    let nfc = is(&file.normalizer, &[json!({"type": "NFC"})]);
    if !nfc && !is(&file.normalizer, &[]) {
        return Err(inexact(format!("the normalizer {}", file.normalizer)));
    }
    let byte_level =
        |split: bool| json!({"type": "ByteLevel", "add_prefix_space": false, "use_regex": split});
    let words = |regex: &str| {
        let pattern = json!({"Regex": regex});
        let split =
            json!({"type": "Split", "pattern": pattern, "behavior": "Isolated", "invert": false});
        vec![split, byte_level(false)]
    };
    let digits = json!({"type": "Digits", "individual_digits": true});
    // The flag is `ignore_merges`, which llama.cpp ties to the name.
    let known = [
        ("gpt-2", false, vec![byte_level(true)]),
        ("smollm", false, vec![digits, byte_level(true)]),
        ("qwen2", false, words(QWEN2_WORDS)),
        ("llama-bpe", true, words(LLAMA3_WORDS)),
        ("smaug-bpe", false, words(LLAMA3_WORDS)),
    ];
    let mut alike = known.iter().filter(|(_, _, rules)| is(&file.pre_tokenizer, rules)).peekable();
    if alike.peek().is_none() {
        return Err(inexact(format!("the pre-tokenizer {}", file.pre_tokenizer)));
    }
    alike
        .find(|(_, ignore_merges, _)| *ignore_merges == file.model.ignore_merges)
        .map(|&(splitter, ..)| Scheme::Bytes { splitter, nfc })
        .ok_or_else(|| inexact("`ignore_merges`"))
}

fn pieces(file: &TokenizerFile) -> Result<Scheme> {
    let TokenizerFile { normalizer, pre_tokenizer, .. } = file;
    let prepend = json!({"type": "Prepend", "prepend": "▁"});
    let replace = json!({"type": "Replace", "pattern": {"String": " "}, "content": "▁"});
    let normalises = |rules: &[Value]| is(normalizer, rules) && is(pre_tokenizer, &[]);
    let metaspace = |scheme: &str| {
        let rule = json!({"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme, "split": false});
        is(normalizer, &[]) && is(pre_tokenizer, &[rule])
    };
    if normalises(&[prepend, replace.clone()]) {
        Ok(Scheme::PiecesPrefixedAlways)
    } else if metaspace("first") {
        Ok(Scheme::Pieces { prefix_first: true })
    } else if metaspace("never") || normalises(&[replace]) {
        Ok(Scheme::Pieces { prefix_first: false })
    } else {
        Err(inexact(format!("the normalizer {normalizer} and the pre-tokenizer {pre_tokenizer}")))
    }
}

/// Whether a stage has just these steps. Fields that `rules` leave out affect only offsets.
pub fn is(stage: &Value, rules: &[Value]) -> bool {
    let follows = |(step, rule): (&Value, &Value)| {
        rule.as_object().into_iter().flatten().all(|(field, expected)| match step.get(field) {
            Some(value) => value == expected,
            // Files from before this option always split.
            None => field == "use_regex" && *expected == true,
        })
    };
    let steps = steps(stage);
    steps.len() == rules.len() && steps.into_iter().zip(rules).all(follows)
}
