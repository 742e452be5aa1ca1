//! System messages are placed by the same rule as on llama.cpp.

use lariat::{Format, Message, Tool, ToolChoice};
use serde_json::json;

use super::{assert_unsupported, random, scripted};
use crate::support::conversations::{CONVERSATIONS, conversation, prompt_tokens};
use crate::support::*;

#[test]
fn no_template_loses_or_refuses_one() {
    let engine = random();
    let refuse = "{{ raise_exception('No') }}";
    for (is_unwanted, reaction) in [
        ("false", ""),
        ("m.role == 'system' and not loop.first", ""),
        ("m.role == 'system' and not loop.first", refuse),
        ("m.role == 'system'", ""),
        ("m.role == 'system'", refuse),
    ] {
        let options = greedy(1).template(format!(
            "{{% for m in messages %}}{{% if {is_unwanted} %}}{reaction}{{% else %}}<|im_start|>{{{{ m.role }}}}\n\
             {{% for p in m.content %}}{{{{ p.text }}}}{{% endfor %}}<|im_end|>\n{{% endif %}}{{% endfor %}}<|im_start|>assistant\n"
        ));
        for roles in CONVERSATIONS {
            let count = |messages| prompt_tokens(&engine, messages, &options).unwrap();
            let (padded, padding) = conversation(roles, true);
            let growth = count(padded) - count(conversation(roles, false).0);
            assert_eq!(growth, padding, "{roles} where {is_unwanted} {reaction}");
        }
    }
}

#[test]
fn a_final_message_is_not_continued() {
    let options = greedy(9).continue_final_message(true);
    let chat = [Message::user("hi"), Message::assistant("Hello")];
    assert_unsupported(scripted().chat_with(chat, &options), "continue_final_message");
}

#[test]
fn a_forced_call_takes_a_schema_that_the_runtime_cannot_enforce() {
    let city = json!({ "enum": ["Lima"], "pattern": r"^(?!-)[\w-.\s]+$" });
    let note = json!({ "type": "string", "pattern": r"^\S+ \S+$" });
    let schema =
        json!({ "properties": { "city": city }, "required": ["city"], "$defs": { "note": note } });
    let options = greedy(99).tool(Tool::new("f", "", schema)).tool_choice(ToolChoice::Required);
    let engine = scripted();
    assert_eq!(
        end(engine.chat_with("hi", &options)).unwrap().tool_calls[0].arguments,
        r#"{"city":"Lima"}"#
    );
    assert_unsupported(
        engine.chat_with("hi", &greedy(9).format(Format::JsonSchema(note))),
        "format",
    );
}
