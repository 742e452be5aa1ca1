//! Turns a chat or completion request into a generation that is ready to run.

use std::cell::RefCell;
use std::rc::Rc;

use lariat_core::{
    CancelToken, Capabilities, Error, Feature, Message, Part, Result, TextOptions, fit_turns,
};

use super::cache::{Boundaries, CacheKind};
use super::generation::{Generation, Prompt};
use super::media::MediaEncoder;
use super::reply_pipeline::{NO_THINKING, ReplyPipelines};
use crate::Header;
use crate::chat::{ChatFormat, Turn};
use crate::control_escape::{MEDIA_MARK, keep_controls};
use crate::ffi::{Model, Template, Token};
use crate::tokenizer::Tokenizer;

pub struct Prompter {
    model: Rc<Model>,
    tokenizer: Rc<Tokenizer>,
    /// The model's own format, or why it has none.
    format: Result<Rc<ChatFormat>, String>,
    /// The latest template override. Compiling one renders it dozens of times.
    other_format: RefCell<Option<(String, Rc<ChatFormat>)>>,
    encoder: Option<Rc<MediaEncoder>>,
    pipelines: ReplyPipelines,
    context: usize,
}

impl Prompter {
    pub fn new(
        model: &Rc<Model>,
        header: &Header,
        tokenizer: &Rc<Tokenizer>,
        encoder: Option<Rc<MediaEncoder>>,
        context: usize,
    ) -> Self {
        // llama.cpp would fall back to ChatML, which a base model has never seen.
        let format =
            match header.text("tokenizer.chat_template").filter(|source| !source.is_empty()) {
                Some(_) => Template::new(model)
                    .and_then(ChatFormat::new)
                    .map_err(|cause| format!("the chat template is broken: {cause}")),
                None => {
                    Err("the model has no chat template; use raw completion, or give a template"
                        .into())
                }
            };
        Self {
            model: Rc::clone(model),
            tokenizer: Rc::clone(tokenizer),
            format: format.map(Rc::new),
            other_format: RefCell::default(),
            encoder,
            pipelines: ReplyPipelines::new(tokenizer, header.recommended_sampling(), context),
            context,
        }
    }

    pub fn describe(&self, capabilities: &mut Capabilities) {
        use Feature::*;
        for feature in [
            Completion,
            Tools,
            JsonSchema,
            Regex,
            Gbnf,
            ReasoningBudget,
            Logprobs,
            Template,
            Reproducible,
            Adapters,
            SavedCache,
        ] {
            capabilities.set(feature, None);
        }
        MediaEncoder::describe(self.encoder.as_deref(), capabilities);
        capabilities.set(
            Speculation,
            (!CacheKind::of(&self.model).can_take_back())
                .then_some("a recurrent model cannot take a wrong draft back"),
        );
        capabilities.set(Chat, self.format.as_ref().err().map(String::as_str));
        capabilities.set(
            Reasoning,
            (!self.format.as_ref().is_ok_and(|format| format.thinks)).then_some(NO_THINKING),
        );
    }

    pub fn complete(
        &self,
        prompt: &str,
        options: &TextOptions,
        cancel: &CancelToken,
    ) -> Result<Generation> {
        let tokens = self.tokenizer.encode_prompt(&keep_controls(prompt), self.context, cancel)?;
        let pipeline = self.pipelines.for_completion(options, cancel)?;
        Ok(Generation::new(
            Prompt { boundaries: Boundaries::of_text(&tokens), tokens, ..Prompt::default() },
            pipeline,
            options,
            self.context,
            cancel.clone(),
        ))
    }

    pub fn chat(
        &self,
        messages: &[Message],
        options: &TextOptions,
        cancel: &CancelToken,
    ) -> Result<Generation> {
        let format = self.chat_format(options)?;
        let render = |messages: &[Message]| {
            let (turn, prompt) = self.render(&format, messages, options, self.context, cancel)?;
            let count = prompt.tokens.len();
            Ok(((turn, prompt), count))
        };
        let ((turn, prompt), trimmed) = match options.trim {
            true => fit_turns(messages, self.context, options.max_tokens, render)?,
            false => (render(messages)?.0, 0),
        };
        let boundaries =
            Boundaries::of_chat(&prompt.tokens, &turn.rendered, messages, &self.tokenizer.vocab);
        let pipeline = self.pipelines.for_chat(&format, turn, options, cancel)?;
        Ok(Generation::new(
            Prompt { trimmed, boundaries, ..prompt },
            pipeline,
            options,
            self.context,
            cancel.clone(),
        ))
    }

    /// The tokens of a conversation, even one that has just outgrown the context.
    pub fn tokens(
        &self,
        messages: &[Message],
        options: &TextOptions,
        cancel: &CancelToken,
    ) -> Result<Vec<Token>> {
        Ok(self
            .render(
                self.chat_format(options)?.as_ref(),
                messages,
                options,
                2 * self.context,
                cancel,
            )?
            .1
            .tokens)
    }

    fn chat_format(&self, options: &TextOptions) -> Result<Rc<ChatFormat>> {
        let Some(source) = &options.template else {
            return self.format.clone().map_err(Error::model);
        };
        let mut kept = self.other_format.borrow_mut();
        let format = match kept.take().filter(|(known, _)| known == source) {
            Some((_, format)) => format,
            None => Rc::new(
                Template::from_source(&self.model, source)
                    .and_then(ChatFormat::new)
                    .map_err(|cause| Error::invalid("template", cause))?,
            ),
        };
        Ok(Rc::clone(&kept.insert((source.clone(), format)).1))
    }

    fn render(
        &self,
        format: &ChatFormat,
        messages: &[Message],
        options: &TextOptions,
        context: usize,
        cancel: &CancelToken,
    ) -> Result<(Turn, Prompt)> {
        cancel.check()?;
        let mut turn = format.render(messages, options, &self.tokenizer)?;
        let media = std::mem::take(&mut turn.media);
        self.tokenize(&turn.rendered.prompt, &media, context, cancel).map(|prompt| (turn, prompt))
    }

    /// Tokenizes a rendered conversation, and puts its images and sounds at their marks.
    fn tokenize(
        &self,
        rendered: &str,
        media: &[Part],
        context: usize,
        cancel: &CancelToken,
    ) -> Result<Prompt> {
        if rendered.matches(MEDIA_MARK).count() != media.len() || rendered.ends_with(MEDIA_MARK) {
            return Err(Error::invalid(
                "messages",
                "the chat template has no place for one of their images or sounds",
            ));
        }
        let mut stretches = rendered.split(MEDIA_MARK);
        let tokens = match stretches.next().unwrap_or_default() {
            "" if !media.is_empty() => self.tokenizer.vocab.required_bos().into_iter().collect(),
            opening => self.tokenizer.encode_prompt(opening, context, cancel)?,
        };
        let mut prompt = Prompt { tokens, ..Prompt::default() };
        for (part, text) in media.iter().zip(stretches) {
            let encoder = self.encoder.as_ref().ok_or_else(super::media::unreadable_part)?;
            encoder.place(part, &mut prompt.tokens, &mut prompt.media, cancel)?;
            self.tokenizer.refuse_far_too_long(text, context, cancel)?;
            prompt.tokens.extend(self.tokenizer.encode_escaped(text, cancel)?);
        }
        if prompt.tokens.len() >= context {
            Err(Error::context_exceeded(prompt.tokens.len(), context))
        } else {
            Ok(prompt)
        }
    }
}
