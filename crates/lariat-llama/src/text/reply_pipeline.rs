//! Decides how a request's tokens are chosen and read.

use std::collections::HashSet;
use std::sync::Arc;

use lariat_core::{CancelToken, Error, Feature, Format, Result, Sampling, TextOptions};

use crate::chat::{ChatFormat, Thoughts, Turn, TurnMarks, answer_format, must_call};
use crate::ffi::{Rendered, Sampler, Token, Vocab};
use crate::reply::{Calls, Chooser, Guides, Reader, Rule, Syntax, Thinking, respaced};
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

/// What the choices of a request have in common: all of a pipeline but its sampler.
#[derive(Clone)]
pub struct ReplyPlan {
    rule: Rule,
    thinking: Thinking,
    reader: Reader,
    /// The spellings of the control tokens that the reader needs.
    preserved: Vec<String>,
}

pub struct ReplyPipelines {
    tokenizer: Arc<Tokenizer>,
    recommended: Sampling,
    context: usize,
}

impl ReplyPipelines {
    pub fn new(tokenizer: &Arc<Tokenizer>, recommended: Sampling, context: usize) -> Self {
        Self { tokenizer: Arc::clone(tokenizer), recommended, context }
    }

    pub fn for_completion(
        &self,
        options: &TextOptions,
        guides: &Guides,
        cancel: &CancelToken,
    ) -> Result<ReplyPlan> {
        let rule = match &options.format {
            Some(format) => Rule::Guide(guides.for_format(format, cancel)?.into()),
            None => Rule::Free,
        };
        let reader = Reader::new(Syntax::Plain, options, Vec::new(), Vec::new());
        Ok(ReplyPlan { rule, thinking: Thinking::default(), reader, preserved: Vec::new() })
    }

    pub fn for_chat(
        &self,
        format: &ChatFormat,
        mut turn: Turn,
        options: &TextOptions,
        guides: &Guides,
        cancel: &CancelToken,
    ) -> Result<ReplyPlan> {
        let may_call = !options.callable_tools().is_empty();
        let begun = turn.prefill.as_ref().map(|it| it.text.clone()).filter(|it| !it.is_empty());
        let thoughts = match &mut turn.prefill {
            Some(prefill) => prefill.thoughts.take(),
            None => Thoughts::new(&turn.rendered),
        };
        let Rendered { stops, preserved, thinks, thought_ends, parser, .. } = turn.rendered;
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
            _ if turn.generic => {
                (Rule::Guide(guides.for_tools(options, cancel)?.into()), Syntax::GenericTools)
            }
            (Some(format), _) => {
                (Rule::Guide(guides.for_format(format, cancel)?.into()), Syntax::Plain)
            }
            (None, Some(calls)) => {
                (self.calls_rule(calls, &turn.rendered.generation_prompt)?, Syntax::Native(parser))
            }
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
        Ok(ReplyPlan { rule, thinking, reader, preserved })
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
    fn calls_rule(&self, mut calls: Calls, generation_prompt: &str) -> Result<Rule> {
        if !calls.is_lazy() && !generation_prompt.is_empty() {
            let mut tokens = self.tokenizer.encode_continuation(generation_prompt)?.into_iter();
            tokens.try_for_each(|token| calls.guide.accept(token))?;
        }
        Ok(Rule::Calls(calls.into()))
    }

    pub fn start(
        &self,
        ReplyPlan { rule, thinking, reader, preserved }: ReplyPlan,
        options: &TextOptions,
        choice: usize,
    ) -> Result<ReplyPipeline> {
        let vocab = self.tokenizer.vocab.clone();
        let mut sampling = options.sampling.of_choice(choice).or(&self.recommended);
        sampling.seed = sampling.seed.or(options.reproducible.then_some(0));
        // A caller's grammar counts a control token's spelling as text, so it has to be shown.
        let shown = (!matches!(&rule, Rule::Guide(guide) if guide.spells_controls)).then(|| {
            let tokens = preserved.iter().flat_map(|spelling| self.tokenizer.encode(spelling));
            tokens.flatten().collect::<HashSet<_>>()
        });
        let sampler = Sampler::new(&vocab, &sampling, self.context)?;
        let chooser = Chooser::new(&self.tokenizer, sampler, rule, thinking)?;
        Ok(ReplyPipeline { vocab, chooser, reader, shown })
    }
}
