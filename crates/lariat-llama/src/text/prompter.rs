//! Turns a chat or completion request into a generation that is ready to run.

use std::cell::OnceCell;
use std::rc::Rc;

use lariat_core::{
    CancelToken, Capabilities, Error, Feature, Message, Result, Sampling, TextOptions, fit_turns,
};
use serde_json::json;

use super::generation::{Generation, Prompt};
use crate::Header;
use crate::ffi::{Model, Rendered, Template};
use crate::literal::keep_controls;
use crate::tokenizer::Tokenizer;

pub struct Prompter {
    model: Rc<Model>,
    tokenizer: Rc<Tokenizer>,
    has_template: bool,
    /// Compiled on first use, since that renders the template dozens of times.
    template: OnceCell<Result<Template, String>>,
    recommended: Sampling,
    context: usize,
}

impl Prompter {
    pub fn new(
        model: &Rc<Model>,
        header: &Header,
        tokenizer: &Rc<Tokenizer>,
        context: usize,
    ) -> Self {
        Self {
            model: Rc::clone(model),
            tokenizer: Rc::clone(tokenizer),
            has_template: header
                .text("tokenizer.chat_template")
                .is_some_and(|source| !source.is_empty()),
            template: OnceCell::new(),
            recommended: header.recommended_sampling(),
            context,
        }
    }

    pub fn describe(&self, capabilities: &mut Capabilities) {
        capabilities.set(Feature::Completion, None);
        // llama.cpp would fall back to ChatML, which a base model has never seen.
        let no_template = "the model has no chat template; use raw completion";
        capabilities.set(Feature::Chat, (!self.has_template).then_some(no_template));
    }

    pub fn complete(
        &self,
        prompt: &str,
        options: &TextOptions,
        cancel: &CancelToken,
    ) -> Result<Generation> {
        let tokens = self.tokenizer.encode_prompt(&keep_controls(prompt), self.context, cancel)?;
        self.generation(Prompt { tokens, ..Prompt::default() }, options, cancel)
    }

    pub fn chat(
        &self,
        messages: &[Message],
        options: &TextOptions,
        cancel: &CancelToken,
    ) -> Result<Generation> {
        let render = |messages: &[Message]| {
            let Rendered { prompt, stops } = self.render(messages)?;
            let tokens = self.tokenizer.encode_prompt(&prompt, self.context, cancel)?;
            let count = tokens.len();
            Ok((Prompt { tokens, stops, trimmed: 0 }, count))
        };
        let (prompt, trimmed) = match options.trim {
            true => fit_turns(messages, self.context, options.max_tokens, render)?,
            false => (render(messages)?.0, 0),
        };
        self.generation(Prompt { trimmed, ..prompt }, options, cancel)
    }

    fn render(&self, messages: &[Message]) -> Result<Rendered> {
        let template = self.template.get_or_init(|| Template::new(&self.model)).as_ref();
        let template = template
            .map_err(|cause| Error::model(format!("the chat template is broken: {cause}")))?;
        let messages = messages
            .iter()
            .map(|message| json!({ "role": message.role, "content": message.text() }));
        template.render(&self.tokenizer.controls.escape_json(messages.collect()), true).map_err(
            |cause| Error::invalid("messages", format!("the chat template refused them: {cause}")),
        )
    }

    fn generation(
        &self,
        prompt: Prompt,
        options: &TextOptions,
        cancel: &CancelToken,
    ) -> Result<Generation> {
        let options = options.clone().sampling(options.sampling.or(&self.recommended));
        Generation::new(prompt, &options, &self.tokenizer.vocab, self.context, cancel.clone())
    }
}
