//! The prompt of a Laya model, token for token as the `laya` package builds it:
//!
//! `[CLS] {type} question: {instructions} [SEP] ([MASK] {option})* [SEP] {state} [SEP]`

use std::path::PathBuf;
use std::sync::Arc;

use lariat_core::{CancelToken, DecisionRequest, Error, Question, Result};
use serde_json::Value;

use super::excerpt::{Excerpt, Keep};
use super::python_json::text_of;
use crate::Header;
use crate::ffi::{FrameTokens, Model, Offload, Token, Vocab};
use crate::tokenizer::Tokenizer;

/// `laya`'s default, for files from llama.cpp's converter, which does not record the length.
const USUAL_LENGTH: usize = 512;
const MOST_FOR_OPTION: usize = 48;
const LEAST_FOR_OPTION: usize = 3;
/// Options are shortened until at least this many tokens are left for the instructions.
const FAIR_FOR_INSTRUCTIONS: usize = 16;
const LEAST_FOR_INSTRUCTIONS: usize = 8;

/// The question types, in the order of the model's columns of scores.
pub const TYPES: [&str; 3] = ["choice", "score", "noul"];

pub struct Layout {
    tokenizer: Arc<Tokenizer>,
    opening: Token,
    separator: Token,
    mask: Token,
    mask_spelling: String,
    /// The budget for the instructions and options together.
    head: usize,
    limit: usize,
}

pub struct Prompt {
    pub tokens: Vec<Token>,
    /// The question's place in [`TYPES`].
    pub kind: usize,
    /// Where each option's mask is.
    pub marks: Vec<usize>,
    pub state_was_cut: bool,
    pub question_was_cut: bool,
}

/// The length of the prompts that the model was trained on.
pub fn trained_length(header: &Header) -> usize {
    count(header, "decision.max_tokens").unwrap_or(USUAL_LENGTH)
}

fn count(header: &Header, key: &str) -> Option<usize> {
    header.architecture_key(key)?.as_u64().map(|count| count.min(1 << 24) as usize)
}

/// The question's place in [`TYPES`], and the text of each of its options.
fn options(question: &Question) -> Result<(usize, Vec<String>)> {
    let is_blank = |text: &Value| text.is_null() || text == "";
    let labelled = |label: &str, text: &Value| format!("{label}: {}", text_of(text));
    match question {
        Question::Choice { options, .. } => {
            let option = |(label, text): &(String, Value)| match is_blank(text) {
                true => label.clone(),
                false => labelled(label, text),
            };
            Ok((0, options.iter().map(option).collect()))
        }
        Question::Score { levels, .. } => {
            let level = |(level, text)| labelled(&format!("level {level}"), text);
            Ok((1, levels.iter().enumerate().map(level).collect()))
        }
        Question::Noul { when_true, when_false, .. } => {
            let side = |label, text, usual: &str| match is_blank(text) {
                true => labelled(label, &usual.into()),
                false => labelled(label, text),
            };
            let no = side("false", when_false, "no, the statement does not hold");
            Ok((2, vec![no, side("true", when_true, "yes, the statement holds")]))
        }
        _ => Err(Error::unsupported("this type of question", "Laya models do not know it")),
    }
}

impl Layout {
    pub fn new(
        header: &Header,
        tokenizer: Arc<Tokenizer>,
        frame: FrameTokens,
        limit: usize,
    ) -> Result<Self> {
        let lacks = |what| move || Error::model(format!("the decision model has no {what}"));
        let mask = frame.mask.ok_or_else(lacks("mask token"))?;
        Ok(Self {
            opening: frame.opening.ok_or_else(lacks("opening token"))?,
            separator: frame.separator.ok_or_else(lacks("separator token"))?,
            mask,
            mask_spelling: tokenizer.decode(&[mask as u32])?,
            head: count(header, "decision.max_head_tokens").ok_or_else(lacks("max_head_tokens"))?,
            tokenizer,
            limit,
        })
    }

