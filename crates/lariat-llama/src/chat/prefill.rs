//! Writes the start of the assistant's message into the prompt, for the reply to continue.
//!
//! The template renders the earlier messages and opens a turn. Lariat then adds what the model
//! would write on its way to the text, and the text itself, which no template gets to trim.

use lariat_core::{Error, Message, Result};
use serde_json::json;

use super::{ChatFormat, Thoughts};
use crate::control_escape::ControlSpellings;
use crate::ffi::{Parsed, Rendered, TemplateInput};

/// Takes the place of a caller's text or thought for the parser, which would find markup in it.
pub const STAND_IN: &str = "x";
const THOUGHT: &str = "sample-thought";
const TEXT: &str = "sample_text";

/// The part of a turn that the caller wrote.
pub struct Prefill {
    /// The markup from the generation prompt to the text or, if there is none, to the thought.
    pub markup: String,
    /// What the template's parser reads in the markup and the stand-in. `None` if it does not take
    /// the stand-in for what it is.
    pub parsed: Option<Parsed>,
    /// Empty if the reply continues the thought.
    pub text: String,
    /// Where the reply is in its thinking. There is no more once the text has begun.
    pub thoughts: Option<Thoughts>,
}

/// What a template writes before a thought, and from there or from the start to the text.
struct Markup {
    to_thought: Option<String>,
    to_text: String,
}

impl Prefill {
    /// Adds `message` to the prompt, and to the generation prompt, which is the prompt's end.
    pub fn write(
        message: &Message,
        rendered: &mut Rendered,
        format: &ChatFormat,
        settings: &TemplateInput,
        controls: &ControlSpellings,
    ) -> Result<Self> {
        let (text, has_thought) = (message.text(), !message.reasoning.is_empty());
        let read = |markup: Markup| (markup.parsed(rendered, text.is_empty()), markup);
        let from_tags = || read(Markup::from_tags(format, rendered, has_thought));
        // Some templates write the last message as a thought, whatever it is.
        let (parsed, markup) = match Markup::from_sample(format, settings, has_thought).map(read) {
            Some(sampled @ (Some(_), _)) => sampled,
            Some(sampled) => Some(from_tags()).filter(|it| it.0.is_some()).unwrap_or(sampled),
            None => from_tags(),
        };
        let thought = markup.to_thought.clone().map(|to| to + &controls.escape(&message.reasoning));
        let mut thoughts = Thoughts::new(rendered).filter(|_| text.is_empty());
        let written = match (thought, &mut thoughts) {
            (Some(thought), Some(thoughts)) if parsed.is_some() => {
                thoughts.inside = true;
                thought
            }
            _ if text.is_empty() => {
                let reason = "the message is only a thought, and this turn has no place for one";
                return Err(Error::unsupported("continue_final_message", reason));
            }
            (thought, _) => thought.unwrap_or_default() + &markup.to_text + &controls.escape(&text),
        };
        rendered.prompt += &written;
        rendered.generation_prompt += &written;
        Ok(Self { markup: markup.joined(text.is_empty()), parsed, text, thoughts })
    }
}

impl Markup {
    fn joined(&self, ends_in_thought: bool) -> String {
        let to_text = if ends_in_thought { "" } else { &self.to_text };
        self.to_thought.clone().unwrap_or_default() + to_text
    }

    fn parsed(&self, rendered: &Rendered, ends_in_thought: bool) -> Option<Parsed> {
        let start = self.joined(ends_in_thought) + STAND_IN;
        // A reply may end anywhere in its text.
        let parsed = rendered.parser.parse(&start, ends_in_thought).ok()?;
        let last = if ends_in_thought { &parsed.reasoning } else { &parsed.text };
        last.ends_with(STAND_IN).then_some(parsed)
    }

    /// Exact, but only where the template writes a finished turn the way that it opens one.
    fn from_sample(
        format: &ChatFormat,
        settings: &TemplateInput,
        has_thought: bool,
    ) -> Option<Self> {
        let question =
            TemplateInput { messages: TemplateInput::sample().messages, ..settings.clone() };
        let thought = if has_thought { THOUGHT } else { "" };
        let reply = json!({ "role": "assistant", "content": TEXT, "reasoning_content": thought });
        let messages = json!([question.messages[0], reply]);
        let asked = format.template.apply(&question).ok()?.prompt;
        let answered =
            format.template.apply(&TemplateInput { messages, finished: true, ..question });
        let answered = answered.ok()?.prompt;
        let (markup, _) = answered.strip_prefix(&asked)?.split_once(TEXT)?;
        let (to_thought, to_text) = match has_thought {
            true => markup.split_once(THOUGHT).map(|(to, from)| (Some(to.to_owned()), from))?,
            false => (None, markup),
        };
        Some(Self { to_thought, to_text: to_text.to_owned() })
    }

    fn from_tags(format: &ChatFormat, rendered: &Rendered, has_thought: bool) -> Self {
        let marks = format.marks(false);
        let leave_thought = format!("{}{}", marks.end_thought, marks.after_thought);
        let opening = &rendered.generation_prompt;
        let is_closed = rendered.thought_ends.iter().any(|end| opening.contains(end.as_str()));
        let (to_thought, to_text) = match Thoughts::new(rendered) {
            Some(thoughts) if thoughts.inside => (has_thought.then(String::new), leave_thought),
            _ if is_closed => {
                let rest = marks.after_thought.trim_start();
                (None, if opening.ends_with(rest) { String::new() } else { rest.to_owned() })
            }
            Some(_) if has_thought => (Some(rendered.thought_start.clone()), leave_thought),
            _ if opening.ends_with(&marks.opening) => (None, String::new()),
            _ => (None, marks.opening.clone()),
        };
        Self { to_thought, to_text }
    }
}
