//! Models that say what a test needs.

use lariat_fixtures::Parrot;

pub fn hello() -> Parrot {
    Parrot::saying(["Hello", " there", "!"])
}

/// Calls `get_weather` twice. Ask for logprobs, which turn off the forced tokens that would lead
/// it astray.
pub fn caller() -> Parrot {
    Parrot::agent([
        "<tool_call>",
        "\n{\"name\": \"get_weather\", \"arguments\": {\"city\": \"Par",
        "is\"}",
        "}\n</tool_call>\n<tool_call>",
        "\n{\"name\": \"get_weather\", \"arguments\": {\"city\": \"Rome\"}}",
        "\n</tool_call>",
    ])
}

pub fn thinker() -> Parrot {
    Parrot::agent(["<think>", "Two and", " two.", "</think>", "Four."])
}

/// The same calls, cut only inside strings, where no token is forced.
pub fn plain_caller() -> Parrot {
    Parrot::agent([
        "<tool_call>\n{\"name\": \"get_weather\", \"arguments\": {\"city\": \"Par",
        "is\"}}\n</tool_call>\n<tool_call>\n{\"name\": \"get_weather\", \"arguments\": {\"city\": \"Ro",
        "me\"}}\n</tool_call>",
    ])
}
