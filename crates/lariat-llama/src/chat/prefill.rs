//! Writes the start of the assistant's message into the prompt, for the reply to continue.
//!
//! The template renders the earlier messages and opens a turn. Lariat then adds what the model
//! would write on its way to the text, and the text itself, which no template gets to trim.

use lariat_core::{Error, Message, Result};
use serde_json::json;

use super::{ChatFormat, Thoughts};
use crate::ffi::{Dialogue, Rendered};
use crate::literal::ControlSpellings;

const THOUGHT: &str = "sample-thought";
const TEXT: &str = "sample_text";

/// The part of a turn that the caller wrote.
pub struct Prefill {
    /// The markup from the generation prompt to the text or, if there is none, to the thought.
    pub markup: String,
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
        settings: &Dialogue,
        controls: &ControlSpellings,
    ) -> Result<Self> {
        let (text, has_thought) = (message.text(), !message.reasoning.is_empty());
        let Markup { to_thought, to_text } = Markup::from_sample(format, settings, has_thought)
            .unwrap_or_else(|| Markup::from_tags(format, rendered, has_thought));
        let thought =
            |to_thought: &str| to_thought.to_owned() + &controls.escape(&message.reasoning);
        let mut thoughts = Thoughts::new(rendered).filter(|_| text.is_empty());
        let (written, markup) = match (to_thought, &mut thoughts) {
            (Some(to_thought), Some(thoughts)) => {
                thoughts.inside = true;
                (thought(&to_thought), to_thought)
            }
            _ if text.is_empty() => {
                let reason = "the message is only a thought, and this turn has no place for one";
                return Err(Error::unsupported("continue_final_message", reason));
            }
            (to_thought, _) => {
                let before = to_thought.as_deref().map(thought).unwrap_or_default();
                let markup = to_thought.unwrap_or_default() + &to_text;
                (before + &to_text + &controls.escape(&text), markup)
            }
        };
        rendered.prompt += &written;
        rendered.generation_prompt += &written;
        Ok(Self { markup, text, thoughts })
    }
}

impl Markup {
    /// Exact, but only where the template writes a finished turn the way that it opens one.
    fn from_sample(format: &ChatFormat, settings: &Dialogue, has_thought: bool) -> Option<Self> {
        let question = Dialogue { messages: Dialogue::sample().messages, ..settings.clone() };
        let thought = if has_thought { THOUGHT } else { "" };
        let reply = json!({ "role": "assistant", "content": TEXT, "reasoning_content": thought });
        let messages = json!([question.messages[0], reply]);
        let asked = format.template.apply(&question).ok()?.prompt;
        let answered = format.template.apply(&Dialogue { messages, finished: true, ..question });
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
