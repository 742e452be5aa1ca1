//! Replies held to a schema, a regular expression or a grammar.

use lariat::{Error, ErrorKind, FinishReason, Format, Sampling, TextOptions};
use lariat_fixtures::Parrot;
use serde_json::{Value, json};

use crate::support::*;

#[derive(Debug, PartialEq, serde::Deserialize, schemars::JsonSchema)]
struct Person {
    name: String,
    age: u8,
}

#[test]
fn the_starter_extracts_a_typed_value() {
    let engine = load(smollm2());
    let question = "Maria is 31 years old. Give her name and age.";
    assert_eq!(
        end(engine.extract(question, &greedy(40))),
        Ok(Person { name: "Maria".into(), age: 31 })
    );
    let cut = end(engine.extract::<Person>(question, &greedy(3)));
    assert!(
        matches!(&cut, Err(Error::Truncated { partial, .. }) if partial.starts_with('{')),
        "{cut:?}"
    );
}

/// The parrot's other tokens are all equally likely, so under a rule it is a fuzzer.
fn random(seed: u64, format: Format) -> TextOptions {
    TextOptions::new()
        .sampling(Sampling::new().seed(seed).top_k(0).min_p(0.0).top_p(1.0))
        .format(format)
        .max_tokens(4000)
}

#[test]
fn random_replies_are_valid_under_an_independent_validator() {
    let schema = json!({
        "type": "object",
        "$defs": { "phone": { "type": "string", "pattern": "^\\d{3}-\\d{4}$" } },
        "properties": {
            "phone": { "$ref": "#/$defs/phone" },
            "note": { "type": "string", "maxLength": 2000 },
            "day": { "type": "string", "format": "date" },
            "leap": { "type": "string", "format": "date-time" },
            "share": { "type": "number", "minimum": 0.25, "exclusiveMaximum": 0.5 },
            "either": { "anyOf": [{ "type": "null" }, { "enum": ["é", 3] }] },
            "small": { "type": "integer", "format": "uint8" },
        },
        "required": ["phone", "note", "day", "leap", "share", "either", "small"],
    });
    let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
    compiler.enable_format_assertions();
    compiler.add_resource("test:///", schema.clone()).unwrap();
    let compiled = compiler.compile("test:///", &mut schemas).unwrap();
    let (engine, _file) = parrot(&Parrot::saying(["<|im_start|>"]));
    for seed in 0..8 {
        let reply = streamed_reply(
            engine.chat_with("hi", &random(seed, Format::JsonSchema(schema.clone()))),
        );
        let value: Value = serde_json::from_str(&reply.text).unwrap();
        schemas.validate(&value, compiled).unwrap_or_else(|error| panic!("{value}: {error:#}"));
        assert!(value["small"].as_u64().unwrap() < 256 && value.as_object().unwrap().len() == 7);
    }
}

#[test]
fn the_29th_of_february_needs_a_leap_year() {
    for (date, is_real) in [
        ("2024-02-29", true),
        ("2000-02-29", true),
        ("2023-02-29", false),
        ("1900-02-29", false),
        ("2023-12-31", true),
    ] {
        let (engine, _file) = parrot(&Parrot::saying([format!("\"{date}\"")]));
        let reply = end(engine.chat_with(
            "hi",
            &greedy(20).format(Format::JsonSchema(json!({ "type": "string", "format": "date" }))),
        ))
        .unwrap();
        assert_eq!(reply.text.contains(date), is_real, "{date}: {}", reply.text);
    }
}

#[test]
fn expressions_and_grammars_hold_chats_and_completions() {
    let (engine, _file) = parrot(&Parrot::saying(["free text"]));
    for format in
        [Format::Regex("^[a-c]{3}/é$".into()), Format::Gbnf(r#"root ::= [a-c]{3} "/é""#.into())]
    {
        for task in [
            engine.chat_with("hi", &random(1, format.clone())),
            engine.complete("hi", &random(2, format.clone())),
        ] {
            let reply = streamed_reply(task);
            assert_eq!(
                (
                    reply.text.trim_start_matches(['a', 'b', 'c']),
                    reply.text.len(),
                    reply.finish_reason
                ),
                ("/é", 6, FinishReason::Stop)
            );
        }
    }
    let (engine, _file) = parrot(&Parrot::saying(["{\"any\": [1]}", " and more"]));
    assert_eq!(
        end(engine.chat_with("hi", &greedy(9).format(Format::Json))).unwrap().text,
        "{\"any\": [1]}"
    );
}

#[test]
fn what_cannot_be_enforced_is_refused_with_its_path() {
    let (engine, _file) = parrot(&Parrot::saying(["ok"]));
    let cases = [
        (json!({ "minimum": 5, "maximum": 1 }), ErrorKind::InvalidInput, "#/properties/a/minimum"),
        (json!({ "enum": [] }), ErrorKind::InvalidInput, "#/properties/a/enum"),
        (json!({ "$ref": "#/$defs/gone" }), ErrorKind::InvalidInput, "#/properties/a/$ref"),
        (
            json!({ "items": { "type": "string", "pattern": "(?=x)y" } }),
            ErrorKind::InvalidInput,
            "#/properties/a/items cannot",
        ),
        (
            json!({ "oneOf": [{ "type": "number" }, { "type": "integer" }] }),
            ErrorKind::InvalidInput,
            "#/properties/a cannot",
        ),
        (json!({ "uniqueItems": true }), ErrorKind::Unsupported, "#/properties/a/uniqueItems"),
        (
            json!({ "type": "string", "format": "iban" }),
            ErrorKind::Unsupported,
            "#/properties/a/format",
        ),
    ];
    for (part, kind, path) in cases {
        let schema = json!({ "type": "object", "properties": { "fine": {}, "a": part } });
        let message =
            refusal(engine.chat_with("hi", &greedy(9).format(Format::JsonSchema(schema))), kind);
        assert!(message.contains(path) && message.len() < 400, "{message}");
    }
    let deep = (0..200).fold(json!({}), |inner, _| json!({ "items": inner }));
    let grammars = ["root ::= (", "other ::= \"a\"", "root ::= root \"a\"", ""]
        .map(|source| Format::Gbnf(source.into()));
    for format in grammars.into_iter().chain([
        Format::Regex("(".into()),
        Format::JsonSchema(deep),
        Format::JsonSchema(json!([])),
    ]) {
        assert_invalid(engine.chat_with("hi", &greedy(9).format(format)), "format");
    }
}
