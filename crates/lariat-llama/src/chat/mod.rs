//! A model's chat format: how conversations and tools are written for it, and its thinking marked.

pub mod generic_tools;
mod prefill;
mod thoughts;
mod tool_schema;
mod wire;

use std::cell::OnceCell;

use lariat_core::prompt::{normalized, split_unfinished};
use lariat_core::{Error, Format, Message, Part, SystemPlacement, TextOptions, Tool, ToolChoice};
pub use prefill::Prefill;
use serde_json::json;
pub use thoughts::{Thoughts, TurnMarks};

use crate::ffi::{Dialogue, Rendered, Template};
use crate::literal::ControlSpellings;

/// A template, and what trying it out has shown. Errors are the template engine's words.
pub struct ChatFormat {
    template: Template,
    has_tools: bool,
    has_parallel_calls: bool,
    pub thinks: bool,
    to_answer: OnceCell<TurnMarks>,
    to_call: OnceCell<TurnMarks>,
}

/// A rendered conversation.
pub struct Turn {
    pub rendered: Rendered,
    /// Whether tools are in Lariat's own format rather than the template's.
    pub generic: bool,
    /// The images and sounds, in the order of their marks in the prompt.
    pub media: Vec<Part>,
    /// The start of the reply, if the caller wrote one.
    pub prefill: Option<Prefill>,
}

impl ChatFormat {
    pub fn new(template: Template) -> Result<Self, String> {
        let found = template.capabilities()?;
        Ok(Self {
            has_tools: found["supports_tools"] == true && found["supports_tool_calls"] == true,
            has_parallel_calls: found["supports_parallel_tool_calls"] == true,
            // A template may insist on arguments or a system message, so failing here is no fault.
            thinks: template.apply(&Dialogue::sample()).is_ok_and(|trial| trial.thinks),
            to_answer: OnceCell::new(),
            to_call: OnceCell::new(),
            template,
        })
    }

    pub fn marks(&self, to_call: bool) -> &TurnMarks {
        match to_call {
            true => self.to_call.get_or_init(|| TurnMarks::to_call(&self.template)),
            false => self.to_answer.get_or_init(|| TurnMarks::to_answer(&self.template)),
        }
    }

    pub fn render(
        &self,
        messages: &[Message],
        options: &TextOptions,
        controls: &ControlSpellings,
    ) -> Result<Turn, Error> {
        let (finished, unfinished) = split_unfinished(messages, options)?;
        let settings = Dialogue {
            thinking: options.reasoning != Some(false),
            arguments: (options.template_args.iter())
                .map(|(name, value)| (name.clone(), controls.escape_json(value.clone())))
                .collect(),
            ..Dialogue::default()
        };
        let mut turn = self.open_turn(finished, options, &settings, controls).map_err(|cause| {
            Error::invalid("messages", format!("the chat template refused them: {cause}"))
        })?;
        if let Some(message) = unfinished {
            let prefill = Prefill::write(&message, &mut turn.rendered, self, &settings, controls)?;
            turn.prefill = Some(prefill);
        }
        Ok(turn)
    }

    /// Renders the messages with their tools in the template's format, or else in Lariat's.
    fn open_turn(
        &self,
        messages: &[Message],
        options: &TextOptions,
        settings: &Dialogue,
        controls: &ControlSpellings,
    ) -> Result<Turn, String> {
        let tools = options.callable_tools();
        let must_call = must_call(options);
        // A template's grammar cannot offer the choice between a call and a format.
        if self.has_tools && (tools.is_empty() || answer_format(options).is_none()) {
            let native = Dialogue {
                tools: tools.iter().map(|tool| controls.escape_json(wire::tool(tool))).collect(),
                must_call,
                parallel_calls: self.has_parallel_calls && may_call_several(options),
                ..settings.clone()
            };
            match self.apply(normalized(messages), native, controls) {
                // llama.cpp gives no grammar when it cannot work out the template's calls.
                Ok(turn) if must_call && turn.rendered.grammar.is_empty() => {}
                // Some templates fail on a schema without a type, or with a reference.
                Err(cause) if !tools.is_empty() => {
                    tracing::warn!(
                        "tools are written in Lariat's format, as the template failed: {cause}"
                    );
                }
                outcome => return outcome,
            }
        }
        let plain = generic_tools::as_plain_chat(&normalized(messages), &tools);
        let turn = self.apply(plain, settings.clone(), controls)?;
        Ok(Turn { generic: !tools.is_empty(), ..turn })
    }

    /// Renders the messages with the system ones where this template shows them.
    fn apply(
        &self,
        messages: Vec<Message>,
        mut dialogue: Dialogue,
        controls: &ControlSpellings,
    ) -> Result<Turn, String> {
        // Whether there are tools matters to a template's system turn, but not which they are.
        let sample = Tool::new("sample", "?", json!({ "type": "object", "properties": {} }));
        let tools = Vec::from_iter(dialogue.tools.first().map(|_| wire::tool(&sample)));
        let (thinking, arguments) = (dialogue.thinking, dialogue.arguments.clone());
        let mut trial = Dialogue { tools, thinking, arguments, ..Dialogue::default() };
        let placement = SystemPlacement::choose(&messages, |outline| {
            trial.messages = wire::messages(outline, controls);
            self.template.apply(&trial).ok().map(|rendered| rendered.prompt)
        });
        let messages = placement.apply(messages);
        dialogue.messages = wire::messages(&messages, controls);
        let parts = messages.into_iter().flat_map(|message| message.content);
        Ok(Turn {
            rendered: self.template.apply(&dialogue)?,
            generic: false,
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
