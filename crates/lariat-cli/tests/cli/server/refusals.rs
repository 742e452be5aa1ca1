//! Every field is honoured or refused by name.

use std::net::TcpListener;

use serde_json::{Value, json};

use super::recipes::hello;
use super::rig::{CHAT, Rig, chat};

fn with_part(part: Value) -> Value {
    json!({ "messages": [{ "role": "user", "content": [{ "type": "text", "text": "hi" }, part] }] })
}

#[test]
fn a_wrong_or_unsupported_field_is_a_400_that_names_it_streaming_or_not() {
    let rig = Rig::of(hello());
    let image = |image| with_part(json!({ "type": "image_url", "image_url": image }));
    let tool = |function| json!([{ "type": "function", "function": function }]);
    let schema =
        |schema| json!({ "type": "json_schema", "json_schema": { "name": "x", "schema": schema } });
    for (field, mut wrong) in [
        ("messages", json!({ "messages": [] })),
        ("messages", json!({ "messages": "hi" })),
        ("messages[0].role", json!({ "messages": [{ "role": "robot", "content": "hi" }] })),
        ("messages[0].content", json!({ "messages": [{ "role": "user" }] })),
        (
            "messages[0].mood",
            json!({ "messages": [{ "role": "user", "content": "hi", "mood": 1 }] }),
        ),
        ("messages[0].prefix", json!({ "messages": [{ "role": "assistant", "prefix": true }] })),
        (
            "messages[0].function_call",
            json!({ "messages": [{ "role": "assistant", "function_call": { "name": "a" } }] }),
        ),
        ("messages[0].tool_call_id", json!({ "messages": [{ "role": "tool", "content": "hi" }] })),
        ("messages[0].content[1].type", with_part(json!({ "type": "file" }))),
        (
            "messages[0].content[1].image_url.url",
            image(json!({ "url": "data:image/png;base64,%" })),
        ),
        (
            "messages[0].content[1].image_url.detail",
            image(json!({ "url": "data:;base64,AA", "detail": "blurred" })),
        ),
        ("messages", image(json!({ "url": "data:image/png;base64,AAAA" }))),
        ("temperature", json!({ "temperature": "hot" })),
        ("top_p", json!({ "top_p": 2 })),
        ("top_k", json!({ "top_k": 1.5 })),
        ("top_k", json!({ "top_k": -2 })),
        ("typical_p", json!({ "typical_p": 0.5 })),
        ("stop", json!({ "stop": [""] })),
        ("n", json!({ "n": 0 })),
        ("max_completion_tokens", json!({ "max_completion_tokens": 0 })),
        ("max_tokens", json!({ "max_completion_tokens": 1, "max_tokens": 2 })),
        ("logit_bias", json!({ "logit_bias": { "word": 1 } })),
        ("logit_bias", json!({ "logit_bias": { "999999": 1 } })),
        ("top_logprobs", json!({ "top_logprobs": 2 })),
        ("top_logprobs", json!({ "logprobs": true, "top_logprobs": 101 })),
        ("tools[0].type", json!({ "tools": [{ "type": "custom" }] })),
        ("tools[0].function.name", json!({ "tools": tool(json!({ "name": "a b" })) })),
        ("tool_choice", json!({ "tool_choice": "required" })),
        (
            "tool_choice",
            json!({ "tools": tool(json!({ "name": "a" })), "tool_choice": tool(json!({ "name": "b" }))[0] }),
        ),
        ("functions", json!({ "functions": [] })),
        ("response_format.type", json!({ "response_format": { "type": "yaml" } })),
        (
            "response_format",
            json!({ "response_format": schema(json!({ "type": "integer", "minimum": 5, "maximum": 1 })) }),
        ),
        ("json_schema", json!({ "json_schema": { "$ref": "#/$defs/missing" } })),
        ("grammar", json!({ "grammar": "root ::= (" })),
        ("grammar", json!({ "json_schema": {}, "grammar": "root ::= \"a\"" })),
        ("reasoning_effort", json!({ "reasoning_effort": "high" })),
        ("modalities", json!({ "modalities": ["text", "audio"] })),
        ("web_search_options", json!({ "web_search_options": {} })),
        ("mirostat", json!({ "mirostat": 2 })),
        ("ignore_eos", json!({ "ignore_eos": true })),
        ("stream_options.pace", json!({ "stream_options": { "pace": 1 } })),
    ] {
        for stream in [false, true] {
            wrong["stream"] = stream.into();
            println!("{wrong}");
            rig.post(CHAT, &chat(wrong.clone())).refuses(field);
        }
    }
}

#[test]
fn bookkeeping_nulls_and_neutral_values_are_accepted() {
    let more = json!({
        "model": "gpt-4o", "user": "ann", "metadata": { "run": "7" }, "store": true, "service_tier": "auto",
        "modalities": ["text"], "audio": null, "stop": null, "tools": [], "tool_choice": "none", "seed": -1,
        "parallel_tool_calls": true, "logprobs": false, "max_tokens": -1, "reasoning_effort": "none",
        "response_format": { "type": "text" }, "cache_prompt": true, "ignore_eos": false,
    });
    assert_eq!(
        Rig::of(hello()).post(CHAT, &chat(more)).ok()["choices"][0]["message"]["content"],
        "Hello there!"
    );
}

#[test]
fn a_prompt_above_the_context_is_a_status_even_when_streaming() {
    let rig = Rig::of(hello());
    let long =
        json!({ "messages": [{ "role": "user", "content": "x".repeat(5000) }], "stream": true });
    assert!(rig.post(CHAT, &long).fails(400, "context_length_exceeded").contains("4096"));
}

#[test]
fn no_url_is_fetched_and_no_path_is_read() {
    let rig = Rig::of(hello());
    let bait = TcpListener::bind("127.0.0.1:0").unwrap();
    let path = lariat_fixtures::SPOKEN_WAV;
    for place in [
        format!("http://{}/a.png", bait.local_addr().unwrap()),
        format!("file://{path}"),
        path.into(),
    ] {
        let image = with_part(json!({ "type": "image_url", "image_url": { "url": place } }));
        rig.post(CHAT, &image).refuses("messages[0].content[1].image_url.url");
        let audio = with_part(json!({ "type": "input_audio", "input_audio": { "data": place } }));
        rig.post(CHAT, &audio).refuses("messages[0].content[1].input_audio.data");
        rig.post("/v1/audio/speech", &json!({ "input": "hi", "voice": place })).refuses("voice");
    }
    bait.set_nonblocking(true).unwrap();
    assert!(bait.accept().is_err());
}

#[test]
fn broken_bodies_and_wrong_routes_get_openai_errors() {
    let rig = Rig::of(hello());
    for body in [b"{".as_slice(), b"[]", b"{\"messages\":\"\xFF\"}", b" "] {
        rig.send("POST", CHAT, &[], body).refuses("body");
    }
    rig.get("/v1/nothing").fails(404, "unknown_url");
    rig.get(CHAT).fails(405, "wrong_method");
    rig.post("/health", &json!({})).fails(405, "wrong_method");
    rig.post("/v1/embeddings", &json!({ "input": "hi" })).refuses("model");
    assert!(rig.post(CHAT, &chat(json!({ "seed": "é".repeat(100_000) }))).body.len() < 3000);

    let from_notepad = format!("\u{FEFF}{:#}\n", chat(json!({}))).replace('\n', "\r\n");
    rig.send("POST", CHAT, &[], from_notepad.as_bytes()).ok();
}
