//! System messages reach every template, wherever they stand.

use lariat::{Engine, Error, Message, Part, Role, TextOptions, Tool, ToolCall};
use lariat_fixtures::{CHATML, Parrot};
use serde_json::json;

use crate::support::*;

/// `s`ystem, `u`ser, `a`ssistant, `c`all and `t`ool result.
pub const CONVERSATIONS: [&str; 12] =
    ["s", "su", "ssu", "us", "usu", "sau", "suasu", "uasau", "susaus", "suct", "ucst", "suctsau"];

/// With `is_padded`, each system and user message is longer by another power of two, so the
/// prompt grows by their sum only if it has each of them once. Returns that sum too.
pub fn conversation(roles: &str, is_padded: bool) -> (Vec<Message>, usize) {
    let mut padding = 0;
    let message = |role| {
        let mut text = String::from("w");
        if is_padded && "su".contains(role) {
            text += &"w".repeat(padding + 1);
            padding += padding + 1;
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
    (roles.chars().map(message).collect(), padding)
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

#[test]
fn no_real_template_loses_or_refuses_one() {
    let (engine, _file) = parrot_with(&Parrot::saying(["ok"]), |config| config.context(16));
    let clock = Tool::new("clock", "The time.", json!({ "type": "object", "properties": {} }));
    on_every_chat_template(|template| {
        for roles in CONVERSATIONS {
            let mut options = greedy(1).template(template);
            options.tools.extend(roles.contains('c').then(|| clock.clone()));
            let count = |messages| {
                prompt_tokens(&engine, messages, &options)
                    .map_err(|error| format!("{roles}: {error}"))
            };
            let (padded, padding) = conversation(roles, true);
            let growth = count(padded)? - count(conversation(roles, false).0)?;
            if growth != padding {
                return Err(format!("{roles}: the prompt grew by {growth}, not {padding}"));
            }
        }
        Ok(())
    });
}

#[test]
fn they_stay_in_place_or_are_merged_or_open_the_first_user_message() {
    let chat = [Message::system("A"), Message::user("b"), Message::system("C"), Message::user("d")];
    let only =
        |condition: &str| CHATML.replace("in messages", &format!("in messages if {condition}"));
    let refusing = format!(
        "{{% for m in messages[1:] if m.role == 'system' %}}{{{{ raise_exception('No') }}}}{{% endfor %}}{CHATML}"
    );
    let (engine, _file) = parrot(&Parrot::saying(["ok"]));
    for (template, turns) in [
        (CHATML.to_owned(), &["system\nA", "user\nb", "system\nC", "user\nd"][..]),
        (refusing, &["system\nA\n\nC", "user\nb\n\nd"]),
        (only("m.role != 'system'"), &["user\nA\n\nC\n\nb\n\nd"]),
    ] {
        let turns: String =
            turns.iter().map(|turn| format!("<|im_start|>{turn}<|im_end|>\n")).collect();
        assert_prompt(
            &engine,
            &chat,
            &greedy(1).template(template),
            &(turns + "<|im_start|>assistant\n"),
        );
    }
}

#[test]
fn text_parts_are_joined_by_a_line_break() {
    let parts = ["", "Summarise", "The text"].map(|text| Part::Text(text.into()));
    let message = Message::from_parts(Role::User, parts);
    assert_eq!(message.text(), "SummariseThe text");
    let expected = "<|im_start|>user\nSummarise\nThe text<|im_end|>\n<|im_start|>assistant\n";
    for recipe in [Parrot::saying(["ok"]), Parrot::agent(["ok"])] {
        assert_prompt(&parrot(&recipe).0, std::slice::from_ref(&message), &greedy(1), expected);
    }
}
