//! Gathers the items of a Responses or Messages request into the messages of a chat.

use lariat::{Message, Role};

use crate::error::FieldNames;

#[derive(Default)]
pub struct Conversation {
    pub messages: Vec<Message>,
    /// The place in the request at which each message starts.
    origins: Vec<String>,
}

impl Conversation {
    /// These APIs split a reply into its thinking, its text and each call, which a template wants as
    /// one message. Templates also want speakers to alternate, so a user's neighbouring items are joined.
    pub fn push(&mut self, origin: &str, message: Message) {
        let joins = matches!(message.role, Role::User | Role::Assistant);
        match self.messages.last_mut().filter(|last| joins && last.role == message.role) {
            Some(last) => {
                last.content.extend(message.content);
                last.reasoning += &message.reasoning;
                last.tool_calls.extend(message.tool_calls);
            }
            None => {
                self.messages.push(message);
                self.origins.push(origin.to_owned());
            }
        }
    }

    /// Has the library's errors name the request's own fields. `list` holds the items, and `call_id`
    /// is what a tool's result calls the id of its call.
    pub fn finish(self, names: &mut FieldNames, list: &str, call_id: &str) -> Vec<Message> {
        for (index, (message, origin)) in self.messages.iter().zip(self.origins).enumerate() {
            if message.role == Role::Tool {
                names.add(
                    format_args!("messages[{index}].tool_call_id"),
                    format_args!("{origin}.{call_id}"),
                );
            }
            names.add(format_args!("messages[{index}]"), origin);
        }
        names.add_conversation(list);
        self.messages
    }
}

/// An item that is only thinking.
pub fn thought(text: String) -> Message {
    let mut message = Message::from_parts(Role::Assistant, []);
    message.reasoning = text;
    message
}

/// An item that is only a call.
pub fn call(call: lariat::ToolCall) -> Message {
    let mut message = Message::from_parts(Role::Assistant, []);
    message.tool_calls.push(call);
    message
}
