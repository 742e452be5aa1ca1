//! A model's chat format: how conversations and tools are written for it, and its thinking marked.

pub mod generic_tools;
mod prefill;
mod thoughts;
mod tool_schema;
mod wire;

use std::sync::OnceLock;

use lariat_core::prompt::{normalized, split_unfinished};
use lariat_core::{
    Error, Format, Message, Part, Role, SystemPlacement, TextOptions, Tool, ToolChoice,
};
pub use prefill::{Prefill, STAND_IN};
use serde_json::json;
pub use thoughts::{Thoughts, TurnMarks};

use crate::control_escape::ControlSpellings;
use crate::ffi::{Rendered, Template, TemplateInput};
use crate::reply::{Calls, Guides};
use crate::tokenizer::Tokenizer;

/// A template, and what trying it out has shown. Errors are the template engine's words.
pub struct ChatFormat {
    template: Template,
    has_system_role: bool,
    has_tools: bool,
    has_parallel_calls: bool,
    pub thinks: bool,
    to_answer: OnceLock<TurnMarks>,
    to_call: OnceLock<TurnMarks>,
}

/// A rendered conversation.
pub struct Turn {
    pub rendered: Rendered,
    /// Whether tools are in Lariat's own format rather than the template's.
    pub generic: bool,
    /// The template's grammar for calls, if it has one and there are tools.
    pub calls: Option<Calls>,
    /// The images and sounds, in the order of their marks in the prompt.
    pub media: Vec<Part>,
    /// The start of the reply, if the caller wrote one.
    pub prefill: Option<Prefill>,
}

impl ChatFormat {
    pub fn new(template: Template) -> Result<Self, String> {
        let found = template.capabilities()?;
        Ok(Self {
            has_system_role: found["supports_system_role"] == true,
            has_tools: found["supports_tools"] == true && found["supports_tool_calls"] == true,
            has_parallel_calls: found["supports_parallel_tool_calls"] == true,
            // A template may insist on arguments or a system message, so failing here is no fault.
            thinks: template.apply(&TemplateInput::sample()).is_ok_and(|trial| trial.thinks),
            to_answer: OnceLock::new(),
            to_call: OnceLock::new(),
            template,
        })
    }

    pub fn marks(&self, to_call: bool) -> &TurnMarks {
        match to_call {
            true => self.to_call.get_or_init(|| TurnMarks::to_call(&self.template)),
            false => self.to_answer.get_or_init(|| TurnMarks::to_answer(&self.template)),
        }
    }

    /// Renders the messages with their tools in the template's format, or else in Lariat's.
    pub fn render(
        &self,
        messages: &[Message],
        options: &TextOptions,
        tokenizer: &Tokenizer,
        guides: &Guides,
    ) -> Result<Turn, Error> {
        let controls = &tokenizer.controls;
        let (finished, unfinished) = split_unfinished(messages, options)?;
        let settings = TemplateInput {
            thinking: options.reasoning != Some(false),
            arguments: (options.template_args.iter())
                .map(|(name, value)| (name.clone(), controls.escape_json(value.clone())))
                .collect(),
            ..TemplateInput::default()
        };
        let refused =
            |cause| Error::invalid("messages", format!("the chat template refused them: {cause}"));
        let prefilled = |mut turn: Turn| {
            let write =
                |message| Prefill::write(message, &mut turn.rendered, self, &settings, controls);
            turn.prefill = unfinished.as_ref().map(write).transpose()?;
            Ok::<_, Error>(turn)
        };
        let tools = options.callable_tools();
        // A template's grammar cannot offer the choice between a call and a format.
        if self.has_tools && (tools.is_empty() || answer_format(options).is_none()) {
            match self.with_own_tools(finished, options, &settings, controls, guides) {
                outcome if tools.is_empty() => return prefilled(outcome.map_err(refused)?),
                // llama.cpp gives no grammar when it cannot work out the template's calls.
                Ok(turn) if must_call(options) && turn.calls.is_none() => {}
                Ok(turn) => {
                    let turn = prefilled(turn)?;
                    // Only a parser that follows the caller's text can find a call after it.
                    if turn.prefill.as_ref().is_none_or(|prefill| prefill.parsed.is_some()) {
                        return Ok(turn);
                    }
                }
                // Some templates fail on a schema without a type, or with a reference.
                Err(cause) => tracing::warn!(
                    "tools are written in Lariat's format, as the template failed: {cause}"
                ),
            }
        }
        let plain = generic_tools::as_plain_chat(&normalized(finished), &tools);
        let turn = self.apply(plain, settings.clone(), controls).map_err(refused)?;
        prefilled(Turn { generic: !tools.is_empty(), ..turn })
    }

