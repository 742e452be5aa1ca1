//! Turns a chat or completion request into a generation that is ready to run.

use std::cell::{OnceCell, RefCell};
use std::collections::HashSet;
use std::rc::Rc;

use lariat_core::{
    CancelToken, Capabilities, Error, Feature, Format, Message, Part, Result, Sampling,
    TextOptions, fit_turns,
};

use super::generation::{Generation, Prompt, Voice};
use super::media::Senses;
use crate::Header;
use crate::chat::{ChatFormat, Thoughts, Turn, TurnMarks, answer_format, must_call};
use crate::ffi::{Grammar, Model, Rendered, Sampler, Template, Token};
use crate::literal::{MEDIA_MARK, keep_controls};
use crate::reply::{Chooser, Guides, Reader, Rule, Syntax, Thinking};
use crate::tokenizer::Tokenizer;

pub struct Prompter {
    model: Rc<Model>,
    tokenizer: Rc<Tokenizer>,
    /// The model's own format, or why it has none.
    format: Result<Rc<ChatFormat>, String>,
    /// The latest template override. Compiling one renders it dozens of times.
    other_format: RefCell<Option<(String, Rc<ChatFormat>)>>,
    senses: Option<Rc<Senses>>,
    guides: OnceCell<Result<Guides>>,
    recommended: Sampling,
    context: usize,
}

