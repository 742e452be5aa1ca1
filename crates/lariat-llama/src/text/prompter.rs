//! Turns a chat or completion request into a generation that is ready to run.

use std::path::PathBuf;
use std::sync::Arc;

use lariat_core::{
    CancelToken, Capabilities, Chat, Complete, CountTokens, Error, Feature, Job, Message, Output,
    Part, Preparation, Preparer, Result, Role, SaveCache, TextOptions, fit_turns, undeclared,
};
use parking_lot::Mutex;

use super::cache::{Boundaries, CacheKind, Salt};
use super::generation::{Generation, Prompt};
use super::media::MediaEncoder;
use super::reply_pipeline::{NO_THINKING, ReplyPipelines, ReplyPlan};
use super::threads::SideLoad;
use crate::Header;
use crate::chat::{ChatFormat, Turn};
use crate::control_escape::{MEDIA_MARK, keep_controls};
use crate::ffi::{Model, Template, Token};
use crate::reply::Guides;
use crate::tokenizer::Tokenizer;

/// A conversation with more text is sized up before it is rendered.
const SIZE_UP_ABOVE: usize = 1 << 20;
/// In messages.
const SHORTEST_TAIL: usize = 512;

pub struct Prompter {
    pub load: SideLoad,
    model: Arc<Model>,
    tokenizer: Arc<Tokenizer>,
    /// The model's own format, or why it has none.
    format: Result<Arc<ChatFormat>, String>,
    /// The latest template override. Compiling one renders it dozens of times.
    other_format: Mutex<Option<(String, Arc<ChatFormat>)>>,
    encoder: Option<Arc<MediaEncoder>>,
    guides: Guides,
    pipelines: ReplyPipelines,
    context: usize,
}

pub enum Prepared {
    Generate { generation: Box<Generation>, is_reproducible: bool },
    Save { tokens: Vec<Token>, file: PathBuf, salt: Salt },
}

impl Preparer for Prompter {
    fn takes(&self, job: &Job) -> bool {
        matches!(job, Job::Chat(_) | Job::Complete(_) | Job::CountTokens(_) | Job::SaveCache(_))
    }

    fn prepare(
        &self,
        job: &Job,
        choices: &[usize],
        cancel: &CancelToken,
    ) -> Result<Vec<Preparation>> {
        let _busy = self.load.take_core();
        let ((prompt, plan), options) = match job {
            Job::Chat(Chat { messages, options }) => {
                (self.chat(messages, options, cancel).map_err(about("messages"))?, options)
            }
            Job::Complete(Complete { prompt, options }) => {
                (self.complete(prompt, options, cancel).map_err(about("prompt"))?, options)
            }
            Job::CountTokens(CountTokens(Chat { messages, options })) => {
                let count = self.count(messages, options, cancel).map_err(about("messages"))?;
                return Ok(vec![Box::new(Output::Count(count))]);
            }
            Job::SaveCache(SaveCache { messages, options, file }) => {
                // The conversation may just have outgrown the context.
                let (format, context) = (self.chat_format(options)?, 2 * self.context);
                let tokens = self.render(&format, messages, options, context, cancel)?.1.tokens;
                let salt = Salt::new(&options.cache_salt);
                return Ok(vec![Box::new(Prepared::Save { tokens, file: file.clone(), salt })]);
            }
            _ => return Err(undeclared(job)),
        };
        let prepare = |&choice: &usize| {
            cancel.check()?;
            let pipeline = self.pipelines.start(plan.clone(), options, choice)?;
            let generation =
                Generation::new(prompt.clone(), pipeline, options, self.context).into();
            Ok(Box::new(Prepared::Generate { generation, is_reproducible: options.reproducible })
                as _)
        };
        choices.iter().map(prepare).collect()
    }
}

/// Templates take time that grows faster than the number of messages. So ever longer tails of a very
/// long conversation are tried first, and the whole is estimated from one that does not fit.
fn refuse_by_tail<T>(messages: &[Message], render: impl Fn(&[Message]) -> Result<T>) -> Result<()> {
    let lengths = std::iter::successors(Some(SHORTEST_TAIL), |length| Some(2 * length));
    for length in lengths.take_while(|length| 2 * length < messages.len()) {
        let tail = &messages[messages.len() - length..];
        let start = tail.iter().position(|message| message.role == Role::User).unwrap_or(0);
        if let Err(Error::ContextExceeded { tokens, context, .. }) = render(&tail[start..]) {
            return Err(Error::context_exceeded(
                tokens * messages.len() / (length - start),
                context,
            ));
        }
    }
    Ok(())
}

/// Blames `field` for text that the tokenizer refuses.
fn about(field: &str) -> impl Fn(Error) -> Error {
    move |error| match &error {
        Error::InvalidInput { field: blamed, .. } if blamed == "text" => error.in_field(field),
        _ => error,
    }
}

