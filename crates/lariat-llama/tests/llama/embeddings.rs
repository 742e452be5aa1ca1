//! Embeddings, against what sentence-transformers gave.

use lariat::{EmbedOptions, Engine, ErrorKind, Event, Feature, ModelConfig, Task, TextOptions};
use lariat_fixtures::{
    MINILM, MULTILINGUAL_MINILM, Parrot, decoder_embedder, encoder_fixture, recorded_results,
    tiny_bert,
};
use serde::Deserialize;

use crate::support::{assert_invalid, end, load, parrot};

#[derive(Deserialize)]
struct Recorded {
    texts: Vec<String>,
    vectors: Vec<Vec<f32>>,
    tokenization: Vec<Tokenized>,
}

#[derive(Deserialize)]
struct Tokenized {
    text: String,
    ids: Vec<u32>,
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    assert_eq!(a.len(), b.len());
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn cosine(a: &[f32], b: &[f32]) -> f32 {
    dot(a, b) / (dot(a, a) * dot(b, b)).sqrt()
}

fn vector(engine: &Engine, text: &str, options: EmbedOptions) -> Vec<f32> {
    end(engine.embed([text], &options)).unwrap().vectors.remove(0)
}

/// A text of `count` tokens in both BERTs, with its `[CLS]` and `[SEP]`.
fn of_tokens(count: usize) -> String {
    "a ".repeat(count - 2)
}

fn assert_matches_reference(engine: &Engine, name: &str) {
    let recorded: Recorded = serde_json::from_str(&recorded_results(name)).unwrap();
    for Tokenized { text, ids } in recorded.tokenization {
        assert_eq!(end(engine.tokenize(&text)).unwrap(), ids, "{text:?}");
    }
    let embeddings =
        end(engine.embed(&recorded.texts, &EmbedOptions::new().truncate(true))).unwrap();
    assert_eq!(embeddings.vectors.len(), recorded.texts.len());
    let cosines = embeddings.vectors.iter().zip(&recorded.vectors).map(|(a, b)| cosine(a, b));
    let cosines: Vec<_> = cosines.collect();
    println!("{name}: lowest cosine {}", cosines.iter().copied().fold(1.0, f32::min));
    assert!(cosines.iter().all(|&cosine| cosine >= 0.999), "{cosines:?}");
    assert!(embeddings.vectors.iter().all(|vector| (dot(vector, vector) - 1.0).abs() < 1e-5));
}

#[test]
fn minilm_gives_the_tokens_and_vectors_of_sentence_transformers() {
    assert_matches_reference(&load(MINILM), "minilm");
}

#[test]
fn so_does_a_cased_bert_that_pools_at_its_first_token() {
    assert_matches_reference(&load(tiny_bert()), "bert");
}

#[test]
fn so_does_the_multilingual_minilm_in_a_dozen_scripts() {
    assert_matches_reference(&load(MULTILINGUAL_MINILM), "multilingual-minilm");
}

#[test]
fn so_does_an_xlm_roberta_whose_limit_is_two_below_its_positions() {
    assert_matches_reference(&load(encoder_fixture("xlmr")), "xlmr");
    assert_invalid(
        Engine::load(ModelConfig::from(encoder_fixture("xlmr")).context(129)),
        "context",
    );
}

#[test]
fn texts_work_up_to_the_limit_and_are_then_refused_by_name_or_cut_on_request() {
    let (engine, options) = (load(MINILM), EmbedOptions::new());
    let fitting = end(engine.embed([of_tokens(511), of_tokens(512)], &options)).unwrap();
    assert_eq!((fitting.prompt_tokens, fitting.truncated), (1023, vec![]));

    for count in [513, 700] {
        let texts = ["short", "brief", &of_tokens(count), "curt"];
        let error = end(engine.embed(texts, &options)).unwrap_err();
        let expected = format!("invalid texts[2]: it has {count} tokens, above the limit of 512");
        assert!(error.to_string().starts_with(&expected), "{error}");

        let cut = end(engine.embed(texts, &options.clone().truncate(true))).unwrap();
        assert_eq!(cut.truncated, [2]);
        assert_eq!(cut.vectors[2], fitting.vectors[1]);
        assert!(cosine(&cut.vectors[3], &vector(&engine, "curt", options.clone())) > 0.9999);
    }
}

#[test]
fn a_text_of_megabytes_is_refused_or_cut_like_any_other() {
    let engine = load(tiny_bert());
    let huge = of_tokens(4_000_000);
    assert_invalid(engine.embed([&huge], &EmbedOptions::new()), "texts[0]");
    let cut = vector(&engine, &huge, EmbedOptions::new().truncate(true));
    assert_eq!(cut, vector(&engine, &of_tokens(512), EmbedOptions::new()));
    // Words beyond what is read are not dropped in silence.
    let padded = format!("a{}b", " ".repeat(4_000_000));
    assert_invalid(engine.embed([padded], &EmbedOptions::new()), "texts[0]");
}

#[test]
fn a_smaller_context_lowers_the_limit_and_a_larger_one_is_refused() {
    let config = |context| ModelConfig::from(tiny_bert()).context(context);
    let engine = load(config(8));
    assert_invalid(engine.embed([of_tokens(8), of_tokens(9)], &EmbedOptions::new()), "texts[1]");
    assert_invalid(Engine::load(config(513)), "context");
    assert_invalid(Engine::load(config(2)), "context");
}

#[test]
fn dimensions_are_cut_and_then_normalised() {
    let engine = load(tiny_bert());
    let raw = vector(&engine, "Air", EmbedOptions::new().normalize(false));
    assert_eq!(
        vector(&engine, "Air", EmbedOptions::new().normalize(false).dimensions(8)),
        raw[..8]
    );
    let short = vector(&engine, "Air", EmbedOptions::new().dimensions(8));
    let length = dot(&raw[..8], &raw[..8]).sqrt();
    assert!((length - 1.0).abs() > 0.1);
    assert!(short.iter().zip(&raw).all(|(short, raw)| (short - raw / length).abs() < 1e-6));

    for dimensions in [0, 33] {
        assert_invalid(
            engine.embed(["Air"], &EmbedOptions::new().dimensions(dimensions)),
            "dimensions",
        );
    }
    assert_invalid(engine.embed([""; 0], &EmbedOptions::new()), "texts");
    assert_invalid(engine.embed(vec![""; 65_537], &EmbedOptions::new()), "texts");
}

#[test]
fn a_decoder_reads_each_text_alone_and_to_its_last_token() {
    let file = decoder_embedder();
    let engine = load(file.path.clone());
    // Longer than a micro-batch, and different only at the start or only at the end.
    let long =
        |first, last| format!("{}{}{}", "ab".repeat(first), "x".repeat(600), "yz".repeat(last));
    let texts = ["one".into(), long(200, 200), "two".into(), long(0, 200), long(200, 0), "".into()];
    let together = end(engine.embed(&texts, &EmbedOptions::new())).unwrap();
    assert_eq!(together.prompt_tokens, texts.iter().map(|text| text.len() + 1).sum::<usize>());
    for (index, text) in texts.iter().enumerate() {
        let alone = vector(&engine, text, EmbedOptions::new());
        for (other, vector) in together.vectors.iter().enumerate() {
            assert_eq!(cosine(&alone, vector) > 0.9999, index == other, "{index} and {other}");
        }
    }
    assert_invalid(engine.embed(["x".repeat(2048)], &EmbedOptions::new()), "texts[0]");
}

#[test]
fn each_kind_of_model_says_what_it_is_when_asked_for_another_s_work() {
    let embedder = load(tiny_bert());
    let features: Vec<_> = embedder.capabilities().supported().collect();
    assert_eq!(features, [Feature::Tokenize, Feature::Embed]);
    let error = end(embedder.complete("Air", &TextOptions::new())).unwrap_err();
    assert!(error.to_string().ends_with("is an embedding model"), "{error}");

    let (writer, _file) = parrot(&Parrot::endless());
    let error = end(writer.embed(["Air"], &EmbedOptions::new())).unwrap_err();
    assert!(error.to_string().ends_with("is a text model"), "{error}");
}

/// Returns once the model is at work on minutes' worth of text.
fn start_large_job(engine: &Engine) -> Task<lariat::Embeddings> {
    let mut task = engine.embed(vec![of_tokens(100); 3000], &EmbedOptions::new());
    assert!(matches!(pollster::block_on(task.next()), Some(Event::Progress(_))));
    task
}

#[test]
fn small_requests_overtake_a_large_one_and_a_cancel_leaves_no_trace() {
    let engine = load(MINILM);
    let texts = ["A cat sleeps.", "Rain fell all day.", "Seven", "Bread needs yeast.", "Why?"];
    let clean = texts.map(|text| vector(&engine, text, EmbedOptions::new()));

    let large = start_large_job(&engine);
    let tasks = texts.map(|text| engine.embed([text], &EmbedOptions::new()));
    for (task, clean) in tasks.into_iter().zip(&clean) {
        assert!(cosine(&end(task).unwrap().vectors[0], clean) > 0.9999);
    }
    large.cancel();
    assert_eq!(end(large).unwrap_err().kind(), ErrorKind::Cancelled);
    assert_eq!(vector(&engine, texts[0], EmbedOptions::new()), clean[0]);
}

#[test]
fn requests_that_share_passes_end_each_in_its_own_way() {
    let engine = load(tiny_bert());
    let clean = vector(&engine, "Air", EmbedOptions::new());
    let submit = |number| {
        let last = if number % 3 == 0 { of_tokens(513) } else { "Air".into() };
        engine.embed(["Paris".into(), last], &EmbedOptions::new())
    };
    let tasks: Vec<_> = (0..30).map(submit).collect();
    tasks.iter().skip(1).step_by(3).for_each(Task::cancel);
    for (number, task) in tasks.into_iter().enumerate() {
        match (number % 3, end(task)) {
            (0, Err(error)) => assert_eq!(error.kind(), ErrorKind::InvalidInput),
            (1, Err(error)) => assert_eq!(error.kind(), ErrorKind::Cancelled),
            (1 | 2, Ok(done)) => assert!(cosine(&done.vectors[1], &clean) > 0.9999),
            (_, outcome) => panic!("request {number}: {outcome:?}"),
        }
    }
}
