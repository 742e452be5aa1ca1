//! Writes rules in llguidance's dialect of Lark, where a name in capitals is part of a lexeme.

use std::collections::BTreeSet;

use super::rules::{Body, Rules, Symbol};

const NOTHING: &str = "/[a&&b]/";

/// For rules that have no cycle and name no tokens.
pub fn one_lexeme(rules: &Rules) -> String {
    let character = |symbol: &Symbol| if let Symbol::Char(it) = symbol { Some(*it) } else { None };
    let sequence = |symbols: &[Symbol]| {
        let runs = symbols.chunk_by(|a, b| character(a).and(character(b)).is_some());
        let write = |run: &[Symbol]| match run[0] {
            Symbol::Char(_) => literal(&run.iter().filter_map(character).collect::<String>()),
            Symbol::Class(class) => format!("/{}/", rules.classes[class]),
            Symbol::Rule(rule) => format!("R{rule}"),
            _ => NOTHING.into(),
        };
        runs.map(write).collect()
    };
    let definitions = rules.in_use().into_iter();
    let definitions = definitions.map(|rule| format!("R{rule}: {}\n", body(rules, rule, sequence)));
    format!("start: R{}\n{}", Rules::ROOT, definitions.collect::<String>())
}

/// For any rules, in a vocabulary of `count` tokens of which `ends` end a reply.
pub fn lexeme_a_character(rules: &Rules, ends: &[u32], count: u32) -> String {
    let in_use = rules.in_use();
    let sequence = |symbols: &[Symbol]| symbols.iter().copied().map(name).collect();
    let mut lark = format!("start: r{}\n", Rules::ROOT);
    lark.extend(in_use.iter().map(|&rule| format!("r{rule}: {}\n", body(rules, rule, sequence))));

    let mut named = rules.named_tokens();
    named.retain(|id| *id < count);
    let leaves = in_use.iter().flat_map(|&rule| rules.bodies[rule].symbols().copied());
    for leaf in leaves.chain(named.iter().copied().map(Symbol::Token)).collect::<BTreeSet<_>>() {
        let definition = match leaf {
            Symbol::Rule(_) => continue,
            Symbol::Char(character) => literal(&character.to_string()),
            Symbol::Class(class) => format!("/{}/", rules.classes[class]),
            Symbol::Nothing => NOTHING.into(),
            Symbol::Token(id) => format!("<[{id}]>"),
            // llguidance gives a token to the first lexeme that has it, so no two may share one.
            Symbol::OtherToken(id) => {
                let others = named.iter().filter(|&&other| other != id);
                others.map(|&other| name(Symbol::Token(other)) + " | ").collect::<String>()
                    + "unnamed"
            }
        };
        lark += &format!("{}: {definition}\n", name(leaf));
    }
    named.extend(ends);
    lark + &format!("unnamed: {}\n", tokens_without(&named, count))
}

fn body(rules: &Rules, rule: usize, sequence: impl Fn(&[Symbol]) -> Vec<String>) -> String {
    let joined = |symbols: &[Symbol]| match symbols {
        [] => literal(""),
        _ => sequence(symbols).join(" "),
    };
    match &rules.bodies[rule] {
        Body::Choice(choices) if choices.is_empty() => NOTHING.into(),
        Body::Choice(choices) => Vec::from_iter(choices.iter().map(|it| joined(it))).join(" | "),
        Body::Repeat { max: Some(0), .. } => literal(""),
        Body::Repeat { item, min, max } => {
            let max = max.map(|max| max.to_string()).unwrap_or_default();
            format!("{}{{{min},{max}}}", joined(&[*item]))
        }
    }
}

fn name(symbol: Symbol) -> String {
    match symbol {
        Symbol::Rule(rule) => format!("r{rule}"),
        Symbol::Char(character) => format!("c{}", u32::from(character)),
        Symbol::Class(class) => format!("s{class}"),
        Symbol::Token(id) => format!("t{id}"),
        Symbol::OtherToken(id) => format!("o{id}"),
        Symbol::Nothing => "nothing".into(),
    }
}

/// A JSON string, in which Lark wants the delete character escaped too.
fn literal(text: &str) -> String {
    serde_json::Value::from(text).to_string().replace('\x7F', "\\u007f")
}

/// Any id below `count` that is not `taken`.
fn tokens_without(taken: &BTreeSet<u32>, count: u32) -> String {
    let starts = std::iter::once(0).chain(taken.iter().map(|id| id + 1));
    let gaps = starts.zip(taken.iter().copied().chain([count])).filter(|(start, end)| start < end);
    match Vec::from_iter(gaps.map(|(start, end)| format!("{start}-{}", end - 1))).join(",") {
        ranges if ranges.is_empty() => NOTHING.into(),
        ranges => format!("<[{ranges}]>"),
    }
}
