//! Where a reply's thinking starts and ends.

use serde_json::{Value, json};

use crate::ffi::{Rendered, Template, TemplateInput};

/// Longer than any tag, with a turn's header before it.
const TAIL_BYTES: usize = 256;

/// What a template writes on the way to an answer, or to a tool's name. Lariat writes it itself
/// when the reply has to go there.
#[derive(Debug, Clone, Default)]
pub struct TurnMarks {
    /// From the generation prompt, if there is no thinking.
    pub opening: String,
    /// From the end of the thinking up to and including its end tag.
    pub end_thought: String,
    /// From there on.
    pub after_thought: String,
}

const THOUGHT: &str = "sample-thought";
const GOAL: &str = "sample_goal";

impl TurnMarks {
    pub fn to_answer(template: &Template) -> Self {
        Self::find(template, Vec::new(), json!({ "content": GOAL })).unwrap_or_default()
    }

    pub fn to_call(template: &Template) -> Self {
        let parameters = json!({ "type": "object", "properties": {} });
        let tool = json!({ "type": "function", "function": { "name": GOAL, "description": "?", "parameters": parameters } });
        let call = json!({ "type": "function", "id": "a2345678z", "function": { "name": GOAL, "arguments": "{}" } });
        Self::find(template, vec![tool], json!({ "content": "", "tool_calls": [call] }))
            .unwrap_or_default()
    }

    /// Renders a sample reply with and without a thought, and sees what comes before its goal.
    fn find(template: &Template, tools: Vec<Value>, mut reply: Value) -> Option<Self> {
        let question = TemplateInput { tools, ..TemplateInput::sample() };
        let asked = template.apply(&question).ok()?;
        let mut render = |thought: &str| {
            (reply["role"], reply["reasoning_content"]) = ("assistant".into(), thought.into());
            let sample = TemplateInput {
                messages: json!([question.messages[0], reply]),
                finished: true,
                ..question.clone()
            };
            template.apply(&sample).map(|rendered| rendered.prompt).unwrap_or_default()
        };
        let up_to_goal = |text: Option<&str>| {
            text.and_then(|text| text.split_once(GOAL))
                .map(|(marks, _)| marks.to_owned())
                .unwrap_or_default()
        };
        let opening = up_to_goal(render("").strip_prefix(&asked.prompt));
        let bridge = if asked.thinks {
            up_to_goal(render(THOUGHT).split_once(THOUGHT).map(|(_, rest)| rest))
        } else {
            String::new()
        };
        let end = asked.thought_ends.first().map_or("", String::as_str);
        let (spacing, after) = bridge.split_once(end).unwrap_or_default();
        Some(Self {
            opening: if opening.trim().is_empty() { String::new() } else { opening },
            end_thought: format!("{spacing}{end}"),
            after_thought: after.to_owned(),
        })
    }
}

/// Follows a reply's bytes in and out of thinking.
#[derive(Clone)]
pub struct Thoughts {
    pub start: String,
    pub ends: Vec<String>,
    pub inside: bool,
    /// How many thoughts have ended, the prompt's own included.
    pub ended: usize,
    header: String,
    /// Inside, the last bytes. Outside, the first bytes since the last thought.
    seen: Vec<u8>,
}

impl Thoughts {
    /// `None` if the format has no tags to tell thinking by.
    pub fn new(rendered: &Rendered) -> Option<Self> {
        let (start, ends) = (rendered.thought_start.trim(), &rendered.thought_ends);
        if start.is_empty() || ends.is_empty() || ends.iter().any(String::is_empty) {
            return None;
        }
        let begun = rendered.generation_prompt.rsplit_once(start).map(|(_, thought)| thought);
        let ended = begun.is_some_and(|thought| ends.iter().any(|end| thought.contains(end)));
        Some(Self {
            start: start.to_owned(),
            ends: ends.clone(),
            inside: begun.is_some() && !ended,
            ended: ended.into(),
            header: rendered.generation_prompt.clone(),
            seen: Vec::new(),
        })
    }

    /// Takes a token's bytes. If they end a thought, returns those that came after its end tag.
    pub fn observe(&mut self, piece: &[u8]) -> Option<String> {
        if !self.inside && self.seen.len() > TAIL_BYTES {
            return None;
        }
        self.seen.extend(piece);
        let seen = String::from_utf8_lossy(&self.seen).into_owned();
        if !self.inside {
            // A start tag in the middle of an answer is only being quoted.
            self.inside = seen
                .strip_prefix(&self.header)
                .unwrap_or(&seen)
                .trim_start()
                .starts_with(&self.start);
        }
        if !self.inside {
            return None;
        }
        let Some((_, beyond)) = self.ends.iter().find_map(|end| seen.split_once(end)) else {
            self.seen.drain(..self.seen.len().saturating_sub(TAIL_BYTES));
            return None;
        };
        (self.inside, self.ended, self.seen) = (false, self.ended + 1, beyond.into());
        Some(beyond.to_owned())
    }
}
