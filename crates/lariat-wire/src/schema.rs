//! The JSON Schema of everything that this crate reads and writes.

use lariat::{Error, Event, ToolCall};
use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, Transform};
use schemars::{Schema, SchemaGenerator, json_schema};
use serde_json::{Map, Value, json};

use crate::config::Config;
use crate::controls::ON_TASK;
use crate::events::AudioSummary;
use crate::method::Method;
use crate::methods::{ON_ENGINE, WITHOUT_ENGINE};
use crate::session::{ON_SESSION, SessionConfig};
use crate::voice::TALK;

/// A field with a default may be left out of a request, but is always in a result.
struct Generators {
    requests: SchemaGenerator,
    results: SchemaGenerator,
}

/// Describes an engine's config, each method's request and result, and the events.
pub fn schema() -> Value {
    let settings = SchemaSettings::draft2020_12;
    let mut generators = Generators {
        requests: settings().for_deserialize().into_generator(),
        results: settings().for_serialize().into_generator(),
    };
    let properties = json!({
        "config": generators.requests.subschema_for::<Config>(),
        "start": generators.methods(ON_ENGINE),
        "manage": generators.methods(WITHOUT_ENGINE),
        "talk": generators.methods(&[TALK])["properties"]["talk"],
        "session_config": generators.requests.subschema_for::<SessionConfig>(),
        "session": generators.methods(ON_SESSION),
        "control": generators.methods(ON_TASK),
        "event": generators.event(),
    });
    let mut schema = json_schema!({
        "$schema": settings().meta_schema,
        "title": "Lariat",
        "description": "The JSON of Lariat's C ABI. Later versions add methods, fields and events.",
        "type": "object",
        "properties": properties,
        "$defs": generators.definitions(),
    });
    RecursiveTransform(plain_description).transform(&mut schema);
    schema.to_value()
}

impl Generators {
    fn methods<T>(&mut self, methods: &[Method<T>]) -> Value {
        object(methods.iter().map(|method| {
            let fields = method.required.iter().chain(method.optional);
            let mut properties: Value =
                fields.map(|(name, describe)| (*name, describe(&mut self.requests))).collect();
            properties["timeout"] = json!({
                "description": "The seconds after which the task ends TimedOut.",
                "type": "number",
                "minimum": 0,
            });
            let request = json!({
                "type": "object",
                "properties": properties,
                "required": method.required.iter().map(|(name, _)| *name).collect::<Value>(),
                "additionalProperties": false,
            });
            let result = (method.result)(&mut self.results).to_value();
            (method.name, object([("request", request), ("result", result)]))
        }))
    }

    /// The library's events, with the changes that `events` makes to them.
    fn event(&mut self) -> Value {
        let mut events = self.variants::<Event>();
        events.retain(|event| !matches!(event["required"][0].as_str(), Some("audio" | "error")));
        let failures: Value = self.variants::<Error>().into_iter().map(failure).collect();
        // This takes the place of serde's form of an error, which is never sent.
        let definitions = self.results.definitions_mut();
        definitions.shift_remove("Error");
        definitions.insert("Failure".into(), json!({ "title": "Failure", "oneOf": failures }));
        let others = [
            ("audio", self.results.subschema_for::<AudioSummary>().to_value()),
            ("tool_request", self.results.subschema_for::<ToolCall>().to_value()),
            ("done", json!({ "description": "The method's result." })),
            ("failed", json!({ "$ref": "#/$defs/Failure" })),
            (
                "error",
                json!({
                    "description": "A turn of a voice session failed. The session goes on.",
                    "$ref": "#/$defs/Failure",
                }),
            ),
        ];
        events.extend(others.map(
            |(key, value)| json!({ "type": "object", "properties": { key: value }, "required": [key] }),
        ));
        json!({ "title": "Event", "oneOf": events })
    }

    fn variants<T: schemars::JsonSchema>(&mut self) -> Vec<Value> {
        let variants = T::json_schema(&mut self.results).remove("oneOf");
        variants.and_then(|list| serde_json::from_value(list).ok()).unwrap_or_default()
    }

    fn definitions(mut self) -> Map<String, Value> {
        let mut all = self.requests.take_definitions(true);
        for (name, result) in self.results.take_definitions(true) {
            let request = all.insert(name.clone(), result);
            let agrees = request.is_none_or(|request| request == all[&name]);
            assert!(agrees, "{name} differs between requests and results, so it needs two names");
        }
        all.sort_keys();
        all
    }
}

fn object<'a>(properties: impl IntoIterator<Item = (&'a str, Value)>) -> Value {
    json!({ "type": "object", "properties": Value::from_iter(properties) })
}

/// From serde's `{"Kind": {fields}}` or `"Kind"` to `{fields, "kind", "message"}`.
fn failure(variant: Value) -> Value {
    let (kind, mut fields) = match variant["properties"].as_object().and_then(|it| it.iter().next())
    {
        Some((kind, fields)) => (json!(kind), fields.clone()),
        None => (variant["const"].clone(), json!({ "type": "object", "required": [] })),
    };
    fields["description"] = variant["description"].clone();
    fields["properties"]["kind"] = json!({ "type": "string", "const": kind });
    fields["properties"]["message"] = json!({ "type": "string" });
    let names = fields["properties"].as_object().into_iter().flat_map(Map::keys);
    fields["required"] = names.cloned().collect();
    fields
}

/// A description is a doc comment, whose Rust examples and links mean nothing in other languages.
fn plain_description(schema: &mut Schema) {
    let Some(Value::String(text)) = schema.get_mut("description") else { return };
    let mut prose = text.split("```").next().unwrap_or_default().trim_end().to_owned();
    while let Some((before, link)) = prose.split_once("`](")
        && let Some((_, after)) = link.split_once(')')
    {
        prose = format!("{before}`]{after}");
    }
    *text = prose.replace("[`", "`").replace("`]", "`").replace("\n\n", "\0").replace('\n', " ");
    *text = text.replace('\0', "\n\n");
}
