//! The one rule by which system messages reach a chat template.
//!
//! Templates skip a later system message, refuse one, or have no system role at all, and what they
//! do can depend on the messages around it. So each placement is tried on an outline of the
//! conversation, and the first under which the template shows every system message is used.

use std::collections::HashSet;

use crate::prompt::append;
use crate::{Message, Part, Role, ToolCall};

/// With a number and a full stop, it stands for one system message in an outline.
const MARKER: &str = "sample-instruction-";
const PARAGRAPH: &str = "\n\n";

/// Where a conversation's system messages go.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SystemPlacement {
    /// Each stays where it is.
    AsGiven,
    /// They become one system message, at the start.
    Merged,
    /// They become the start of the first user message.
    InUserMessage,
}

impl SystemPlacement {
    /// `render` gives the prompt for some messages, or `None` if the template refuses them. A
    /// template that takes no placement gets the messages as they are, and says why itself.
    pub fn choose(
        messages: &[Message],
        mut render: impl FnMut(&[Message]) -> Option<String>,
    ) -> Self {
        let count = messages.iter().filter(|message| message.role == Role::System).count();
        let shows_all = |placement: &Self| {
            render(&placement.apply(outline(messages))).is_some_and(|prompt| {
                let numbers = prompt.split(MARKER).skip(1).filter_map(|rest| rest.split_once('.'));
                numbers.map(|(number, _)| number).collect::<HashSet<_>>().len() == count
            })
        };
        let placements = [Self::AsGiven, Self::Merged, Self::InUserMessage];
        placements.into_iter().filter(|_| count > 0).find(shows_all).unwrap_or(Self::AsGiven)
    }

    /// The conversation with its system messages in this place.
    pub fn apply(self, messages: Vec<Message>) -> Vec<Message> {
        if self == Self::AsGiven {
            return messages;
        }
        let (mut instructions, mut placed) = (Vec::new(), Vec::<Message>::new());
        let mut follows_system = false;
        for message in messages {
            let is_system = message.role == Role::System;
            match placed.last_mut() {
                _ if is_system => append(&mut instructions, message.content, PARAGRAPH),
                // Many templates insist that the two sides take turns.
                Some(last) if follows_system && is_one_turn(last, &message) => {
                    append(&mut last.content, message.content, PARAGRAPH);
                    last.reasoning += &message.reasoning;
                    last.tool_calls = message.tool_calls;
                }
                _ => placed.push(message),
            }
            follows_system = is_system;
        }
        match placed.first_mut() {
            _ if instructions.is_empty() => {}
            _ if self == Self::Merged => {
                placed.insert(0, Message::from_parts(Role::System, instructions));
            }
            Some(first) if first.role == Role::User => {
                let said = std::mem::replace(&mut first.content, instructions);
                append(&mut first.content, said, PARAGRAPH);
            }
            _ => placed.insert(0, Message::from_parts(Role::User, instructions)),
        }
        placed
    }
}

fn is_one_turn(first: &Message, second: &Message) -> bool {
    first.role == second.role && first.role != Role::Tool && first.tool_calls.is_empty()
}

/// The same roles and calls with next to no text, which is quick to render and holds no marker
/// but its own.
fn outline(messages: &[Message]) -> Vec<Message> {
    let outlined = |(index, message): (usize, &Message)| {
        let text = match message.role {
            Role::System => format!("{MARKER}{index}."),
            _ if !message.tool_calls.is_empty() => String::new(),
            _ => "?".into(),
        };
        let calls = message.tool_calls.iter().map(|call| ToolCall::new(&call.id, &call.name, "{}"));
        Message {
            tool_calls: calls.collect(),
            tool_call_id: message.tool_call_id.clone(),
            ..Message::from_parts(message.role, [Part::Text(text)])
        }
    };
    messages.iter().enumerate().map(outlined).collect()
}
