//! `/v1/chat/completions`. Tools and typed output are also tested through OpenAI's own client.

use lariat::ModelConfig;
use lariat_fixtures::SMOLLM2;
use serde_json::{Value, json};

use super::recipes::{caller, hello, thinker};
use super::rig::{CHAT, Rig, chat, joined};

fn content(reply: &Value, choice: usize) -> &str {
    reply["choices"][choice]["message"]["content"].as_str().unwrap()
}

#[test]
fn a_stream_opens_and_closes_each_choice_and_ends_with_the_usage() {
    let rig = Rig::of(hello());
    let request = chat(json!({ "n": 2, "stream_options": { "include_usage": true } }));
    let whole = rig.post(CHAT, &request).ok();
    let chunks: Vec<_> = rig.stream(CHAT, &request).collect();
    for index in 0..2 {
        let own: Vec<_> =
            chunks.iter().filter(|chunk| chunk["choices"][0]["index"] == index).collect();
        assert_eq!(own[0]["choices"][0]["delta"]["role"], "assistant");
        assert_eq!(joined(own.iter().copied(), "/choices/0/delta/content"), content(&whole, index));
        assert_eq!(own.last().unwrap()["choices"][0]["finish_reason"], "stop");
    }
    let [.., usage, done] = chunks.as_slice() else { panic!("{chunks:?}") };
    assert_eq!((&usage["choices"], done), (&json!([]), &json!("[DONE]")));
    assert_eq!(usage["usage"]["total_tokens"], whole["usage"]["total_tokens"]);
    assert!(usage["id"] == chunks[0]["id"] && usage["id"] != whole["id"]);

    let tokens = whole["usage"]["completion_tokens"].as_u64().unwrap();
    assert!(rig.has_metric(&format!(
        r#"lariat_completion_tokens_total{{model="parrot"}} {}"#,
        2 * tokens
    )));
    assert!(rig.has_metric(r#"lariat_requests_total{model="parrot",outcome="ok"} 2"#));
}

#[test]
fn streamed_logprobs_come_with_their_text() {
    let rig = Rig::of(hello());
    let request = chat(json!({ "logprobs": true, "top_logprobs": 3, "max_tokens": 2 }));
    let first = rig.post(CHAT, &request).ok()["choices"][0]["logprobs"]["content"][0].take();
    assert_eq!((&first["token"], &first["bytes"]), (&json!("Hello"), &json!(b"Hello")));
    assert_eq!(first["top_logprobs"].as_array().unwrap().len(), 3);

    let chunks: Vec<_> = rig.stream(CHAT, &request).collect();
    for (chunk, text) in chunks[1..].iter().zip(["Hello", " there"]) {
        let choice = &chunk["choices"][0];
        assert_eq!(
            [&choice["delta"]["content"], &choice["logprobs"]["content"][0]["token"]],
            [text, text]
        );
    }
}

#[test]
fn each_way_to_constrain_a_reply_is_enforced() {
    let rig = Rig::of(hello());
    let schema = json!({ "const": 7 });
    for (more, expected) in [
        (json!({ "grammar": "root ::= \"yes\"" }), "yes"),
        (json!({ "regex": "no" }), "no"),
        (json!({ "json_schema": schema }), "7"),
        (json!({ "response_format": { "type": "json_object", "schema": schema } }), "7"),
        (json!({ "stop": "re" }), "Hello the"),
        (json!({ "n_predict": 1 }), "Hello"),
        (json!({ "logit_bias": { "65": 100 }, "max_tokens": 2 }), "AA"),
        (json!({ "logit_bias": [[66, 100], [65, 200], [65, false]], "max_tokens": 1 }), "B"),
    ] {
        assert_eq!(
            content(&rig.post(CHAT, &chat(more.clone())).ok(), 0).trim(),
            expected,
            "{more}"
        );
    }
}

#[test]
fn a_call_is_named_once_and_one_that_is_cut_is_not_offered() {
    let rig = Rig::of(caller());
    let parameters = json!({ "type": "object", "properties": { "city": { "type": "string" } } });
    let tool = json!({ "type": "function", "function": { "name": "get_weather", "parameters": parameters } });
    let mut request = chat(json!({ "tools": [tool], "logprobs": true }));
    let chunks: Vec<_> = rig.stream(CHAT, &request).collect();
    let deltas =
        chunks.iter().filter_map(|chunk| chunk["choices"][0]["delta"]["tool_calls"].as_array());
    let pieces: Vec<_> = deltas.flatten().collect();
    assert_eq!(joined(pieces.iter().copied(), "/function/name"), "get_weather".repeat(2));
    assert_eq!(joined(pieces, "/function/arguments"), r#"{"city": "Paris"}{"city": "Rome"}"#);
    assert_eq!(joined(&chunks, "/choices/0/finish_reason"), "tool_calls");

    request["max_tokens"] = 2.into();
    let cut = rig.post(CHAT, &request).ok()["choices"][0].take();
    assert_eq!(
        (&cut["finish_reason"], &cut["message"]["tool_calls"]),
        (&json!("length"), &json!(null))
    );
}

#[test]
fn thinking_can_be_limited_or_turned_off() {
    let rig = Rig::of(thinker());
    for (mut more, thought) in [
        (json!({ "reasoning_effort": "medium" }), json!("Two and two.")),
        (json!({ "reasoning_budget": 1 }), json!("Two and")),
        (json!({ "thinking_budget_tokens": 1, "reasoning_effort": "high" }), json!("Two and")),
        (json!({ "reasoning_effort": "none" }), json!(null)),
        (json!({ "chat_template_kwargs": { "enable_thinking": false } }), json!(null)),
    ] {
        more["regex"] = "4".into();
        let reply = rig.post(CHAT, &chat(more.clone())).ok();
        assert_eq!(
            (&reply["choices"][0]["message"]["reasoning_content"], content(&reply, 0)),
            (&thought, "4"),
            "{more}"
        );
    }
}

#[test]
fn trimming_is_reported() {
    let turn = |role| json!({ "role": role, "content": "x".repeat(1500) });
    let request =
        json!({ "messages": [turn("user"), turn("assistant"), turn("user")], "trim": true });
    let rig = Rig::of(hello());
    assert_eq!(rig.post(CHAT, &request).ok()["choices"][0]["trimmed_messages"], 2);
    assert!(rig.stream(CHAT, &request).any(|chunk| chunk["choices"][0]["trimmed_messages"] == 2));
}

#[test]
fn sampling_fields_steer_a_real_model() {
    let rig = Rig::of_model(ModelConfig::new(SMOLLM2).context(256));
    let ask = |more| {
        let mut request = chat(more);
        (request["max_tokens"], request["seed"]) = (5.into(), 3.into());
        rig.post(CHAT, &request).ok()
    };
    // A cached prompt rounds differently, which can turn a near tie.
    let greedy = ask(json!({ "temperature": 0, "reproducible": true }));
    for narrow in ["top_k", "min_p"] {
        assert_eq!(
            content(&ask(json!({ "temperature": 5, narrow: 1, "reproducible": true })), 0),
            content(&greedy, 0),
            "{narrow}"
        );
    }
    let wild = || ask(json!({ "temperature": 5, "min_p": 0, "n": 2, "cache_prompt": false }));
    let (first, again) = (wild(), wild());
    assert_ne!(content(&first, 0), content(&first, 1));
    assert_eq!(first["choices"], again["choices"]);
    assert_eq!(again["timings"]["cache_n"], 0);
}
