//! `/v1/completions`.

use serde_json::{Value, json};

use super::recipes::hello;
use super::rig::{Rig, joined};

const ROUTE: &str = "/v1/completions";

#[test]
fn each_prompt_gets_n_choices_in_order_and_counts_once() {
    let reply = Rig::of(hello())
        .post(ROUTE, &json!({ "prompt": ["a", "bc"], "n": 2, "echo": true, "stop": "!" }))
        .ok();
    let texts: Vec<_> =
        reply["choices"].as_array().unwrap().iter().map(|choice| &choice["text"]).collect();
    assert_eq!(texts, ["aHello there", "aHello there", "bcHello there", "bcHello there"]);
    assert_eq!(
        (&reply["object"], &reply["usage"]["prompt_tokens"]),
        (&json!("text_completion"), &json!(3))
    );
}

#[test]
fn a_stream_has_the_text_and_logprobs_of_the_whole() {
    let rig = Rig::of(hello());
    let request = json!({ "prompt": "né", "logprobs": 2, "max_tokens": 2, "cache_prompt": false });
    let whole = rig.post(ROUTE, &request).ok()["choices"][0].take();
    assert_eq!(whole["logprobs"]["tokens"], json!(["Hello", " there"]));
    assert_eq!(whole["logprobs"]["text_offset"], json!([2, 7]));
    assert_eq!(
        whole["logprobs"]["top_logprobs"][0]["Hello"],
        whole["logprobs"]["token_logprobs"][0]
    );

    let chunks: Vec<_> = rig.stream(ROUTE, &request).collect();
    assert_eq!(joined(&chunks, "/choices/0/text"), whole["text"]);
    assert_eq!(joined(&chunks, "/choices/0/finish_reason"), "length");
    for (name, column) in whole["logprobs"].as_object().unwrap() {
        let pieces =
            chunks.iter().filter_map(|chunk| chunk["choices"][0]["logprobs"][name].as_array());
        assert_eq!(&pieces.flatten().cloned().collect::<Value>(), column);
    }
}

#[test]
fn what_a_completion_cannot_do_is_refused() {
    let rig = Rig::of(hello());
    for (field, request) in [
        ("prompt", json!({})),
        ("prompt", json!({ "prompt": [1, 2] })),
        ("suffix", json!({ "prompt": "a", "suffix": "b" })),
        ("best_of", json!({ "prompt": "a", "best_of": 2 })),
        ("echo", json!({ "prompt": "a", "echo": true, "logprobs": 0 })),
        ("tools", json!({ "prompt": "a", "tools": [] })),
    ] {
        rig.post(ROUTE, &request).refuses(field);
    }
}
