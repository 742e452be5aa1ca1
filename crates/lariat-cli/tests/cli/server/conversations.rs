//! Conversations and schemas, as clients send them. A parrot's prompt has a token for each byte.

use lariat_fixtures::{CHATML, Parrot};
use serde_json::{Value, json};

use super::recipes::{caller, hello};
use super::rig::{CHAT, Rig, chat, joined};

fn said(role: &str, content: impl Into<Value>) -> Value {
    json!({ "role": role, "content": content.into() })
}

fn prompt_tokens(rig: &Rig, messages: Value) -> u64 {
    rig.post(CHAT, &json!({ "messages": messages })).ok()["usage"]["prompt_tokens"]
        .as_u64()
        .unwrap()
}

fn format(schema: Value) -> Value {
    chat(
        json!({ "response_format": { "type": "json_schema", "json_schema": { "name": "x", "schema": schema } } }),
    )
}

#[test]
fn a_developer_message_joins_the_system_one_where_the_template_takes_only_one() {
    for reaction in ["{% continue %}", "{{ raise_exception('No') }}"] {
        let guard = format!(
            "in messages %}}{{% if m.role == 'system' and not loop.first %}}{reaction}{{% endif %}}"
        );
        let rig = Rig::of(Parrot { template: CHATML.replace("in messages %}", &guard), ..hello() });
        assert_eq!(
            prompt_tokens(
                &rig,
                json!([said("system", "A"), said("developer", "B"), said("user", "c")])
            ),
            prompt_tokens(&rig, json!([said("system", "A\n\nB"), said("user", "c")])),
        );
    }
}

#[test]
fn text_parts_are_joined_by_a_line_break() {
    let rig = Rig::of(hello());
    let parts = ["Summarise", "The text"].map(|text| json!({ "type": "text", "text": text }));
    assert_eq!(
        prompt_tokens(&rig, json!([said("user", parts)])),
        prompt_tokens(&rig, json!([said("user", "Summarise\nThe text")])),
    );
}

#[test]
fn a_final_message_is_continued_only_when_that_is_asked_for() {
    let rig = Rig::of(Parrot::saying(["Paris", "\"}"]));
    let (question, start) = (said("user", "hi"), r#"{"city": ""#);
    let with = |mut more: Value| {
        more["messages"] = json!([question, said("assistant", start)]);
        more
    };
    let tokens = prompt_tokens(&rig, json!([question])) + start.len() as u64;
    for request in [
        with(json!({ "continue_final_message": true })),
        with(json!({ "continue_final_message": true, "add_generation_prompt": false })),
        with(
            json!({ "continue_final_message": true, "response_format": { "type": "json_object" } }),
        ),
    ] {
        let reply = rig.post(CHAT, &request).ok();
        assert_eq!(reply["choices"][0]["message"]["content"], "Paris\"}");
        assert_eq!(reply["usage"]["prompt_tokens"], tokens);
        let chunks: Vec<_> = rig.stream(CHAT, &request).collect();
        assert_eq!(joined(&chunks, "/choices/0/delta/content"), "Paris\"}");
    }
    let new_turn = rig.post(CHAT, &with(json!({ "add_generation_prompt": true }))).ok();
    assert_eq!(new_turn["usage"]["prompt_tokens"], tokens + 2 + "\nassistant\n".len() as u64);

    for contradiction in [true, false] {
        let both = json!({ "continue_final_message": contradiction, "add_generation_prompt": contradiction });
        rig.post(CHAT, &with(both)).refuses("add_generation_prompt");
    }
    rig.post(CHAT, &chat(json!({ "continue_final_message": true })))
        .refuses("continue_final_message");
}

#[test]
fn a_replayed_call_without_arguments_has_an_empty_object() {
    for recipe in [hello(), Parrot::agent(["ok"])] {
        let rig = Rig::of(recipe);
        let tokens = |arguments: Value| {
            let call = json!({ "id": "1", "type": "function", "function": { "name": "f", "arguments": arguments } });
            let result = json!({ "role": "tool", "tool_call_id": "1", "content": "9" });
            prompt_tokens(
                &rig,
                json!([said("user", "hi"), { "role": "assistant", "tool_calls": [call] }, result]),
            )
        };
        for arguments in [json!(""), json!(" "), json!("null"), json!(null), json!({})] {
            assert_eq!(tokens(arguments), tokens(json!("{}")));
        }
    }
}

#[test]
fn a_tool_in_another_dialect_is_accepted_and_its_calls_are_checked() {
    let rig = Rig::of(caller());
    let post = |pattern: &str| {
        let properties = json!({
            "city": { "type": "string", "pattern": pattern },
            "at": { "type": "array", "items": [{ "type": "number", "minimum": 0, "exclusiveMinimum": true }] },
        });
        let parameters = json!({ "type": "object", "properties": properties, "required": null });
        let tool = json!({ "type": "function", "function": { "name": "get_weather", "parameters": parameters } });
        rig.post(CHAT, &chat(json!({ "tools": [tool], "logprobs": true })))
    };
    for pattern in ["^(?!-)[A-Za-z-]+$", r"^[\w-.]+$"] {
        assert_eq!(post(pattern).ok()["choices"][0]["finish_reason"], "tool_calls");
    }
    let message = post("^(?!Rome)").fails(500, "inference_failed");
    assert!(message.contains("/city") && message.contains("^(?!Rome)"), "{message}");
}

#[test]
fn a_response_format_is_enforced_or_refused_with_its_field_and_cause() {
    let rig = Rig::of(Parrot::saying(["2", "3"]));
    let either = format(json!({ "oneOf": [{ "const": 1 }, { "const": 2 }] }));
    assert_eq!(rig.post(CHAT, &either).ok()["choices"][0]["message"]["content"], "2");
    for (part, cause) in [
        (json!({ "type": "array", "uniqueItems": true }), "uniqueItems"),
        (json!({ "type": "string", "pattern": "^(?!-)a$" }), "look-ahead"),
        (json!({ "type": "string", "format": "iban" }), "iban"),
    ] {
        let answer = rig.post(CHAT, &format(json!({ "properties": { "a": part } })));
        answer.refuses("response_format");
        assert!(
            answer.text().contains("#/properties/a") && answer.text().contains(cause),
            "{}",
            answer.text()
        );
    }
    let answer = rig.post(CHAT, &chat(json!({ "regex": "(?=a)a" })));
    answer.refuses("regex");
    assert!(answer.text().contains("look-ahead"), "{}", answer.text());
    let tools = json!([{ "type": "function", "function": { "name": "f" } }]);
    rig.post(CHAT, &chat(json!({ "grammar": "root ::= \"a\"", "tools": tools })))
        .refuses("grammar");
}

#[test]
fn a_name_that_a_decision_repeats_is_refused() {
    let rig = Rig::of(hello());
    let asked = r#"{"type": "choice", "instructions": "Who?", "criteria": {"a": null, "b": null}}"#;
    for (questions, field) in [
        (format!(r#""q": {asked}, "q": {asked}"#), "questions"),
        (format!(r#""q": {}"#, asked.replace("\"b\"", "\"a\"")), "questions.q.criteria"),
    ] {
        let body = format!(r#"{{"state": "x", "questions": {{{questions}}}}}"#);
        let answer = rig.send("POST", "/v1/systemone", &[], body.as_bytes());
        answer.refuses(field);
        assert!(answer.text().contains("appears twice"));
        assert!(serde_json::from_str::<lariat::DecisionRequest>(&body).is_err());
    }
}
