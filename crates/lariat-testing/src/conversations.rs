//! Conversations with system messages in every place, for each backend to render.

use lariat::{Engine, Error, Message, TextOptions, ToolCall};

use crate::end;

/// `s`ystem, `u`ser, `a`ssistant, `c`all and `t`ool result.
pub const CONVERSATIONS: [&str; 12] =
    ["s", "su", "ssu", "us", "usu", "sau", "suasu", "uasau", "susaus", "suct", "ucst", "suctsau"];

/// With `is_padded`, each system and user message is longer by another power of two, so the
/// prompt grows by their sum only if it has each of them once. Returns that sum too.
pub fn conversation(roles: &str, is_padded: bool) -> (Vec<Message>, usize) {
    let mut padding = 0;
    let message = |(index, role)| {
        // Mistral's templates find the last user message by comparing contents.
        let mut text = format!("w{index}");
        if is_padded && "su".contains(role) {
            text += &"w".repeat(padding + 1);
            padding = 2 * padding + 1;
        }
        match role {
            's' => Message::system(text),
            'u' => Message::user(text),
            'a' => Message::assistant(text),
            't' => Message::tool_result("1", text),
            _ => {
                let mut asked = Message::assistant("");
                asked.tool_calls.push(ToolCall::new("1", "clock", ""));
                asked
            }
        }
    };
    (roles.chars().enumerate().map(message).collect(), padding)
}

/// A prompt that does not fit is counted too, and sooner.
pub fn prompt_tokens(
    engine: &Engine,
    messages: Vec<Message>,
    options: &TextOptions,
) -> lariat::Result<usize> {
    match end(engine.chat_with(messages, options)) {
        Err(Error::ContextExceeded { tokens, .. }) => Ok(tokens),
        outcome => outcome.map(|reply| reply.usage.prompt_tokens),
    }
}