impl Prompter {
    pub fn new(
        model: &Rc<Model>,
        header: &Header,
        tokenizer: &Rc<Tokenizer>,
        senses: Option<Rc<Senses>>,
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
            senses,
            guides: OnceCell::new(),
            recommended: header.recommended_sampling(),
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
        Senses::describe(self.senses.as_deref(), capabilities);
        capabilities.set(
            Speculation,
            self.model.is_recurrent().then_some("a recurrent model cannot take a wrong guess back"),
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
        let rule = options
            .format
            .as_ref()
            .map_or(Ok(Rule::Free), |format| self.format_rule(format, cancel))?;
        let reader = Reader::new(Syntax::Plain, options, Vec::new(), Vec::new());
        let voice = self.voice(options, rule, Thinking::default(), reader, &[])?;
        Ok(Generation::new(
            Prompt { tokens, ..Prompt::default() },
            voice,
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
        let voice = self.chat_voice(&format, turn, options, cancel)?;
        Ok(Generation::new(
            Prompt { trimmed, ..prompt },
            voice,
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
        let refused =
            |cause| Error::invalid("messages", format!("the chat template refused them: {cause}"));
        let turn = format.render(messages, options, &self.tokenizer.controls).map_err(refused)?;
        self.tokenize(&turn.rendered.prompt, messages, context, cancel).map(|prompt| (turn, prompt))
    }

    /// Tokenizes a rendered conversation, and puts its images and sounds at their marks.
    fn tokenize(
        &self,
        rendered: &str,
        messages: &[Message],
        context: usize,
        cancel: &CancelToken,
    ) -> Result<Prompt> {
        let media: Vec<_> = messages
            .iter()
            .flat_map(|message| &message.content)
            .filter(|part| !matches!(part, Part::Text(_)))
            .collect();
        if rendered.matches(MEDIA_MARK).count() != media.len() || rendered.ends_with(MEDIA_MARK) {
            return Err(Error::invalid(
                "messages",
                "the chat template has no place for one of their images or sounds",
            ));
        }
        let mut stretches = rendered.split(MEDIA_MARK);
        let tokens =
            self.tokenizer.encode_prompt(stretches.next().unwrap_or_default(), context, cancel)?;
        let mut prompt = Prompt { tokens, ..Prompt::default() };
        for (part, text) in media.into_iter().zip(stretches) {
            let senses = self.senses.as_ref().ok_or_else(crate::backend::wrong_job)?;
            senses.place(part, &mut prompt.tokens, &mut prompt.media, cancel)?;
            self.tokenizer.refuse_far_too_long(text, context, cancel)?;
            prompt.tokens.extend(self.tokenizer.encode_escaped(text, cancel)?);
        }
        if prompt.tokens.len() >= context {
            Err(Error::context_exceeded(prompt.tokens.len(), context))
        } else {
            Ok(prompt)
        }
    }

    fn chat_voice(
        &self,
        format: &ChatFormat,
        turn: Turn,
        options: &TextOptions,
        cancel: &CancelToken,
    ) -> Result<Voice> {
        let (thoughts, may_call) =
            (Thoughts::new(&turn.rendered), !options.callable_tools().is_empty());
        let Rendered { stops, preserved, grammar, triggers, thinks, thought_ends, parser, .. } =
            turn.rendered;
        if options.reasoning == Some(true) && !thinks {
            return Err(Error::unsupported(Feature::Reasoning, NO_THINKING));
        }
        if options.reasoning_budget.is_some() && thinks && thoughts.is_none() {
            return Err(Error::unsupported(
                Feature::ReasoningBudget,
                "the chat template does not mark where thinking starts",
            ));
        }
        // Some templates have no switch, so a thought that starts anyway is ended at once.
        let budget =
            if options.reasoning == Some(false) { Some(0) } else { options.reasoning_budget };

        let (rule, syntax) = match answer_format(options) {
            _ if turn.generic => (
                Rule::Guide(Box::new(self.guides()?.for_tools(options, cancel)?)),
                Syntax::GenericTools,
            ),
            Some(format) => (self.format_rule(format, cancel)?, Syntax::Plain),
            None if may_call && !grammar.is_empty() => {
                let grammar = Grammar::new(&self.tokenizer.vocab, &grammar, &triggers)
                    .map_err(|cause| Error::invalid("tools", cause))?;
                (
                    self.calls_rule(
                        grammar,
                        !triggers.is_empty(),
                        &turn.rendered.generation_prompt,
                    )?,
                    Syntax::Native(parser),
                )
            }
            None if may_call || thinks || !preserved.is_empty() => {
                (Rule::Free, Syntax::Native(parser))
            }
            None => (Rule::Free, Syntax::Plain),
        };
        let is_led = rule.covers_answer() || must_call(options);
        let marks = if is_led || thoughts.is_some() && budget.is_some() {
            format.marks(must_call(options) && !turn.generic).clone()
        } else {
            TurnMarks::default()
        };
        let thinking = Thinking { thoughts, marks, budget, may_call, is_led };
        let (stops, preserved) =
            if rule.covers_answer() { Default::default() } else { (stops, preserved) };
        let mut reader = Reader::new(syntax, options, stops, thought_ends);
        reader.drops_first_space = answer_format(options).is_none()
            && !turn.rendered.prompt.ends_with(char::is_whitespace);
        self.voice(options, rule, thinking, reader, &preserved)
    }

    /// A grammar that covers the whole turn starts with the part that the prompt already has.
    fn calls_rule(
        &self,
        mut grammar: Grammar,
        lazy: bool,
        generation_prompt: &str,
    ) -> Result<Rule> {
        if !lazy && !generation_prompt.is_empty() {
            let mut tokens = self.tokenizer.encode_continuation(generation_prompt).into_iter();
            tokens.try_for_each(|token| grammar.accept(token)).map_err(Error::inference)?;
        }
        Ok(Rule::Calls { grammar, lazy })
    }

    fn format_rule(&self, format: &Format, cancel: &CancelToken) -> Result<Rule> {
        match format {
            Format::Gbnf(source) => Grammar::new(&self.tokenizer.vocab, source, &[])
                .map(Rule::Grammar)
                .map_err(|cause| {
                    Error::invalid("format", format!("the GBNF grammar is invalid: {cause}"))
                }),
            _ => Ok(Rule::Guide(Box::new(self.guides()?.for_format(format, cancel)?))),
        }
    }

    fn guides(&self) -> Result<&Guides> {
        self.guides
            .get_or_init(|| Guides::new(&self.tokenizer.vocab))
            .as_ref()
            .map_err(Error::clone)
    }

    fn voice(
        &self,
        options: &TextOptions,
        rule: Rule,
        thinking: Thinking,
        reader: Reader,
        preserved: &[String],
    ) -> Result<Voice> {
        let vocab = self.tokenizer.vocab.clone();
        let mut sampling = options.sampling.or(&self.recommended);
        sampling.seed = sampling.seed.or(options.reproducible.then_some(0));
        // A caller's grammar counts a control token's spelling as text, so it has to be shown.
        let shown = (!matches!(rule, Rule::Grammar(_))).then(|| {
            preserved
                .iter()
                .flat_map(|spelling| self.tokenizer.encode(spelling))
                .collect::<HashSet<_>>()
        });
        let chooser = Chooser::new(
            &self.tokenizer,
            Sampler::new(&vocab, &sampling, self.context)?,
            rule,
            thinking,
        );
        Ok(Voice { vocab, chooser, reader, shown })
    }
}

const NO_THINKING: &str = "the chat template has no place for thinking";
