//! `/v1/messages`. The Python tests check its JSON against Anthropic's own types.

use serde_json::{Value, json};

use super::recipes::{hello, plain_caller, thinker};
use super::rig::{Answer, CHAT, Rig, chat, joined, kinds, long_chat, weather_schema, with};

const MESSAGES: &str = "/v1/messages";
const COUNT: &str = "/v1/messages/count_tokens";

fn tools() -> Value {
    json!([{ "name": "get_weather", "description": "Weather.", "input_schema": weather_schema() }])
}

#[track_caller]
fn fails(answer: &Answer, status: u16, kind: &str) -> Value {
    let mut body = answer.parsed();
    assert_eq!(
        (answer.status, &body["type"], &body["error"]["type"]),
        (status, &json!("error"), &json!(kind)),
        "{body}"
    );
    body["error"].take()
}

#[test]
fn blocks_make_the_prompt_that_the_same_chat_makes_and_are_counted_so() {
    let rig = Rig::of(thinker());
    let expected = rig.post(CHAT, &long_chat()).ok()["usage"]["prompt_tokens"].as_u64().unwrap();
    let call = |id, city| json!({ "type": "tool_use", "id": id, "name": "get_weather", "input": { "city": city } });
    let text =
        |text| json!({ "type": "text", "text": text, "cache_control": { "type": "ephemeral" } });
    let thought = json!({ "type": "thinking", "thinking": "Two calls.", "signature": "x" });
    let request = json!({
        "system": [text("Be brief.")],
        "tools": tools(),
        "thinking": { "type": "adaptive" },
        "metadata": { "user_id": "7" },
        "messages": [
            { "role": "user", "content": "Paris?" },
            { "role": "user", "content": [text("And Rome?")] },
            { "role": "assistant", "content": [thought, { "type": "redacted_thinking", "data": "x" }, text("Looking."), call("a", "Paris"), call("b", "Rome")] },
            { "role": "user", "content": [
                { "type": "tool_result", "tool_use_id": "a", "content": "Sunny" },
                text("Thanks"),
                { "type": "tool_result", "tool_use_id": "b", "is_error": true, "content": [text("no data")] },
            ] },
        ],
    });
    let answer = rig.post(MESSAGES, &request);
    let usage = &answer.ok()["usage"];
    assert_eq!(
        (&usage["input_tokens"], &usage["cache_read_input_tokens"]),
        (&json!(1), &json!(expected - 1))
    );
    let in_messages = ["cache_control", "content[].cache_control", "data"]
        .map(|it| format!("messages[].content[].{it}"));
    assert_eq!(
        answer.ignored(),
        [&in_messages[0], &in_messages[1], &in_messages[2], "metadata", "system[].cache_control"]
    );
    assert_eq!(rig.post(COUNT, &request).ok(), json!({ "input_tokens": expected }));
    let start = rig.stream(MESSAGES, &request).next().unwrap();
    assert_eq!(start["message"]["usage"]["input_tokens"], expected);
}

#[test]
fn a_chat_above_the_context_is_counted_and_refused_in_the_words_that_tools_look_for() {
    let rig = Rig::of(hello());
    let of_length =
        |length| json!({ "messages": [{ "role": "user", "content": "x".repeat(length) }] });
    let count = |length| rig.post(COUNT, &of_length(length)).ok()["input_tokens"].as_u64().unwrap();
    assert_eq!(count(20_000) - count(1), 19_999);
    let error = fails(&rig.post(MESSAGES, &of_length(5000)), 400, "invalid_request_error");
    assert!(error["message"].as_str().unwrap().starts_with("prompt is too long"));
}

#[test]
fn a_model_thinks_only_when_asked_and_within_its_budget() {
    let rig = Rig::of(thinker());
    assert_eq!(rig.post(MESSAGES, &chat(json!({}))).ok()["content"][0]["type"], "text");
    let enabled =
        |budget| chat(json!({ "thinking": { "type": "enabled", "budget_tokens": budget } }));
    assert_eq!(rig.post(MESSAGES, &enabled(1)).ok()["content"][0]["thinking"], "Two and");
    let events = Vec::from_iter(rig.stream(MESSAGES, &enabled(1024)));
    let block = ["content_block_start", "content_block_delta", "content_block_stop"];
    assert_eq!(
        kinds(&events),
        [&["message_start"][..], &block, &block, &["message_delta", "message_stop"]].concat()
    );
    assert_eq!(
        [joined(&events, "/delta/thinking"), joined(&events, "/delta/text")],
        ["Two and two.", "Four."]
    );

    let rig = Rig::of(hello());
    for route in [MESSAGES, COUNT] {
        let unable = rig.post(route, &enabled(1024));
        assert_eq!((unable.status, unable.ignored()), (200, vec!["thinking"]));
    }
}

