//! Holds the compiler to llama.cpp's own GBNF engine: after any text, both allow the same tokens.

use std::sync::Arc;

use fastrand::Rng;
use lariat_fixtures::{ModelFile, Parrot};

use crate::ffi::{Grammar, Model, Offload, Template, TemplateInput, Token, Vocab};
use crate::reply::{Calls, Guides};

const PIECES: [&str; 12] =
    ["ab", "abc", "ba", "aa", "cb", "é", "aé", "(a", "))", "1+", "\": ", "ing"];

fn model() -> (Arc<Model>, ModelFile) {
    let file = Parrot::saying(PIECES).file();
    let model = Model::load(std::slice::from_ref(&file.path), Offload::none(), &|_| true);
    (Arc::new(model.unwrap().0), file)
}

fn vocabulary() -> (Vocab, ModelFile) {
    let (model, file) = model();
    (Vocab::of(&model).unwrap(), file)
}

/// llama.cpp lets through bytes that no valid character can follow, so only whole ones are compared.
fn whole_tokens(vocab: &Vocab) -> Vec<Token> {
    let is_whole = |piece: Vec<u8>| str::from_utf8(&piece).is_ok() && piece != [0];
    vocab.tokens().filter(|&token| is_whole(vocab.piece(token))).collect()
}

fn assert_agrees(source: &str, vocab: &Vocab, guides: &Guides, length: usize, random: &mut Rng) {
    let tokens = whole_tokens(vocab);
    for _walk in 0..2 {
        let mut theirs = Grammar::new(vocab, source, &[]).expect(source);
        let mut ours = guides.for_gbnf(source).unwrap_or_else(|why| panic!("{source}\n{why}"));
        let mut text = String::new();
        for _token in 0..length {
            let mask = ours.mask().unwrap_or_else(|why| panic!("{source}\nafter {text:?}: {why}"));
            let mut allowed = Vec::new();
            for &token in &tokens {
                let expected = theirs.allows(token);
                let found = (mask.is_allowed(token as u32), ours.allows(token).unwrap());
                let piece = String::from_utf8(vocab.piece(token)).unwrap();
                assert_eq!(found, (expected, expected), "{source}\n{piece:?} after {text:?}");
                allowed.extend((expected && !vocab.is_end(token)).then_some((token, piece)));
            }
            // Where any character will do, those that the grammars spell are the telling ones.
            if allowed.len() > 50 && random.usize(..4) > 0 {
                allowed.retain(|(_, piece)| piece.contains(['a', 'b', 'c', '"', '<', ' ']));
            }
            let Some((token, piece)) = random.choice(allowed) else { break };
            theirs.accept(token).unwrap();
            ours.accept(token).unwrap_or_else(|why| panic!("{source}\n{text:?} {piece:?}: {why}"));
            text += &piece;
        }
    }
}

/// llama.cpp can loop for ever on left recursion, and on a repeat of what may be empty. So each
/// repeated item, and each use of a rule that is not `later`, starts with a character.
fn expression(random: &mut Rng, depth: usize, later: &[&str], others: &[&str]) -> String {
    const LEAVES: [&str; 10] = [
        r#""a""#,
        r#""b""#,
        r#""ab""#,
        r#""é""#,
        r#""\x63""#,
        "[ab]",
        "[a-c]",
        "[^a]",
        r"[\u00e0-\u00ff]",
        ".",
    ];
    const REPEATS: [&str; 8] = ["*", "+", "?", "{2}", "{0,2}", "{1,}", "{2,3}", "{0}"];
    let item = |random: &mut Rng| {
        let (leaf, repeat) = (random.choice(LEAVES).unwrap(), random.choice(REPEATS).unwrap());
        let group = |random: &mut Rng| expression(random, depth - 1, later, others);
        match random.usize(..12) {
            0 if depth > 0 => format!("({})", group(random)),
            1 if depth > 0 => format!("({leaf} ({})){repeat}", group(random)),
            2 if !later.is_empty() => (*random.choice(later).unwrap()).to_owned(),
            3 | 4 if !others.is_empty() => format!("{leaf} {}", random.choice(others).unwrap()),
            5 | 6 => format!("{leaf}{repeat}"),
            7 => r#""""#.to_owned(),
            _ => leaf.to_owned(),
        }
    };
    let sequence =
        |random: &mut Rng| Vec::from_iter((0..random.usize(1..4)).map(|_| item(random))).join(" ");
    Vec::from_iter((0..random.usize(1..4)).map(|_| sequence(random))).join(" | ")
}

/// `LARIAT_SEEDS=5000` tries more grammars than the usual few.
#[test]
fn random_grammars_allow_what_they_do_in_llama_cpp() {
    let seeds = std::env::var("LARIAT_SEEDS").map_or(100, |seeds| seeds.parse().unwrap());
    let (vocab, _file) = vocabulary();
    let guides = Guides::new(&vocab);
    for seed in 0..seeds {
        let (mut random, names) = (Rng::with_seed(seed), ["root", "x", "y"]);
        let others = if seed % 3 == 0 { &[] } else { &names[..] };
        let rule = |(index, name): (usize, &&str)| {
            format!("{name} ::= {}\n", expression(&mut random, 2, &names[index + 1..], others))
        };
        let source: String = names.iter().enumerate().map(rule).collect();
        assert_agrees(&source, &vocab, &guides, 12, &mut random);
    }
}

