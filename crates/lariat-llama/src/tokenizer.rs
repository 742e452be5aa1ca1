//! Text to tokens and back, for whole strings and for prompts.

use lariat_core::{CancelToken, Error, Result};
use unicode_normalization::UnicodeNormalization;

use crate::Header;
use crate::control_escape::{ControlSpellings, split_at_breaks};
use crate::ffi::{Token, Vocab};
use crate::unigram::Unigram;
use crate::word_pieces::WordPieces;

/// Tokenizing cannot be interrupted, so a longer prompt is first sized up in slices.
const SIZE_UP_ABOVE: usize = 256 << 10;
const SLICE_BYTES: usize = 16 << 10;

pub struct Tokenizer {
    pub vocab: Vocab,
    pub controls: ControlSpellings,
    /// The original tokenizer composes accents first, which llama.cpp does not do.
    composes: bool,
    word_pieces: Option<WordPieces>,
    unigram: Option<Unigram>,
}

impl Tokenizer {
    pub fn new(vocab: Vocab, header: &Header) -> Result<Self> {
        let composes = header.metadata.get("tokenizer.ggml.normalizer.nfc") == Some(&true.into());
        let word_pieces = WordPieces::of(&vocab, header)?;
        let unigram = Unigram::of(&vocab, header)?;
        let controls = ControlSpellings::new(&vocab)?;
        Ok(Self { controls, vocab, composes, word_pieces, unigram })
    }

    /// The tokens of `text`, with control spellings parsed and nothing added.
    pub fn encode(&self, text: &str) -> Vec<Token> {
        if let Some(word_pieces) = &self.word_pieces {
            return word_pieces.encode(text);
        }
        if let Some(unigram) = &self.unigram {
            return unigram.encode(text);
        }
        if !self.composes {
            return self.vocab.tokenize(text);
        }
        // An accent after a control token must not merge into that token's last character.
        let ends = self.controls.ends_in(text).chain([text.len()]);
        let stretches = ends.scan(0, |start, end| Some(&text[std::mem::replace(start, end)..end]));
        self.vocab.tokenize(&stretches.flat_map(|stretch| stretch.nfc()).collect::<String>())
    }

    /// The tokens of text that follows other text, without the space that SentencePiece
    /// vocabularies put in front of a string.
    pub fn encode_continuation(&self, text: &str) -> Vec<Token> {
        let after_newline = self.encode(&format!("\n{text}"));
        match after_newline.strip_prefix(self.encode("\n").as_slice()) {
            Some(tokens) => tokens.to_vec(),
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
        self.refuse_far_too_long(prompt, context, cancel)?;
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
                self.encode(stretch)
            } else {
                self.encode_continuation(stretch)
            });
        }
        Ok(tokens)
    }

    /// Stops counting at twice the context, and estimates the rest from what it has seen.
    pub fn refuse_far_too_long(
        &self,
        prompt: &str,
        context: usize,
        cancel: &CancelToken,
    ) -> Result<()> {
        let (mut seen, mut count) = (0, 0);
        while prompt.len() > SIZE_UP_ABOVE && seen < prompt.len() {
            cancel.check()?;
            let end = prompt.floor_char_boundary(seen + SLICE_BYTES);
            count += self.encode(&prompt[seen..end]).len();
            seen = end;
            if count > 2 * context {
                let estimate = count as u64 * prompt.len() as u64 / seen as u64;
                return Err(Error::context_exceeded(estimate as usize, context));
            }
        }
        Ok(())
    }
}