    /// Renders the messages with their tools in the template's format, and compiles its grammar.
    fn with_own_tools(
        &self,
        messages: &[Message],
        options: &TextOptions,
        settings: &TemplateInput,
        controls: &ControlSpellings,
        guides: &Guides,
    ) -> Result<Turn, String> {
        let tools = options.callable_tools();
        let input = TemplateInput {
            tools: tools.iter().map(|tool| controls.escape_json(wire::tool(tool))).collect(),
            must_call: must_call(options),
            parallel_calls: self.has_parallel_calls && may_call_several(options),
            ..settings.clone()
        };
        let mut turn = self.apply(normalized(messages), input, controls)?;
        let Rendered { grammar, triggers, .. } = &turn.rendered;
        if !tools.is_empty() && !grammar.is_empty() {
            turn.calls = Some(Calls::new(guides.for_gbnf(grammar)?, triggers)?);
        }
        Ok(turn)
    }

    /// Renders the messages with the system ones where this template shows them.
    fn apply(
        &self,
        messages: Vec<Message>,
        mut input: TemplateInput,
        controls: &ControlSpellings,
    ) -> Result<Turn, String> {
        // Whether there are tools matters to a template's system turn, but not which they are.
        let sample = Tool::new("sample", "?", json!({ "type": "object", "properties": {} }));
        let tools = Vec::from_iter(input.tools.first().map(|_| wire::tool(&sample)));
        let (thinking, arguments) = (input.thinking, input.arguments.clone());
        let mut trial = TemplateInput { tools, thinking, arguments, ..TemplateInput::default() };
        let placement = SystemPlacement::choose(&messages, |outline| {
            // llama.cpp would put it into whatever message comes next, even the assistant's.
            if !self.has_system_role && outline.iter().any(|message| message.role == Role::System) {
                return None;
            }
            trial.messages = wire::messages(outline, controls);
            let rendered = self.template.apply(&trial).ok()?;
            // Some templates open the model's turn only after the user's.
            let ends_in_system = outline.last().is_some_and(|last| last.role == Role::System);
            (!ends_in_system || !rendered.generation_prompt.is_empty()).then_some(rendered.prompt)
        });
        let messages = placement.apply(messages);
        input.messages = wire::messages(&messages, controls);
        let parts = messages.into_iter().flat_map(|message| message.content);
        Ok(Turn {
            rendered: self.template.apply(&input)?,
            generic: false,
            calls: None,
            media: parts.filter(|part| !matches!(part, Part::Text(_))).collect(),
            prefill: None,
        })
    }
}

pub fn must_call(options: &TextOptions) -> bool {
    matches!(options.tool_choice, ToolChoice::Required | ToolChoice::Named(_))
}

fn may_call_several(options: &TextOptions) -> bool {
    options.parallel_tool_calls != Some(false)
        && !matches!(options.tool_choice, ToolChoice::Named(_))
}

/// The format of the reply's text, unless the reply must be a call.
pub fn answer_format(options: &TextOptions) -> Option<&Format> {
    options.format.as_ref().filter(|_| !must_call(options))
}
