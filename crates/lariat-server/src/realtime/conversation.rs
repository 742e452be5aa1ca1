//! A session's items, and the messages that the model is given for them.

use std::collections::HashMap;

use axum::http::StatusCode;
use lariat::{Message, Role};

use super::item::{Body, Item};
use crate::error::{ApiError, Result};

/// Days of talk, or a few dozen photos.
const MAX_BYTES: usize = 32 << 20;
const MAX_ITEMS: usize = 10_000;
/// Templates refuse a call that has no result.
const NO_OUTPUT: &str = "Error: this call has no result yet";

#[derive(Default)]
pub struct Conversation {
    items: Vec<Item>,
    /// How many of the oldest items, system ones apart, no longer fit the model's context. It only
    /// grows, since a cut that moved with each turn would spoil the cached prefix.
    trimmed: usize,
}

/// What the model is given.
#[derive(Clone, Default, PartialEq)]
pub struct Prompt {
    pub messages: Vec<Message>,
    /// The id of the first item of each message that can be trimmed.
    pub origins: Vec<String>,
}

impl Conversation {
    pub fn check_room(&self, more_bytes: usize) -> Result {
        let bytes = self.items.iter().map(Item::bytes).sum::<usize>() + more_bytes;
        if self.items.len() < MAX_ITEMS && bytes <= MAX_BYTES {
            return Ok(());
        }
        let message = format!(
            "a conversation holds {MAX_ITEMS} items and {} MiB; delete some",
            MAX_BYTES >> 20
        );
        Err(ApiError::new(StatusCode::BAD_REQUEST, "conversation_full", message))
    }

    /// Adds a client's item after the one named, or first for `root`. Returns the id before it.
    pub fn insert(&mut self, item: Item, after: Option<&str>) -> Result<Option<String>> {
        self.check_room(item.bytes())?;
        if self.position(&item.id).is_some() {
            return Err(ApiError::invalid("item.id", "the conversation already has this id"));
        }
        let is_call = |other: &Item, id| matches!(&other.body, Body::Call(call) if call.id == id);
        if let Body::Output { call_id, .. } = &item.body
            && !self.items.iter().any(|other| is_call(other, call_id.as_str()))
        {
            return Err(ApiError::invalid("item.call_id", "the conversation has no such call"));
        }
        let at = match after {
            None => self.items.len(),
            Some("root") => 0,
            Some(id) => self.position(id).ok_or_else(|| missing("previous_item_id"))? + 1,
        };
        self.trimmed += usize::from(at < self.trimmed);
        self.items.insert(at, item);
        Ok(at.checked_sub(1).map(|before| self.items[before].id.clone()))
    }

    /// Adds an item of the server's at the end. Returns the id before it.
    pub fn push(&mut self, item: Item) -> Option<String> {
        let before = self.items.last().map(|last| last.id.clone());
        self.items.push(item);
        before
    }

    pub fn get(&mut self, id: &str) -> Result<&mut Item> {
        self.items.iter_mut().rfind(|item| item.id == id).ok_or_else(|| missing("item_id"))
    }

    pub fn id_before(&self, id: &str) -> Option<&str> {
        Some(&self.items[self.position(id)?.checked_sub(1)?].id)
    }

    pub fn remove(&mut self, id: &str) -> Result {
        let at = self.position(id).ok_or_else(|| missing("item_id"))?;
        self.trimmed -= usize::from(at < self.trimmed);
        self.items.remove(at);
        Ok(())
    }

    /// Notes that the model saw nothing before this item.
    pub fn trim_to(&mut self, id: &str) {
        self.trimmed = self.trimmed.max(self.position(id).unwrap_or(0));
    }

    /// The items that the model still sees.
    pub fn visible(&self) -> impl Iterator<Item = &Item> + Clone {
        let (old, recent) = self.items.split_at(self.trimmed);
        old.iter().filter(|item| matches!(item.body, Body::Message(Role::System, _))).chain(recent)
    }

    fn position(&self, id: &str) -> Option<usize> {
        self.items.iter().rposition(|item| item.id == id)
    }
}

