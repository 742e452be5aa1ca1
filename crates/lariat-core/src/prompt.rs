//! Brings a conversation into the one form that every runtime hands to its chat template.

use crate::{Error, Message, Part, Result, Role, TextOptions};

/// The messages with neighbouring text parts joined by a line break, as llama-server joins them,
/// with `{}` for missing arguments, and with no system message between a call and its results.
pub fn normalized(messages: &[Message]) -> Vec<Message> {
    let (mut normal, mut waiting) = (Vec::with_capacity(messages.len()), Vec::new());
    for message in messages {
        let mut message = message.clone();
        for part in std::mem::take(&mut message.content) {
            append(&mut message.content, [part], "\n");
        }
        for call in &mut message.tool_calls {
            call.arguments = call.arguments_json().to_owned();
        }
        match message.role {
            Role::System => waiting.push(message),
            Role::Tool => normal.push(message),
            _ => normal.extend(waiting.drain(..).chain([message])),
        }
    }
    normal.append(&mut waiting);
    normal
}

/// Adds parts to a message's content. Where text meets text, `separator` goes between them.
pub(crate) fn append(
    content: &mut Vec<Part>,
    parts: impl IntoIterator<Item = Part>,
    separator: &str,
) {
    let mut parts = parts.into_iter();
    match (content.last_mut(), parts.next()) {
        (Some(Part::Text(text)), Some(Part::Text(more))) => {
            text.extend([if text.is_empty() { "" } else { separator }, &more]);
        }
        (_, first) => content.extend(first),
    }
    content.extend(parts);
}

/// The finished messages, and the one that the reply continues, if it does.
pub fn split_unfinished<'a>(
    messages: &'a [Message],
    options: &TextOptions,
) -> Result<(&'a [Message], Option<Message>)> {
    let Some((last, finished)) = messages.split_last().filter(|_| options.continue_final_message)
    else {
        return Ok((messages, None));
    };
    let fault = if last.role != Role::Assistant {
        "the last message must be the assistant's"
    } else if !last.tool_calls.is_empty() {
        "the last message calls a tool, so it is finished"
    } else if !last.content.iter().all(|part| matches!(part, Part::Text(_))) {
        "the last message must hold only text"
    } else {
        let is_begun = !last.text().is_empty() || !last.reasoning.is_empty();
        let begun = normalized(std::slice::from_ref(last)).pop().filter(|_| is_begun);
        return Ok((finished, begun));
    };
    Err(Error::invalid("continue_final_message", fault))
}