#[test]
fn every_notation_allows_what_it_does_in_llama_cpp() {
    let (vocab, _file) = vocabulary();
    let guides = Guides::new(&vocab);
    let words = Vec::from_iter((0..40).map(|n| format!("\"a{n}b\""))).join(" | ");
    let sources = [
        "root ::= e\ne ::= t \"+\" e | t\nt ::= [0-9]+ | \"(\" e \")\"",
        "root ::= [a-z]+ \"ing\" root?",
        "root ::= \"a\" root",
        "root ::= \"a\" x | \"\"\nx ::= \"b\" root | \"c\" x",
        "# one\r\nroot ::= (\r\n  \"a\" | # two\r\n  \"b\"\r\n)+ my-rule2\r\nmy-rule2 ::=\n \"c\" |\n \"d\"",
        r#"root ::= "\t\r\n\\\"\[\]\x7F/\U00000061" [\]\[^-] [a-] [^\x00-\x60]"#,
        "root ::= \"a\"\nroot ::= \"b\" | | \"c\"",
        "root ::= \"a\"{ 2 , 4 } \"b\"+? (\"c\" \"a\"){3,}",
        "root ::= \"<|im_start|>\" \"<think>\" [^<]* \"</think>\"",
        "root ::= <think> !</think>* </think> \"a\"",
        "root ::= (<[97]> | !<[98]> \"c\") <|im_start|>",
        &format!("root ::= ({words}) root?"),
    ];
    for (seed, source) in (0..).zip(sources) {
        assert_agrees(source, &vocab, &guides, 24, &mut Rng::with_seed(seed));
    }
}

#[test]
fn a_lazy_grammar_starts_where_it_does_in_llama_cpp() {
    let (vocab, _file) = vocabulary();
    let guide = Guides::new(&vocab).for_gbnf(r#"root ::= "<c>" [0-9]+"#).unwrap();
    let long = "é".repeat(700);
    for (trigger, text, starts) in [
        ("<c>", "a <c".to_owned(), false),
        ("<c>", format!("{long}<c>"), true),
        (r"go\s+(<c>)", "<c> go  <c>".to_owned(), true),
        ("^<c>", format!("{long}<c>"), false),
        ("<c>(?!x)", "<c>".to_owned(), true),
    ] {
        let triggers = [trigger.to_owned()];
        let mut theirs = Grammar::new(&vocab, r#"root ::= "<c>" [0-9]+"#, &triggers).unwrap();
        let mut ours = Calls::new(guide.clone(), &triggers).unwrap();
        for token in vocab.tokenize(&text).unwrap() {
            theirs.accept(token).unwrap();
            ours.accept(token, &vocab.piece(token)).unwrap();
        }
        let letter = Token::from(b'z');
        assert_eq!((!theirs.allows(letter), !ours.allows(letter, b"z").unwrap()), (starts, starts));
    }
    let mut waiting = Calls::new(guide, &["<c>".to_owned()]).unwrap();
    assert_eq!((waiting.allows(0, b"<c>1"), waiting.allows(0, b"<c>x")), (Ok(true), Ok(false)));
}

/// A grammar that failed to compile would not be noticed otherwise, as tools then get Lariat's format.
#[test]
fn the_tool_grammars_of_real_templates_allow_what_they_do_in_llama_cpp() {
    let (model, _file) = model();
    let (vocab, mut compared) = (Vocab::of(&model).unwrap(), 0);
    let (guides, exe) = (Guides::new(&vocab), std::env::current_exe().unwrap());
    let properties = serde_json::json!({ "a": { "type": "string" }, "b": { "type": "array", "items": { "type": "number" } } });
    let parameters =
        serde_json::json!({ "type": "object", "properties": properties, "required": ["a"] });
    let tool = serde_json::json!({ "type": "function", "function": { "name": "f", "description": "?", "parameters": parameters } });
    let cache = exe.ancestors().nth(3).unwrap().join("tmp");
    for (name, source) in lariat_fixtures::real_templates(cache.to_str().unwrap()) {
        let Ok(template) = Template::from_source(&model, source) else { continue };
        for must_call in [false, true] {
            let tools = vec![tool.clone()];
            let input =
                TemplateInput { tools, must_call, parallel_calls: true, ..TemplateInput::sample() };
            let Ok(rendered) = template.apply(&input) else { continue };
            let theirs = Grammar::new(&vocab, &rendered.grammar, &rendered.triggers);
            if rendered.grammar.is_empty() || theirs.is_err() {
                continue;
            }
            let guide = guides.for_gbnf(&rendered.grammar);
            guide.and_then(|guide| Calls::new(guide, &rendered.triggers)).expect(name);
            if !must_call {
                assert_agrees(
                    &rendered.grammar,
                    &vocab,
                    &guides,
                    60,
                    &mut Rng::with_seed(compared),
                );
                compared += 1;
            }
        }
    }
    assert!(compared > 20, "only {compared} templates have a grammar");
}