impl Prompter {
    pub fn new(
        model: &Arc<Model>,
        header: &Header,
        tokenizer: &Arc<Tokenizer>,
        encoder: Option<Arc<MediaEncoder>>,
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
            load: SideLoad::default(),
            model: Arc::clone(model),
            tokenizer: Arc::clone(tokenizer),
            format: format.map(Arc::new),
            other_format: Mutex::default(),
            encoder,
            guides: Guides::new(&tokenizer.vocab),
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

    fn complete(
        &self,
        prompt: &str,
        options: &TextOptions,
        cancel: &CancelToken,
    ) -> Result<(Prompt, ReplyPlan)> {
        let tokens = self.tokenizer.encode_prompt(&keep_controls(prompt), self.context, cancel)?;
        let prompt =
            Prompt { boundaries: Boundaries::of_text(&tokens), tokens, ..Prompt::default() };
        Ok((prompt, self.pipelines.for_completion(options, &self.guides, cancel)?))
    }

    fn chat(
        &self,
        messages: &[Message],
        options: &TextOptions,
        cancel: &CancelToken,
    ) -> Result<(Prompt, ReplyPlan)> {
        let format = self.chat_format(options)?;
        let render = |messages: &[Message]| {
            let (turn, prompt) = self.render(&format, messages, options, self.context, cancel)?;
            let count = prompt.tokens.len();
            Ok(((turn, prompt), count))
        };
        let ((turn, prompt), trimmed) = match options.trim {
            true => fit_turns(messages, self.context, options.max_tokens, render)?,
            false => (refuse_by_tail(messages, render).and_then(|()| render(messages))?.0, 0),
        };
        let boundaries =
            Boundaries::of_chat(&prompt.tokens, &turn.rendered, messages, &self.tokenizer.vocab);
        let plan = self.pipelines.for_chat(&format, turn, options, &self.guides, cancel)?;
        // Only now that the whole prompt is known to fit are its images decoded.
        prompt.media.iter().try_for_each(|placed| placed.prepare(cancel))?;
        Ok((Prompt { trimmed, boundaries, ..prompt }, plan))
    }

    /// Callers count in order to learn whether a chat fits, so one that does not is no error.
    fn count(
        &self,
        messages: &[Message],
        options: &TextOptions,
        cancel: &CancelToken,
    ) -> Result<usize> {
        let format = self.chat_format(options)?;
        let render =
            |messages: &[Message]| self.render(&format, messages, options, self.context, cancel);
        match refuse_by_tail(messages, render).and_then(|()| render(messages)) {
            Err(Error::ContextExceeded { tokens, .. }) => Ok(tokens),
            rendered => rendered.map(|(_, prompt)| prompt.tokens.len()),
        }
    }

    fn chat_format(&self, options: &TextOptions) -> Result<Arc<ChatFormat>> {
        let Some(source) = &options.template else {
            return self.format.clone().map_err(Error::model);
        };
        // The lock is not held while compiling, which a template can make endless.
        let kept = self.other_format.lock().clone();
        if let Some((_, format)) = kept.filter(|(known, _)| known == source) {
            return Ok(format);
        }
        let format = Template::from_source(&self.model, source).and_then(ChatFormat::new);
        let format = Arc::new(format.map_err(|cause| Error::invalid("template", cause))?);
        *self.other_format.lock() = Some((source.clone(), Arc::clone(&format)));
        Ok(format)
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
        // Templates drop the thinking from the assistant's text, so only the others' is sure to stay.
        let shown = messages.iter().filter(|message| message.role != Role::Assistant);
        let texts: Vec<_> = (shown.flat_map(|message| &message.content))
            .filter_map(|part| if let Part::Text(text) = part { Some(text.as_str()) } else { None })
            .collect();
        if texts.iter().map(|text| text.len()).sum::<usize>() > SIZE_UP_ABOVE {
            self.tokenizer.refuse_far_too_long(&texts, context, cancel)?;
        }
        let mut turn = format.render(messages, options, &self.tokenizer, &self.guides)?;
        let (media, salt) = (std::mem::take(&mut turn.media), Salt::new(&options.cache_salt));
        let prompt = self.tokenize(&turn.rendered.prompt, media, &salt, context, cancel)?;
        Ok((turn, prompt))
    }

    /// Tokenizes a rendered conversation, and puts its images and sounds at their marks.
    fn tokenize(
        &self,
        rendered: &str,
        media: Vec<Part>,
        salt: &Salt,
        context: usize,
        cancel: &CancelToken,
    ) -> Result<Prompt> {
        if rendered.matches(MEDIA_MARK).count() != media.len() || rendered.ends_with(MEDIA_MARK) {
            return Err(Error::invalid(
                "messages",
                "the chat template has no place for one of their images or sounds",
            ));
        }
        let stretches: Vec<_> = rendered.split(MEDIA_MARK).collect();
        if !media.is_empty() {
            self.tokenizer.refuse_far_too_long(&stretches, context, cancel)?;
        }
        let tokens = match stretches[0] {
            "" if !media.is_empty() => self.tokenizer.vocab.required_bos().into_iter().collect(),
            opening => self.tokenizer.encode_prompt(opening, context, cancel)?,
        };
        let (mut prompt, count) = (Prompt { tokens, ..Prompt::default() }, media.len());
        for (done, (part, text)) in (1..).zip(media.into_iter().zip(&stretches[1..])) {
            let encoder = self.encoder.as_ref().ok_or_else(super::media::unreadable_part)?;
            encoder.place(part, salt, &mut prompt.tokens, &mut prompt.media, cancel)?;
            prompt.tokens.extend(self.tokenizer.encode_escaped(text, cancel)?);
            // A sound has to be decoded to be measured, so the rest are estimated.
            if prompt.tokens.len() > 2 * context {
                return Err(Error::context_exceeded(prompt.tokens.len() * count / done, context));
            }
        }
        if prompt.tokens.len() >= context {
            Err(Error::context_exceeded(prompt.tokens.len(), context))
        } else {
            Ok(prompt)
        }
    }
}
