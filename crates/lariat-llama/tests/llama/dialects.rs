//! Schemas as real clients write them.

use lariat::{ErrorKind, Format, Sampling, TextOptions, Tool, ToolChoice};
use lariat_fixtures::Parrot;
use serde_json::{Map, Value, json};

use crate::support::*;
use crate::templates::on_every_chat_template;

/// What Zod, zod-to-json-schema and Pydantic wrote for the types in `samples/schemas`.
fn generated() -> Map<String, Value> {
    let files = [include_str!("schemas/zod.json"), include_str!("schemas/pydantic.json")];
    files.iter().flat_map(|file| serde_json::from_str::<Map<_, _>>(file).unwrap()).collect()
}

fn taking(value: Value) -> Value {
    json!({ "type": "object", "properties": { "v": value }, "required": ["v"] })
}

/// Whether a model that insists on this value gets its call through.
fn is_called_with(recipe: fn(Vec<String>) -> Parrot, schema: &Value, value: &Value) -> bool {
    let call = format!(
        "\"name\": \"f\", \"arguments\": {{\"v\": {}}}}}\n</tool_call>",
        value.to_string().replace(',', ", ").replace(':', ": ")
    );
    let (engine, _file) = parrot(&recipe(vec!["<tool_call>".into(), "\n{".into(), call]));
    let options = greedy(4).logprobs(0).tool(Tool::new("f", "", taking(schema.clone())));
    match end(engine.chat_with("hi", &options)) {
        Ok(reply) => reply
            .tool_calls
            .first()
            .is_some_and(|call| call.parse::<Value>().unwrap()["v"] == *value),
        Err(error) if error.to_string().contains("the call to f is invalid") => false,
        Err(error) => panic!("{schema} with {value}: {error}"),
    }
}

#[test]
fn a_tool_in_any_dialect_is_accepted_and_keeps_its_meaning() {
    let text = |pattern: &str| json!({ "type": "string", "pattern": pattern });
    let (number, word) = (json!({ "type": "integer" }), json!({ "type": "string" }));
    for (schema, valid, invalid) in [
        (text("^(?!-)[a-z-]+$"), json!("a-b"), json!("-a")),
        (text(r"^[\w-.]+$"), json!("a-b.c"), json!("é")),
        (text(r"^(\w)\1\b"), json!("aa"), json!("ab")),
        (text(r"^\<[^]{1,5000}}[a[&&]\/$"), json!("<x}[/"), json!("<}[/")),
        (text(r"^([a-z]{1,63}\.){1,125}$"), json!("a.b."), json!("a")),
        (text(r"\A(?P<n>\d+)\Z"), json!("12"), json!("1a")),
        (
            json!({ "type": "object", "patternProperties": { "^(?!_)": number }, "additionalProperties": false }),
            json!({ "a": 1 }),
            json!({ "_a": 1 }),
        ),
        (
            json!({ "allOf": [
                { "type": "object", "properties": { "a": number }, "additionalProperties": false },
                { "type": "object", "properties": { "b": number }, "required": ["b"] },
            ] }),
            json!({ "a": 1, "b": 1 }),
            json!({ "a": 1 }),
        ),
        (
            json!({ "type": "object", "propertyNames": text("^(?!_)") }),
            json!({ "a": 1 }),
            json!({ "_a": 1 }),
        ),
        (
            json!({ "type": "array", "items": [number, word], "additionalItems": false }),
            json!([1, "a"]),
            json!(["a", 1]),
        ),
        (
            json!({ "type": "array", "items": [number, { "$ref": "#/properties/v/items/0" }] }),
            json!([1, 2]),
            json!([1, "a"]),
        ),
        (json!({ "type": "number", "minimum": 1, "exclusiveMinimum": true }), json!(1.5), json!(1)),
        (json!({ "type": "integer", "maximum": 1, "exclusiveMaximum": false }), json!(1), json!(2)),
        (
            json!({ "type": "object", "properties": { "a": number }, "required": null, "description": null }),
            json!({}),
            json!({ "a": "b" }),
        ),
        (
            json!({ "type": "object", "properties": { "a": { "type": "integer", "required": true } } }),
            json!({ "a": 1 }),
            json!({}),
        ),
        (
            json!({ "type": "STRING", "nullable": true, "examples": "a", "$id": "#/properties/v" }),
            json!(null),
            json!(1),
        ),
        (
            json!({ "type": "array", "items": true, "uniqueItems": true }),
            json!([1, 2]),
            json!([1, 1]),
        ),
        (json!({ "anyOf": [number, { "$ref": "#" }] }), json!({ "v": 1 }), json!({ "v": "a" })),
        (json!({ "type": "string", "maxLength": 4_294_967_295_u64 }), json!("a"), json!(1)),
    ] {
        for recipe in [Parrot::agent, Parrot::saying] as [fn(Vec<String>) -> Parrot; 2] {
            assert!(is_called_with(recipe, &schema, &valid), "{schema} refused {valid}");
            assert!(!is_called_with(recipe, &schema, &invalid), "{schema} allowed {invalid}");
        }
    }
}

