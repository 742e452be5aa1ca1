//! A model's chat format: how conversations and tools are written for it, and its thinking marked.

pub mod generic_tools;
mod thoughts;
mod wire;

use std::cell::OnceCell;

use lariat_core::{Format, Message, TextOptions, ToolChoice};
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
    ) -> Result<Turn, String> {
        let tools = options.callable_tools();
        let must_call = must_call(options);
        let mut dialogue =
            Dialogue { thinking: options.reasoning != Some(false), ..Dialogue::default() };
        dialogue.arguments = options
            .template_args
            .iter()
            .map(|(name, value)| (name.clone(), controls.escape_json(value.clone())))
            .collect();

        // A template's grammar cannot offer the choice between a call and a format.
        if self.has_tools && (tools.is_empty() || answer_format(options).is_none()) {
            let native = Dialogue {
                messages: wire::messages(messages, controls),
                tools: tools.iter().map(|tool| controls.escape_json(wire::tool(tool))).collect(),
                must_call,
                parallel_calls: self.has_parallel_calls && may_call_several(options),
                ..dialogue.clone()
            };
            let rendered = self.template.apply(&native)?;
            // llama.cpp gives no grammar when it cannot work out the template's calls.
            if !must_call || !rendered.grammar.is_empty() {
                return Ok(Turn { rendered, generic: false });
            }
        }
        dialogue.messages =
            wire::messages(&generic_tools::as_plain_chat(messages, &tools), controls);
        Ok(Turn { rendered: self.template.apply(&dialogue)?, generic: !tools.is_empty() })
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