impl Prompt {
    /// Items come in the order of events. Templates need each result straight after its call, and
    /// many need the two sides to take turns.
    pub fn new<'a>(instructions: &str, items: impl Iterator<Item = &'a Item> + Clone) -> Self {
        let output = |item: &'a Item| match &item.body {
            Body::Output { call_id, output } => Some((call_id.as_str(), output.as_str())),
            _ => None,
        };
        let outputs: HashMap<_, _> = items.clone().filter_map(output).collect();
        let mut turns: Vec<(&str, Message)> = Vec::new();
        let mut is_answered = false;
        for item in items {
            let message = match &item.body {
                // The arguments of a call that was cut short are not JSON.
                Body::Call(call) if item.status == "completed" => {
                    let mut message = Message::from_parts(Role::Assistant, []);
                    message.tool_calls.push(call.clone());
                    Some(message)
                }
                _ => item.to_message(),
            };
            is_answered |= matches!(item.body, Body::Output { .. });
            let Some(message) = message else { continue };
            let joins = |last: &Message| {
                let follows_calls = is_answered || message.tool_calls.is_empty();
                last.role == message.role && (last.tool_calls.is_empty() || !follows_calls)
            };
            match turns.last_mut().filter(|(_, last)| joins(last)) {
                Some((_, last)) => {
                    last.content.extend(message.content);
                    last.tool_calls.extend(message.tool_calls);
                }
                None => turns.push((&item.id, message)),
            }
            is_answered = false;
        }

        let mut prompt = Self::default();
        prompt.messages.extend((!instructions.is_empty()).then(|| Message::system(instructions)));
        for (id, message) in turns {
            let results: Vec<_> = (message.tool_calls.iter())
                .map(|call| {
                    Message::tool_result(&call.id, *outputs.get(&*call.id).unwrap_or(&NO_OUTPUT))
                })
                .collect();
            let count = usize::from(message.role != Role::System) + results.len();
            prompt.origins.extend(std::iter::repeat_n(id.to_owned(), count));
            prompt.messages.extend([message].into_iter().chain(results));
        }
        prompt
    }
}

fn missing(field: &str) -> ApiError {
    let message = "the conversation has no item of that id";
    ApiError::new(StatusCode::BAD_REQUEST, "item_not_found", message).param(field)
}

#[test]
fn results_follow_their_calls_and_the_sides_take_turns() {
    use super::item::Content;

    let said = |role, text: &str| Body::Message(role, vec![Content::Text(text.into())]);
    let call = |id: &str| Body::Call(lariat::ToolCall::new(id, "tool", "{}"));
    let output = |id: &str| Body::Output { call_id: id.into(), output: id.to_uppercase() };
    let items = [
        said(Role::User, "One"),
        said(Role::Assistant, ""),
        said(Role::User, "Two"),
        said(Role::Assistant, "Wait."),
        call("a"),
        call("b"),
        output("b"),
        call("c"),
        said(Role::User, "Well?"),
        output("c"),
    ];
    let items = items.map(|body| Item::new("completed", body));
    let prompt = Prompt::new("Be brief.", items.iter());
    let shown = |message: &Message| (message.role, message.text(), message.tool_calls.len());
    let expected = [
        (Role::System, "Be brief.", 0),
        (Role::User, "OneTwo", 0),
        (Role::Assistant, "Wait.", 2),
        (Role::Tool, NO_OUTPUT, 0),
        (Role::Tool, "B", 0),
        (Role::Assistant, "", 1),
        (Role::Tool, "C", 0),
        (Role::User, "Well?", 0),
    ];
    let expected = expected.map(|(role, text, calls)| (role, text.to_owned(), calls));
    assert_eq!(prompt.messages.iter().map(shown).collect::<Vec<_>>(), expected);

    let mut conversation = Conversation { items: items.to_vec(), trimmed: 0 };
    conversation.trim_to(&prompt.origins[6]);
    assert_eq!(Prompt::new("", conversation.visible()).messages, [Message::user("Well?")]);
}