#[test]
fn each_ending_has_its_stop_reason() {
    let rig = Rig::of(hello());
    for (more, expected) in [
        (json!({}), json!(["Hello there!", "end_turn", null])),
        (json!({ "max_tokens": 1 }), json!(["Hello", "max_tokens", null])),
        (json!({ "stop_sequences": ["zzz", "ere"] }), json!(["Hello th", "stop_sequence", "ere"])),
    ] {
        let whole = rig.post(MESSAGES, &chat(more.clone())).ok();
        assert_eq!(
            json!([whole["content"][0]["text"], whole["stop_reason"], whole["stop_sequence"]]),
            expected
        );
        let events = Vec::from_iter(rig.stream(MESSAGES, &chat(more)));
        let end = &events[events.len() - 2]["delta"];
        assert_eq!(
            json!([joined(&events, "/delta/text"), end["stop_reason"], end["stop_sequence"]]),
            expected
        );
    }
}

#[test]
fn calls_come_one_block_after_another_and_a_cut_one_never_starts_a_second() {
    let rig = Rig::of(plain_caller());
    let request = chat(json!({ "tools": tools() }));
    let whole = rig.post(MESSAGES, &request).ok();
    assert_eq!(
        (&whole["content"][1]["input"], &whole["stop_reason"]),
        (&json!({ "city": "Rome" }), &json!("tool_use"))
    );
    let events = Vec::from_iter(rig.stream(MESSAGES, &request));
    assert_eq!(joined(&events, "/delta/partial_json"), r#"{"city": "Paris"}{"city": "Rome"}"#);
    assert!(events.iter().filter_map(|event| event["index"].as_u64()).is_sorted());

    let cut = Vec::from_iter(rig.stream(MESSAGES, &with(request, json!({ "max_tokens": 2 }))));
    assert_eq!(
        [joined(&cut, "/content_block/name"), joined(&cut, "/delta/stop_reason")],
        ["get_weather", "max_tokens"]
    );
}

#[test]
fn a_last_message_of_the_assistants_is_continued() {
    let rig = Rig::of(hello());
    let count = |last: &str| {
        let messages =
            json!([{ "role": "user", "content": "hi" }, { "role": "assistant", "content": last }]);
        rig.post(COUNT, &json!({ "messages": messages })).ok()["input_tokens"].as_u64().unwrap()
    };
    let fresh = rig.post(COUNT, &chat(json!({}))).ok()["input_tokens"].as_u64().unwrap();
    assert_eq!([count(""), count("Well,")], [fresh, fresh + 5]);
}

#[test]
fn every_error_has_this_apis_shape_and_the_key_can_be_in_its_header() {
    let rig = Rig::with([("parrot", hello())], |config| {
        (config.api_key, config.max_body) = (Some("sesame".into()), 2000);
    });
    let send = |method, path, request: &Value| {
        let headers = [
            ("x-api-key", "sesame"),
            ("authorization", "Bearer other"),
            ("anthropic-version", "2023-06-01"),
        ];
        rig.send(method, path, &headers, request.to_string().as_bytes())
    };
    send("POST", "/v1/messages?beta=true", &chat(json!({}))).ok();
    fails(
        &rig.send("POST", "/messages", &[("x-api-key", "wrong")], b"{}"),
        401,
        "authentication_error",
    );
    fails(&rig.get("/v1/messages/batches"), 404, "not_found_error");
    fails(&send("POST", "/v1/files", &json!({})), 404, "not_found_error");
    fails(
        &send("POST", MESSAGES, &json!({ "system": "x".repeat(2000) })),
        413,
        "request_too_large",
    );

    let block = |block| json!({ "messages": [{ "role": "user", "content": [block] }] });
    let schema = json!({ "type": "json_schema", "schema": { "$ref": "#/missing" } });
    for (field, wrong) in [
        ("messages", json!({ "messages": [] })),
        (
            "messages[0].content[0].tool_use_id",
            block(json!({ "type": "tool_result", "tool_use_id": "none" })),
        ),
        ("messages[0].content[0].type", block(json!({ "type": "tool_use" }))),
        (
            "messages[0].content[0].source.type",
            block(json!({ "type": "image", "source": { "type": "url" } })),
        ),
        (
            "messages[0].content[0].source.type",
            block(json!({ "type": "document", "source": { "type": "base64" } })),
        ),
        (
            "tools[0].type",
            json!({ "tools": [{ "type": "web_search_20250305", "name": "web_search" }] }),
        ),
        (
            "tools[0].input_schema",
            json!({ "tools": [{ "name": "a", "input_schema": { "type": "thing" } }] }),
        ),
        ("stop_sequences", json!({ "stop_sequences": [""] })),
        ("output_config.format", json!({ "output_config": { "format": schema } })),
        ("container", json!({ "container": "a" })),
    ] {
        let error = fails(&send("POST", MESSAGES, &chat(wrong)), 400, "invalid_request_error");
        assert!(error["param"].as_str().unwrap().starts_with(field), "{field}: {error}");
    }
}
