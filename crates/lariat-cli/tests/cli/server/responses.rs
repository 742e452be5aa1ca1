//! `/v1/responses`. The Python tests check its JSON against OpenAI's own types.

use serde_json::{Value, json};

use super::recipes::{hello, plain_caller, thinker};
use super::rig::{CHAT, Rig, joined, kinds, long_chat, weather_schema, with};

const RESPONSES: &str = "/v1/responses";

fn ask(more: Value) -> Value {
    with(json!({ "input": "hi" }), more)
}

fn tools() -> Value {
    json!([{ "type": "function", "name": "get_weather", "description": "Weather.", "parameters": weather_schema() }])
}

#[test]
fn items_make_the_prompt_that_the_same_chat_makes() {
    let rig = Rig::of(thinker());
    let expected = rig.post(CHAT, &long_chat()).ok()["usage"]["prompt_tokens"].as_u64().unwrap();
    let call = |id, city| json!({ "type": "function_call", "call_id": id, "name": "get_weather", "arguments": json!({ "city": city }).to_string() });
    let input = json!([
        { "role": "user", "content": "Paris?" },
        { "type": "message", "role": "user", "content": [{ "type": "input_text", "text": "And Rome?" }] },
        { "type": "reasoning", "id": "rs_1", "summary": [{ "type": "summary_text", "text": "Two calls." }], "encrypted_content": "x" },
        { "role": "assistant", "status": "completed", "phase": "commentary", "content": [{ "type": "output_text", "text": "Looking.", "annotations": [] }] },
        call("a", "Paris"),
        call("b", "Rome"),
        { "type": "function_call", "status": "incomplete", "arguments": "{\"ci" },
        { "type": "function_call_output", "call_id": "a", "output": "Sunny" },
        { "type": "function_call_output", "call_id": "b", "output": [{ "type": "input_text", "text": "Error:\nno data" }] },
        { "role": "user", "content": "Thanks" },
    ]);
    let answer = rig
        .post(RESPONSES, &json!({ "instructions": "Be brief.", "input": input, "tools": tools() }));
    let usage = &answer.ok()["usage"];
    assert_eq!(usage["input_tokens"], expected);
    assert_eq!(usage["input_tokens_details"]["cached_tokens"], expected - 1);
    assert_eq!(
        answer.ignored(),
        ["input[].arguments", "input[].encrypted_content", "input[].phase"]
    );
}

#[test]
fn thinking_is_an_item_or_its_summary_and_is_limited_by_the_effort() {
    let rig = Rig::of(thinker());
    let whole = rig.post(RESPONSES, &ask(json!({}))).ok();
    assert_eq!(
        whole["output"][0]["content"][0],
        json!({ "type": "reasoning_text", "text": "Two and two." })
    );
    assert_eq!(whole["output"][1]["content"][0]["text"], "Four.");
    assert!(
        (2..=4).contains(
            &whole["usage"]["output_tokens_details"]["reasoning_tokens"].as_u64().unwrap()
        )
    );

    let events = Vec::from_iter(
        rig.stream(RESPONSES, &ask(json!({ "reasoning": { "summary": "auto", "effort": "low" } }))),
    );
    let names =
        Vec::from_iter(kinds(&events).into_iter().map(|kind| kind.trim_start_matches("response.")));
    let expected = "created in_progress output_item.added reasoning_summary_part.added reasoning_summary_text.delta \
        reasoning_summary_text.done reasoning_summary_part.done output_item.done output_item.added content_part.added \
        output_text.delta output_text.done content_part.done output_item.done completed";
    assert_eq!(names.join(" "), expected);
    assert!(events.iter().enumerate().all(|(index, event)| event["sequence_number"] == index));
    assert_eq!(joined(&events, "/delta"), "Two and two.Four.");

    let none = rig.post(RESPONSES, &ask(json!({ "reasoning": { "effort": "none" } }))).ok();
    assert_eq!(none["output"][0]["type"], "message");
    let unable =
        Rig::of(hello()).post(RESPONSES, &ask(json!({ "reasoning": { "effort": "high" } })));
    assert_eq!(
        (&unable.ok()["status"], unable.ignored()),
        (&json!("completed"), vec!["reasoning.effort"])
    );
}

