//! All that depends on the wording of LiteRT-LM's errors, which have no codes. The tests of the same
//! name fail if it changes.

const MAX_MESSAGE_CHARS: usize = 400;

/// An error as one short line, without its traces and parser dumps.
pub fn message(error: &str) -> String {
    let tails = ["=== Source Location", "<state>", "full response:"];
    let end = tails.iter().filter_map(|tail| error.find(tail)).min().unwrap_or(error.len());
    let is_trace = |word: &&str| {
        ["UNKNOWN:", "ERROR:", "└"].contains(word) || word.starts_with("[third_party/")
    };
    let words: Vec<_> = error[..end].split_whitespace().filter(|word| !is_trace(word)).collect();
    match words.is_empty() {
        true => "it gave no reason".into(),
        false => words.join(" ").chars().take(MAX_MESSAGE_CHARS).collect(),
    }
}

/// What is wrong with a turn's constraint, if that is why the turn was refused.
pub fn constraint_fault(message: &str) -> Option<&str> {
    message.split_once("LLGuidance constraint: ").map(|(_, fault)| fault)
}
