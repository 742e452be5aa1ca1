//! Text to tokens and back, for whole strings and for prompts.

use std::collections::HashSet;

use lariat_core::{CancelToken, Error, Result};
use unicode_normalization::UnicodeNormalization;

use crate::Header;
use crate::control_escape::{ControlSpellings, split_at_breaks};
use crate::ffi::{Token, Vocab};
use crate::unigram::Unigram;
use crate::word_pieces::WordPieces;

/// Tokenizing cannot be interrupted, so a longer prompt is first sized up in slices.
const SIZE_UP_ABOVE: usize = 64 << 10;
const SLICE_BYTES: usize = 16 << 10;

pub struct Tokenizer {
    pub vocab: Vocab,
    pub controls: ControlSpellings,
    /// The original tokenizer composes accents first, which llama.cpp does not do.
    composes: bool,
    word_pieces: Option<WordPieces>,
    unigram: Option<Unigram>,
    /// The tokens of a line break, if the vocabulary can write one.
    newline: Option<Vec<Token>>,
    /// The bytes of the longest token.
    longest: usize,
}

impl Tokenizer {
    pub fn new(vocab: Vocab, header: &Header) -> Result<Self> {
        let composes = header.metadata.get("tokenizer.ggml.normalizer.nfc") == Some(&true.into());
        let word_pieces = WordPieces::of(&vocab, header)?;
        let unigram = Unigram::of(&vocab, header)?;
        let controls = ControlSpellings::new(&vocab)?;
        let longest = vocab.tokens().map(|token| vocab.piece(token).len()).fold(1, usize::max);
        let tokenizer =
            Self { controls, vocab, composes, word_pieces, unigram, newline: None, longest };
        Ok(Self { newline: tokenizer.encode("\n").ok(), ..tokenizer })
    }

    /// The tokens of `text`, with control spellings parsed and nothing added.
    pub fn encode(&self, text: &str) -> Result<Vec<Token>> {
        if let Some(word_pieces) = &self.word_pieces {
            return Ok(word_pieces.encode(text));
        }
        if let Some(unigram) = &self.unigram {
            return Ok(unigram.encode(text));
        }
        if !self.composes {
            return self.encode_natively(text);
        }
        // An accent after a control token must not merge into that token's last character.
        let ends = self.controls.ends_in(text).chain([text.len()]);
        let stretches = ends.scan(0, |start, end| Some(&text[std::mem::replace(start, end)..end]));
        self.encode_natively(&stretches.flat_map(|stretch| stretch.nfc()).collect::<String>())
    }

    /// llama.cpp throws on a character that a vocabulary without byte tokens lacks.
    fn encode_natively(&self, text: &str) -> Result<Vec<Token>> {
        self.vocab.tokenize(text).map_err(|cause| {
            let mut seen = HashSet::new();
            let mut distinct = text.chars().filter(|&character| seen.insert(character));
            match distinct.find(|character| self.vocab.tokenize(&character.to_string()).is_err()) {
                Some(lacking) => Error::invalid(
                    "text",
                    format!("the model's vocabulary has no token for {lacking:?}"),
                ),
                None => Error::inference(format!("the tokenizer failed: {cause}")),
            }
        })
    }

    /// The tokens of text that follows other text, without the space that SentencePiece
    /// vocabularies put in front of a string.
    pub fn encode_continuation(&self, text: &str) -> Result<Vec<Token>> {
        let Some(newline) = &self.newline else { return self.encode(text) };
        match self.encode(&format!("\n{text}"))?.strip_prefix(newline.as_slice()) {
            Some(tokens) => Ok(tokens.to_vec()),
            None => self.encode(text),
        }
    }

    /// The text of `tokens`, control tokens included.
    pub fn decode(&self, tokens: &[u32]) -> Result<String> {
        let size = self.vocab.tokens().end as u32;
        if let Some(token) = tokens.iter().find(|&&token| token >= size) {
            return Err(Error::invalid(
                "tokens",
                format!("{token} is not among the model's {size} ids"),
            ));
        }
        let bytes: Vec<u8> =
            tokens.iter().flat_map(|&token| self.vocab.piece(token as Token)).collect();
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// The tokens of a prompt whose users' text was escaped. It starts with one BOS if the model
    /// expects that, and leaves room in `context` for at least one more token.
    pub fn encode_prompt(
        &self,
        prompt: &str,
        context: usize,
        cancel: &CancelToken,
    ) -> Result<Vec<Token>> {
        self.refuse_far_too_long(&[prompt], context, cancel)?;
        let mut tokens = self.encode_escaped(prompt, cancel)?;
        if let Some(bos) = self.vocab.required_bos().filter(|bos| tokens.first() != Some(bos)) {
            tokens.insert(0, bos);
        }
        match tokens.len() {
            0 => Err(Error::invalid("prompt", "it is empty")),
            count if count >= context => Err(Error::context_exceeded(count, context)),
            _ => Ok(tokens),
        }
    }

    /// The tokens of text in which users' words were escaped.
    pub fn encode_escaped(&self, text: &str, cancel: &CancelToken) -> Result<Vec<Token>> {
        let mut tokens = Vec::new();
        for (index, stretch) in split_at_breaks(text).iter().enumerate() {
            cancel.check()?;
            tokens.extend(if index == 0 {
                self.encode(stretch)?
            } else {
                self.encode_continuation(stretch)?
            });
        }
        Ok(tokens)
    }

    /// Stops counting at twice the context, and estimates the rest from what it has seen.
    pub fn refuse_far_too_long(
        &self,
        texts: &[&str],
        context: usize,
        cancel: &CancelToken,
    ) -> Result<()> {
        let bytes: usize = texts.iter().map(|text| text.len()).sum();
        // A vocabulary may drop a character that it lacks, which must not let endless text through.
        let least = bytes / self.longest;
        let (mut seen, mut count) = (0, 0);
        for mut rest in texts.iter().copied().filter(|_| bytes > SIZE_UP_ABOVE) {
            while !rest.is_empty() {
                cancel.check()?;
                let slice;
                (slice, rest) = rest.split_at(rest.floor_char_boundary(SLICE_BYTES));
                (seen, count) = (seen + slice.len(), count + self.encode(slice)?.len());
                if count.max(least) > 2 * context {
                    let estimate = count as u64 * bytes as u64 / seen as u64;
                    return Err(Error::context_exceeded(least.max(estimate as usize), context));
                }
            }
        }
        Ok(())
    }
}