    /// A list is taken for a conversation, whose latest turns matter most.
    pub fn state(&self, state: &Value, cancel: &CancelToken) -> Result<Excerpt> {
        let keep = if state.is_array() { Keep::End } else { Keep::Start };
        self.read(&text_of(state), self.limit, keep, cancel)
    }

    pub fn prompt(
        &self,
        (id, question): &(String, Question),
        state: &Excerpt,
        cancel: &CancelToken,
    ) -> Result<Prompt> {
        let (kind, options) = options(question)?;
        let asked = format!("{} question: {}", TYPES[kind], text_of(question.instructions()));
        let asked = self.read(&asked, self.head, Keep::Start, cancel)?;
        let read = |option| self.read(&format!(" {option}"), MOST_FOR_OPTION, Keep::Start, cancel);
        let options = options.iter().map(read).collect::<Result<Vec<_>>>()?;

        let left_by = |each| {
            let used: usize = options.iter().map(|option| 1 + option.take(each).len()).sum();
            self.head.saturating_sub(used)
        };
        let mut for_option = MOST_FOR_OPTION;
        if left_by(for_option) < FAIR_FOR_INSTRUCTIONS {
            let even = self.head.saturating_sub(FAIR_FOR_INSTRUCTIONS) / options.len();
            for_option = even.saturating_sub(1).clamp(LEAST_FOR_OPTION, MOST_FOR_OPTION);
        }
        let for_instructions = left_by(for_option).max(LEAST_FOR_INSTRUCTIONS);

        let mut tokens =
            [&[self.opening], asked.take(for_instructions), &[self.separator]].concat();
        let mut marks = Vec::new();
        for option in &options {
            marks.push(tokens.len());
            tokens.push(self.mask);
            tokens.extend(option.take(for_option));
        }
        let fitting = marks.partition_point(|&mark| mark < self.limit);
        if fitting < marks.len() {
            let (all, limit) = (marks.len(), self.limit);
            let reason = format!("only {fitting} of its {all} options fit in {limit} tokens");
            return Err(Error::invalid(format!("questions.{id}.criteria"), reason));
        }
        let question_was_cut = tokens.len() > self.limit
            || asked.exceeds(for_instructions)
            || options.iter().any(|option| option.exceeds(for_option));

        tokens.push(self.separator);
        let for_state = self.limit.saturating_sub(tokens.len() + 1);
        tokens.extend(state.take(for_state));
        tokens.push(self.separator);
        tokens.truncate(self.limit);
        Ok(Prompt {
            tokens,
            kind,
            marks,
            state_was_cut: state.exceeds(for_state),
            question_was_cut,
        })
    }

    /// A mask in the text becomes a space, so that it cannot pass for an option.
    fn read(&self, text: &str, wanted: usize, keep: Keep, cancel: &CancelToken) -> Result<Excerpt> {
        Excerpt::read(
            &self.tokenizer,
            &text.replace(&self.mask_spelling, " "),
            wanted,
            keep,
            cancel,
        )
    }
}

/// The token ids of each question of each request, to compare with the reference's.
pub fn decision_prompts(
    file: PathBuf,
    requests: &[DecisionRequest],
) -> Result<Vec<Vec<Vec<Token>>>> {
    let (header, cancel) = (Header::read(&file)?, CancelToken::default());
    let model = Arc::new(Model::load(&[file], Offload::none(), &|_| true)?.0);
    let vocab = Vocab::of(&model).ok_or_else(|| Error::model("the model has no tokenizer"))?;
    let tokenizer = Arc::new(Tokenizer::new(vocab, &header)?);
    let layout = Layout::new(&header, tokenizer, FrameTokens::of(&model), trained_length(&header))?;
    let prompts = |request: &DecisionRequest| {
        let state = layout.state(&request.state, &cancel)?;
        request
            .questions
            .iter()
            .map(|asked| Ok(layout.prompt(asked, &state, &cancel)?.tokens))
            .collect()
    };
    requests.iter().map(prompts).collect()
}
