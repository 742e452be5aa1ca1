//! The runtime's errors are told apart and shortened by their wording. These fail if it changes.

use lariat::{Error, ErrorKind, Format};
use serde_json::json;

use super::random;
use crate::support::*;

fn assert_is_one_plain_line(message: &str) {
    for trace in ["\n", "Source Location", "third_party", "UNKNOWN:", "ERROR:", "└"] {
        assert!(!message.contains(trace), "{message}");
    }
}

#[test]
fn a_constraint_that_the_runtime_cannot_compile_is_blamed_on_the_format() {
    let schema = json!({ "allOf": [{ "type": "string" }, { "type": "integer" }] });
    match end(random().chat_with("a", &greedy(9).format(Format::JsonSchema(schema)))) {
        Err(Error::InvalidInput { field, reason, .. }) if field == "format" => {
            assert!(reason.contains("Unsatisfiable"), "{reason}");
            assert_is_one_plain_line(&reason);
        }
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_failure_keeps_its_cause_and_loses_its_trace() {
    let options = greedy(9).template("{{ raise_exception('No cats') }}");
    let message = refusal(random().chat_with("a", &options), ErrorKind::InvalidInput);
    assert!(message.contains("No cats"), "{message}");
    assert_is_one_plain_line(&message);
}
