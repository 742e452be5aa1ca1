//! Decides how a request's tokens are chosen and read.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::rc::Rc;

use lariat_core::{CancelToken, Error, Feature, Format, Result, Sampling, TextOptions};

use crate::chat::{ChatFormat, Thoughts, Turn, TurnMarks, answer_format, must_call};
use crate::ffi::{Grammar, Rendered, Sampler, Token, Vocab};
use crate::reply::{Chooser, Guides, Reader, Rule, Syntax, Thinking, respaced};
use crate::tokenizer::Tokenizer;

pub const NO_THINKING: &str = "the chat template has no place for thinking";

/// How tokens become a reply.
pub struct ReplyPipeline {
    pub vocab: Vocab,
    pub chooser: Chooser,
    pub reader: Reader,
    /// The control tokens that the reader sees, or `None` for all.
    pub shown: Option<HashSet<Token>>,
}

pub struct ReplyPipelines {
    tokenizer: Rc<Tokenizer>,
    /// Made on first use, since that reads the whole vocabulary.
    guides: OnceCell<Result<Guides>>,
    recommended: Sampling,
    context: usize,
}

impl ReplyPipelines {
    pub fn new(tokenizer: &Rc<Tokenizer>, recommended: Sampling, context: usize) -> Self {
        Self { tokenizer: Rc::clone(tokenizer), guides: OnceCell::new(), recommended, context }
    }

    pub fn for_completion(
        &self,
        options: &TextOptions,
        cancel: &CancelToken,
    ) -> Result<ReplyPipeline> {
        let rule = options
            .format
            .as_ref()
            .map_or(Ok(Rule::Free), |format| self.format_rule(format, cancel))?;
        let reader = Reader::new(Syntax::Plain, options, Vec::new(), Vec::new());
        self.pipeline(options, rule, Thinking::default(), reader, &[])
    }

    pub fn for_chat(
        &self,
        format: &ChatFormat,
        mut turn: Turn,
        options: &TextOptions,
        cancel: &CancelToken,
    ) -> Result<ReplyPipeline> {
        let may_call = !options.callable_tools().is_empty();
        let begun = turn.prefill.as_ref().map(|it| it.text.clone()).filter(|it| !it.is_empty());
        let thoughts = match &mut turn.prefill {
            Some(prefill) => prefill.thoughts.take(),
            None => Thoughts::new(&turn.rendered),
        };
        let Rendered { stops, preserved, triggers, thinks, thought_ends, parser, .. } =
            turn.rendered;
        if options.reasoning == Some(true) && !thinks {
            return Err(Error::unsupported(Feature::Reasoning, NO_THINKING));
        }
        if options.reasoning_budget.is_some() && thinks && thoughts.is_none() && begun.is_none() {
            return Err(Error::unsupported(
                Feature::ReasoningBudget,
                "the chat template does not mark where thinking starts",
            ));
        }
        // Some templates have no switch, so a thought that starts anyway is ended at once.
        let budget =
            if options.reasoning == Some(false) { Some(0) } else { options.reasoning_budget };

        let is_parsable = turn.prefill.as_ref().is_none_or(|prefill| prefill.parsed.is_some());
        let (mut rule, syntax) = match (answer_format(options), turn.calls) {
            _ if turn.generic => (
                Rule::Guide(Box::new(self.guides()?.for_tools(options, cancel)?)),
                Syntax::GenericTools,
            ),
            (Some(format), _) => (self.format_rule(format, cancel)?, Syntax::Plain),
            (None, Some(grammar)) => (
                self.calls_rule(grammar, !triggers.is_empty(), &turn.rendered.generation_prompt)?,
                Syntax::Native(parser),
            ),
            _ if is_parsable && (may_call || thinks || !preserved.is_empty()) => {
                (Rule::Free, Syntax::Native(parser))
            }
            _ => (Rule::Free, Syntax::Plain),
        };
        if let Some((text, format)) = begun.as_ref().zip(answer_format(options)) {
            self.skip_prefill(&mut rule, text, format)?;
        }
        let is_led = begun.is_none() && (rule.covers_answer() || must_call(options));
        let marks = if is_led || thoughts.is_some() && budget.is_some() {
            format.marks(must_call(options) && !turn.generic).clone()
        } else {
            TurnMarks::default()
        };
        let thinking = Thinking { thoughts, marks, budget, may_call, is_led };
        let stops = if rule.covers_answer() { Vec::new() } else { stops };
        let preserved = if matches!(syntax, Syntax::Native(_)) { preserved } else { Vec::new() };
        let mut reader = Reader::new(syntax, options, stops, thought_ends);
        reader.drops_first_space = answer_format(options).is_none()
            && !turn.rendered.prompt.ends_with(char::is_whitespace);
        if let Some(prefill) = &turn.prefill {
            reader.resume(prefill);
        }
        self.pipeline(options, rule, thinking, reader, &preserved)
    }

    /// A format applies to the whole message, so the reply takes it up where the caller left off.
    fn skip_prefill(&self, rule: &mut Rule, text: &str, format: &Format) -> Result<()> {
        let is_json = matches!(format, Format::Json | Format::JsonSchema(_));
        let text = if is_json { respaced(text) } else { text.to_owned() };
        rule.skip(&text, &self.tokenizer)?.then_some(()).ok_or_else(|| {
            let order = if is_json { ", with properties in the schema's order" } else { "" };
            let reason =
                format!("the last message is not the start of a reply in the format{order}");
            Error::invalid("continue_final_message", reason)
        })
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

    fn pipeline(
        &self,
        options: &TextOptions,
        rule: Rule,
        thinking: Thinking,
        reader: Reader,
        preserved: &[String],
    ) -> Result<ReplyPipeline> {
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
        Ok(ReplyPipeline { vocab, chooser, reader, shown })
    }
}