#[test]
fn generated_schemas_are_accepted_as_tools_by_every_real_template() {
    let (engine, _file) = parrot_with(&Parrot::saying(["ok"]), |config| config.context(1 << 17));
    let numbered = generated().into_iter().enumerate();
    let tools =
        numbered.map(|(index, (name, schema))| Tool::new(format!("f{index}"), name, schema));
    // The sampler is built after the prompt and the grammar, so a bad bias ends the request there.
    // That saves running a very long prompt for each template.
    let unrunnable = greedy(1).sampling(Sampling::greedy().logit_bias(1 << 20, 1.0));
    let options = tools.fold(unrunnable, TextOptions::tool);
    on_every_chat_template(|template| {
        match end(engine.chat_with("hi", &options.clone().template(template))) {
            Err(lariat::Error::InvalidInput { field, .. }) if field == "logit_bias" => Ok(()),
            other => Err(format!("{other:?}")),
        }
    });
}

#[test]
fn generated_schemas_hold_a_forced_call_in_both_formats() {
    for recipe in [Parrot::agent(["ok"]), Parrot::saying(["ok"])] {
        let (engine, _file) = parrot(&recipe);
        for (name, schema) in generated() {
            let options =
                greedy(60).tool(Tool::new("f", "", schema)).tool_choice(ToolChoice::Required);
            // Off its script the parrot writes noise, which may break what is checked afterwards.
            if let Err(error) = end(engine.chat_with("hi", &options)) {
                assert!(error.to_string().contains("the call to f is invalid"), "{name}: {error}");
            }
        }
    }
}

#[test]
fn a_one_of_is_enforced_where_its_branches_cannot_overlap() {
    let (engine, _file) = parrot(&Parrot::saying(["<|im_start|>"]));
    let replies = |schema: &Value| {
        let reply = |seed| {
            let sampling = Sampling::new().seed(seed).top_k(0).min_p(0.0).top_p(1.0);
            let options = greedy(99).sampling(sampling).format(Format::JsonSchema(schema.clone()));
            end(engine.chat_with("hi", &options))
                .unwrap_or_else(|error| panic!("{schema}: {error}"))
                .text
        };
        (0..12)
            .map(reply)
            .collect::<std::collections::BTreeSet<_>>()
            .into_iter()
            .collect::<Vec<_>>()
    };
    let tagged = |tag: u8| taking(json!({ "const": tag }));
    let optional = |tag: u8| json!({ "properties": { "v": { "enum": [tag] } } });
    let objects = [r#"{"v": 1}"#, r#"{"v": 2}"#];
    assert_eq!(replies(&json!({ "oneOf": [{ "const": 1 }, { "const": 2 }] })), ["1", "2"]);
    assert_eq!(replies(&json!({ "oneOf": [tagged(1), tagged(2)] })), objects);
    assert_eq!(replies(&json!({ "oneOf": [optional(1), optional(2)] })), objects);
    let references = json!([{ "$ref": "#/$defs/a" }, { "$ref": "#/$defs/b" }]);
    assert_eq!(
        replies(&json!({ "oneOf": references, "$defs": { "a": optional(1), "b": tagged(2) } })),
        objects
    );
    for reply in replies(&generated()["pydantic Pet"]) {
        assert!(reply.starts_with(r#"{"pet": {"v": "#), "{reply}");
    }

    for branches in [
        json!([{ "const": 1 }, { "const": 1.0 }]),
        json!([{ "const": 1 }, { "type": "number" }]),
        json!([tagged(1), optional(1)]),
    ] {
        let options = greedy(9).format(Format::JsonSchema(json!({ "oneOf": branches })));
        assert!(
            refusal(engine.chat_with("hi", &options), ErrorKind::InvalidInput)
                .contains("may overlap")
        );
    }
}

#[test]
fn a_format_in_an_older_dialect_is_enforced() {
    let (engine, _file) = parrot(&Parrot::saying(["free text"]));
    let above = json!({ "type": "integer", "minimum": 1, "exclusiveMinimum": true, "maximum": 2 });
    let dot = json!({ "type": "string", "pattern": r"^[\w-.]$", "enum": [".", "é"] });
    let schema = json!({
        "$schema": "http://json-schema.org/draft-04/schema#",
        "type": "array", "items": [above, dot], "minItems": 2, "additionalItems": false, "required": null,
    });
    let reply = end(engine.chat_with("hi", &greedy(20).format(Format::JsonSchema(schema))));
    assert_eq!(reply.unwrap().text, r#"[2, "."]"#);
}