#[test]
fn no_call_is_completed_unless_the_reply_is() {
    let rig = Rig::of(plain_caller());
    let items = |request: &Value| {
        let done =
            rig.stream(RESPONSES, request).filter(|it| it["type"] == "response.output_item.done");
        Vec::from_iter(
            done.map(|event| json!([event["item"]["status"], event["item"]["arguments"]])),
        )
    };
    let (paris, rome) = (r#"{"city": "Paris"}"#, r#"{"city": "Rome"}"#);
    assert_eq!(
        items(&ask(json!({ "tools": tools() }))),
        [json!(["completed", paris]), json!(["completed", rome])]
    );

    let cut = ask(json!({ "tools": tools(), "max_output_tokens": 2 }));
    assert_eq!(items(&cut), [json!(["incomplete", paris])]);
    let last = rig.stream(RESPONSES, &cut).last().unwrap();
    assert_eq!(last["type"], "response.incomplete");
    assert_eq!(last["response"]["incomplete_details"]["reason"], "max_output_tokens");
    rig.post(RESPONSES, &ask(json!({ "previous_response_id": last["response"]["id"] }))).ok();
    assert_eq!(rig.post(RESPONSES, &cut).ok()["output"], json!([]));
}

#[test]
fn a_stored_response_can_be_continued_referred_to_read_and_deleted() {
    let rig = Rig::of(hello());
    let first = rig
        .post(
            RESPONSES,
            &ask(json!({ "instructions": "Not carried on.", "metadata": { "run": "7" } })),
        )
        .ok();
    let (id, path) = (&first["id"], format!("{RESPONSES}/{}", first["id"].as_str().unwrap()));
    assert_eq!((rig.get(&path).ok(), &first["metadata"]["run"]), (first.clone(), &json!("7")));

    let turns = |reply: Value| json!([{ "role": "user", "content": "hi" }, reply, { "role": "user", "content": "hi" }]);
    let tokens = |request| rig.post(RESPONSES, &request).ok()["usage"]["input_tokens"].take();
    let expected = tokens(json!({ "input": turns(first["output"][0].clone()) }));
    assert_eq!(tokens(ask(json!({ "previous_response_id": id }))), expected);
    let reference = json!({ "type": "item_reference", "id": first["output"][0]["id"] });
    assert_eq!(tokens(json!({ "input": turns(reference.clone()) })), expected);
    rig.post(RESPONSES, &json!({ "input": [reference, reference] })).refuses("input[1].id");

    assert_eq!(rig.send("DELETE", &path, &[], b"").ok()["deleted"], true);
    rig.get(&path).fails(404, "not_found");
    rig.post(RESPONSES, &json!({ "input": [reference] })).fails(404, "not_found");
    let unkept = rig.post(RESPONSES, &ask(json!({ "store": false }))).ok();
    for id in [id, &unkept["id"]] {
        rig.post(RESPONSES, &ask(json!({ "previous_response_id": id })))
            .fails(400, "previous_response_not_found");
    }
}

#[test]
fn what_cannot_be_honoured_is_refused_by_its_own_name() {
    let rig = Rig::of(hello());
    let part = |part| json!({ "input": [{ "role": "user", "content": [part] }] });
    let format = |schema| json!({ "text": { "format": { "type": "json_schema", "name": "x", "schema": schema } } });
    let output = json!({ "type": "function_call_output", "call_id": "none", "output": "" });
    let allowed = json!({ "type": "allowed_tools", "mode": "auto", "tools": [{ "type": "function", "name": "other" }] });
    for (field, wrong) in [
        ("input", json!({ "input": null })),
        ("input[0].type", json!({ "input": [{ "type": "web_search_call" }] })),
        (
            "input[1].call_id",
            json!({ "instructions": "a", "input": [{ "role": "user", "content": "b" }, output] }),
        ),
        (
            "input[0].arguments",
            json!({ "input": [{ "type": "function_call", "call_id": "a", "name": "f", "arguments": "{" }] }),
        ),
        ("input[0].content[0].type", part(json!({ "type": "input_file" }))),
        (
            "input[0].content[0].image_url",
            part(json!({ "type": "input_image", "image_url": "a.png" })),
        ),
        ("input", part(json!({ "type": "input_image", "image_url": "data:;base64,AAAA" }))),
        ("tools[0].type", json!({ "tools": [{ "type": "web_search" }] })),
        ("tools[0].name", json!({ "tools": [{ "type": "function", "name": "a b" }] })),
        ("tool_choice.tools[0].name", json!({ "tools": tools(), "tool_choice": allowed })),
        ("text.format", format(json!({ "$ref": "#/missing" }))),
        ("max_output_tokens", json!({ "max_output_tokens": 0 })),
        ("include", json!({ "include": ["message.output_text.logprobs"] })),
        ("background", json!({ "background": true })),
        ("conversation", json!({ "conversation": "conv_1" })),
        ("n", json!({ "n": 2 })),
    ] {
        for stream in [false, true] {
            rig.post(RESPONSES, &with(ask(wrong.clone()), json!({ "stream": stream })))
                .refuses(field);
        }
    }
}

#[test]
fn a_conversation_above_the_context_is_refused_or_trimmed() {
    let rig = Rig::of(hello());
    let turn = |role, length| json!({ "role": role, "content": "x".repeat(length) });
    let long = json!({ "input": [turn("user", 5000), turn("assistant", 1), turn("user", 1)] });
    rig.post(RESPONSES, &long).fails(400, "context_length_exceeded");
    assert_eq!(
        rig.post(RESPONSES, &with(long, json!({ "truncation": "auto" }))).ok()["trimmed_messages"],
        2
    );
}
