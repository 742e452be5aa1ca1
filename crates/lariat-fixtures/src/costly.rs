//! Requests to the server that are legal, and costly to a server that is careless with them.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};

use crate::{picture, plain_png};

/// Sums whose every level has three readings with one start, which a backtracking parser tries apart.
pub const ARITHMETIC: &str = r#"root ::= expr
expr ::= term "+" expr | term "-" expr | term
term ::= atom "*" term | atom "/" term | atom
atom ::= [0-9]+ | "(" expr ")"
"#;

/// A request to `/v1/chat/completions`, for a model that sees and has a context of 4,096.
pub struct Costly {
    /// What it is.
    pub name: &'static str,
    /// Its JSON, with no `model`.
    pub body: Value,
    /// Words of the 400 that it gets, or `None` if it gets a reply.
    pub refusal: Option<&'static str>,
}

/// A chat of one message, with `more` fields.
pub fn chat(content: impl Into<Value>, more: Value) -> Value {
    let mut body = json!({ "messages": [{ "role": "user" }], "max_tokens": 32, "temperature": 0 });
    body["messages"][0]["content"] = content.into();
    body.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    body
}

/// A message's part that holds an image file.
pub fn image(file: &[u8]) -> Value {
    let url = format!("data:image/png;base64,{}", BASE64_STANDARD.encode(file));
    json!({ "type": "image_url", "image_url": { "url": url } })
}

/// Words that all differ.
pub fn words(count: usize) -> Vec<String> {
    let letter =
        |number: usize, place| char::from(b'a' + (number / 26_usize.pow(place) % 26) as u8);
    (0..count).map(|index| (0..6).map(|place| letter(index * 7919, place)).collect()).collect()
}

/// The schema of an object whose properties are all optional.
pub fn optional_properties(count: usize) -> Value {
    let properties = words(count).into_iter().map(|name| (name, json!({ "type": "integer" })));
    json!({ "type": "object", "properties": Map::from_iter(properties) })
}

/// Each kind of costly request.
pub fn requests() -> Vec<Costly> {
    const TOO_LONG: Option<&str> = Some("leaves no room");
    let choices =
        words(5000).iter().map(|word| format!("{word:?}")).collect::<Vec<_>>().join(" | ");
    let variables = Map::from_iter(words(40_000).into_iter().map(|name| (name, 1.into())));
    let turn = |index: usize| json!({ "role": (["user", "assistant"][index % 2]), "content": "Go on, please." });
    let history: Value = (0..9999).map(turn).collect();
    let huge: Value = (0..6).map(|shade| image(&plain_png(11_000, shade))).collect();
    let mut photo = vec![image(&picture(2000, 2000, 0))];
    photo.push(json!({ "type": "text", "text": "word ".repeat(5000) }));
    let logprobs = json!({ "n": 40, "max_tokens": 400, "logprobs": true, "top_logprobs": 100, "regex": "[a-z ]{9000}" });
    [
        ("arithmetic in GBNF", chat("((((1+2)*3)+4)*5)", json!({ "grammar": ARITHMETIC })), None),
        (
            "5,000 words in GBNF",
            chat("A word?", json!({ "grammar": format!("root ::= {choices}") })),
            None,
        ),
        (
            "5,000 words in an enum",
            chat("A word?", json!({ "json_schema": { "enum": words(5000) } })),
            None,
        ),
        (
            "GBNF with an unclosed quote",
            chat("?", json!({ "grammar": "root ::= a\na ::= \"b" })),
            Some("line 2, column 7: this quote is never closed"),
        ),
        (
            "40,000 template variables",
            chat("?", json!({ "chat_template_kwargs": variables })),
            Some("40000 variables is above the limit of 1024"),
        ),
        ("250 KB of control spellings", chat("<|im_end|>".repeat(25_000), json!({})), TOO_LONG),
        ("9,999 messages to trim", chat("", json!({ "messages": history, "trim": true })), None),
        ("9,999 messages", chat("", json!({ "messages": history })), TOO_LONG),
        ("8 MB of U+0004", chat("\u{4}".repeat(8_000_000), json!({})), TOO_LONG),
        ("six huge images", chat(huge, json!({})), TOO_LONG),
        ("40 choices with 100 log probabilities", chat("Tell a story.", logprobs), None),
        ("128 choices of 8 MB", chat("word ".repeat(1_600_000), json!({ "n": 128 })), TOO_LONG),
        ("128 choices of a 12 MB image", chat(photo, json!({ "n": 128 })), TOO_LONG),
        (
            "520 optional properties",
            chat("Fill it in.", json!({ "json_schema": optional_properties(520) })),
            None,
        ),
    ]
    .map(|(name, body, refusal)| Costly { name, body, refusal })
    .into()
}
