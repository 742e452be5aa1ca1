//! Input that is legal but costly or odd: the right result, whatever it takes.

use lariat::{ChatSession, Engine, Error, ErrorKind, FinishReason, Format, Message, ModelConfig};
use lariat_core::{LoadSpec, Memory, Monitor, Provider};
use lariat_fixtures::costly::{ARITHMETIC, optional_properties, words};
use lariat_fixtures::{Family, Parrot, gemma4_projector, plain_png};
use lariat_llama::LlamaCpp;
use lariat_testing::*;

fn gbnf(source: &str, max_tokens: usize) -> lariat::TextOptions {
    greedy(max_tokens).format(Format::Gbnf(source.into()))
}

#[test]
fn arithmetic_may_nest_and_run_on_for_hundreds_of_tokens() {
    for pieces in [["((", "((("], ["1+2*", "3-(4)/"]] {
        let (engine, _file) = parrot(&Parrot { endless: true, ..Parrot::saying(pieces) });
        let reply = end(engine.complete("?", &gbnf(ARITHMETIC, 600))).unwrap();
        assert_eq!(reply.text, pieces.concat().repeat(300));
    }
}

#[test]
fn a_grammar_forces_text_and_may_hold_thousands_of_words_or_rules() {
    let (engine, _file) = parrot(&Parrot::saying(["?"]));
    let reply = end(engine.complete("a", &gbnf(r#"root ::= "The answer is " [1-9]"#, 99))).unwrap();
    assert!(reply.text.len() == 15 && reply.usage.shortcut_tokens >= 12, "{reply:?}");

    let words = words(5000);
    let choices = Vec::from_iter(words.iter().map(|word| format!("{word:?}"))).join(" | ");
    for source in [format!("root ::= {choices}"), format!("root ::= {choices} | \"~\" root")] {
        let text = end(engine.complete("a", &gbnf(&source, 99))).unwrap().text;
        assert!(words.contains(&text) || text.starts_with('~'), "{text}");
    }
    let chain: String = (0..5000).map(|n| format!("r{n} ::= \"a\" r{} \"b\"?\n", n + 1)).collect();
    let source = format!("root ::= r0\n{chain}r5000 ::= \"c\"");
    assert_eq!(end(engine.complete("a", &gbnf(&source, 5))).unwrap().text, "aaaaa");
}

#[test]
fn a_grammar_error_has_its_line_and_cause() {
    let (engine, _file) = parrot(&Parrot::saying(["?"]));
    for (source, expected) in [
        ("root ::= \"a\"\nb ::= \"c", "line 2, column 7: this quote is never closed"),
        ("root ::= (\n  \"a\" b)", "line 2, column 7: there is no rule named b"),
        ("root ::= [a-z]{3,2}", "line 1, column 15: 3 is more than 2"),
        ("root = \"a\"", "line 1, column 6: expected ::=, and found '='"),
        ("root ::= <nothing>", "line 1, column 10: <nothing> is not one token of this model"),
        ("root ::= root \"a\"", "no text matches it"),
    ] {
        let message = refusal(engine.complete("a", &gbnf(source, 9)), ErrorKind::InvalidInput);
        assert!(message.ends_with(expected), "{message}");
    }
}

#[test]
fn thousands_of_optional_properties_can_be_filled_in() {
    for count in [520, 5000] {
        let names = words(count);
        let pieces = [0, 1, count - 1].map(|at| format!("\"{}\": {at}", names[at]));
        let pieces =
            [format!("{{{}, ", pieces[0]), format!("{}, ", pieces[1]), format!("{}}}", pieces[2])];
        let (engine, _file) = parrot(&Parrot::saying(&pieces));
        let options = greedy(99).format(Format::JsonSchema(optional_properties(count)));
        assert_eq!(end(engine.complete("a", &options)).unwrap().text, pieces.concat());
    }
}

#[test]
fn images_that_cannot_fit_are_refused_before_any_is_decoded() {
    let (file, projector) = (Family::Gemma3.model().file(), gemma4_projector());
    let config = ModelConfig::from(file.path.clone()).projector(projector.path.to_str().unwrap());
    let engine = load(config.context(4096));
    // Only decoding can find that the pixels are missing.
    let asked = |count: u8| {
        let cut = (0..count).map(|shade| plain_png(11_000, shade)[..300].to_vec());
        engine.chat([cut.fold(Message::user("?"), Message::image)])
    };
    refusal(asked(6), ErrorKind::ContextExceeded);
    assert!(refusal(asked(1), ErrorKind::InvalidInput).contains("cut short"));
}

#[test]
fn choices_have_their_own_seeds_and_log_probabilities_have_a_limit() {
    let file = Family::Llama.model().file();
    let engine = load(file.path.clone());
    let seeded = |seed| {
        let sampling = lariat::Sampling::new().seed(seed).temperature(2.0);
        greedy(8).sampling(sampling).reproducible(true)
    };
    let text = |task| end::<lariat::Reply>(task).unwrap().text;
    let together: Vec<_> =
        engine.complete_choices("a", &seeded(5), 3).into_iter().map(text).collect();
    assert_eq!(together, [5, 6, 7].map(|seed| text(engine.complete("a", &seeded(seed)))));
    assert_ne!(together[0], together[1]);

    let (engine, _file) = parrot_with(&Parrot::endless(), |config| config.context(11_000));
    let error = end(engine.complete("a", &greedy(10_400).logprobs(100))).unwrap_err();
    assert!(
        matches!(&error, Error::Truncated { partial, .. } if partial.len() == 3 * 10_381),
        "{error}"
    );
}

#[test]
fn a_model_that_cannot_fit_is_refused_with_the_bytes_needed_and_free() {
    let file = Family::Llama.model().file();
    let load = |config: ModelConfig| {
        let (weights, memory) =
            (vec![file.path.clone()], Memory { free: 64 << 20, total: 1 << 30 });
        let spec = LoadSpec {
            weights,
            memory: Some(memory),
            settings: config.threads(1),
            ..LoadSpec::default()
        };
        let monitor = Monitor { cancel: &Default::default(), report: &|_| {} };
        (&LlamaCpp as &dyn Provider).load_checked(&spec, monitor).map(drop)
    };
    let with_context = |cells: u64| ModelConfig::default().context(cells as usize);
    for cells in [32_768, 8_000_000] {
        let error = load(with_context(cells)).unwrap_err();
        let Error::OutOfMemory { needed, free, .. } = error else { panic!("{error}") };
        // A cell has 64 keys and 64 values of two bytes in each of six layers, and its part of the mask.
        assert!(
            (cells * 6 * 256..cells * 6 * 256 * 4).contains(&needed) && free == 64 << 20,
            "{error}"
        );
    }
    load(with_context(2048)).and(load(with_context(32_768).overcommit(true))).unwrap();
}

#[test]
fn a_model_overwritten_in_place_answers_as_the_new_one() {
    let (engine, file) = parrot(&Parrot::saying(["old"]));
    assert_eq!(end(engine.chat("hi")).unwrap().text, "old");
    std::fs::write(&file.path, Parrot::saying(["new"]).bytes()).unwrap();
    let reply = end(engine.chat("hi")).unwrap();
    assert_eq!((reply.text.as_str(), reply.finish_reason), ("new", FinishReason::Stop));
}

#[test]
fn a_character_that_a_vocabulary_without_byte_tokens_lacks_is_an_error() {
    let (engine, _file) = parrot(&Parrot { has_byte_tokens: false, ..Parrot::saying(["ok"]) });
    assert_eq!(end(engine.complete("abc", &greedy(9))).unwrap().text, "ok");
    let message = refusal(engine.complete("a€c", &greedy(9)), ErrorKind::InvalidInput);
    assert_eq!(message, "invalid prompt: the model's vocabulary has no token for '€'");
    assert_invalid(engine.chat("€"), "messages");
    assert_invalid(engine.tokenize("€"), "text");
    assert_eq!(end(engine.chat("abc")).unwrap().text, "ok");
}

#[test]
fn a_salt_keeps_parked_running_and_restored_chats_and_images_apart() {
    let (file, projector) = (Family::Gemma3.model().file(), gemma4_projector());
    let config = ModelConfig::from(file.path.clone()).projector(projector.path.to_str().unwrap());
    let config = config.parallel(2).image_tokens(80);
    let engine = load(config.clone());
    let message = Message::user("a secret ".repeat(40)).image(plain_png(64, 0));
    let ask = |engine: &Engine, salt: &str| {
        engine.chat_with([message.clone()], &greedy(2).cache_salt(salt))
    };
    let cached = |task| end::<lariat::Reply>(task).unwrap().usage.cached_tokens > 0;
    let salts = ["a", "b", "c", "d"];
    assert_eq!(salts.map(|salt| ask(&engine, salt)).map(cached), [false; 4]);
    assert_eq!(salts.map(|salt| cached(ask(&engine, salt))), [true; 4]);

    let (saved, options) = (tempfile::NamedTempFile::new().unwrap(), greedy(2).cache_salt("e"));
    let session = ChatSession::new(&engine).options(options.clone());
    end(session.send(message.clone())).and_then(|_| end(session.save(saved.path()))).unwrap();
    let later = load(config);
    end(ChatSession::new(&later).options(options).restore(saved.path())).unwrap();
    assert_eq!(["a", "e"].map(|salt| cached(ask(&later, salt))), [false, true]);
}
