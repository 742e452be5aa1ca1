//! Encoders with a Unigram tokenizer. Their vectors and scores are checked in `lariat`'s tests.

use lariat_core::ErrorKind::{Model, Unsupported};
use lariat_core::{CancelToken, LoadSpec, ModelConfig, Monitor, Output, Quantization, Tokenize};
use lariat_fixtures::{encoder_fixture, recorded_results, trace};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::checkpoint::Checkpoint;

const TOKENIZER: &str = "tokenizer.json";
const CHARSMAP: &str = "normalizer/normalizers/0/precompiled_charsmap";

/// With a tokenizer class that adds no rules of its own to those of the file.
fn xlmr() -> Checkpoint {
    let checkpoint = Checkpoint::copy_of(&encoder_fixture("xlmr"));
    checkpoint.set("tokenizer_config.json", "tokenizer_class", json!("PreTrainedTokenizerFast"));
    checkpoint
}

fn tokenizer_of(checkpoint: &Checkpoint) -> impl FnMut(&str) -> Vec<u32> {
    let weights = vec![checkpoint.import(Quantization::F16).unwrap()];
    let spec =
        LoadSpec { weights, settings: ModelConfig::default().threads(1), ..LoadSpec::default() };
    let monitor = Monitor { cancel: &CancelToken::default(), report: &|_| {} };
    let mut loaded = lariat_llama::load(&spec, monitor).unwrap();
    move |text| match trace(&mut *loaded.backend, &Tokenize(text.into()).into(), |_| false).outcome
    {
        Some(Ok(Output::Tokens(ids))) => ids,
        other => panic!("{other:?}"),
    }
}

#[test]
fn every_accepted_set_of_rules_gives_the_ids_of_the_tokenizers_library() {
    #[derive(Deserialize)]
    struct Recorded {
        texts: Vec<String>,
        variants: Vec<Variant>,
    }
    #[derive(Deserialize)]
    struct Variant {
        /// The keys of `tokenizer.json` to replace, as JSON.
        changes: String,
        ids: Vec<Vec<u32>>,
    }
    let Recorded { texts, variants } =
        serde_json::from_str(&recorded_results("unigram-variants")).unwrap();
    assert_eq!(variants.len(), 6);
    for (number, Variant { changes, ids }) in variants.into_iter().enumerate() {
        let checkpoint = xlmr();
        for (key, value) in serde_json::from_str::<Map<String, Value>>(&changes).unwrap() {
            checkpoint.set(TOKENIZER, &key, value);
        }
        let mut tokenize = tokenizer_of(&checkpoint);
        assert_eq!(ids.len(), texts.len());
        for (text, ids) in texts.iter().zip(ids) {
            assert_eq!(tokenize(text), ids, "variant {number}: {text:?}");
        }
    }
}

#[test]
fn older_spellings_give_the_same_model() {
    let bytes_of = |checkpoint: &Checkpoint| {
        std::fs::read(checkpoint.import(Quantization::F16).unwrap()).unwrap()
    };
    let checkpoint = xlmr();
    checkpoint.set(TOKENIZER, "model/type", json!(null));
    let roberta = json!({"type": "RobertaProcessing", "cls": ["<s>", 0], "sep": ["</s>", 2]});
    checkpoint.set(TOKENIZER, "post_processor", roberta);
    assert!(bytes_of(&checkpoint) == bytes_of(&xlmr()));

    // Without a named class, the kind of model decides.
    checkpoint.remove("tokenizer_config.json");
    assert!(bytes_of(&checkpoint) == bytes_of(&Checkpoint::copy_of(&encoder_fixture("xlmr"))));
}

#[test]
fn other_rules_are_refused_and_damage_is_named() {
    let first = json!({"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first"});
    let first_word = json!({"pretokenizers": [{"type": "WhitespaceSplit"}, first]});
    for (path, value, kind, word) in [
        ("normalizer", json!({"type": "NFKD"}), Unsupported, "NFKD"),
        ("normalizer/normalizers/1/pattern/Regex", json!("a+"), Unsupported, "a+"),
        ("pre_tokenizer/replacement", json!("_"), Unsupported, "pre-tokenizer"),
        ("pre_tokenizer", first_word, Unsupported, "first"),
        ("post_processor", json!(null), Unsupported, "post-processor"),
        ("post_processor/pair/4/Sequence/type_id", json!(1), Unsupported, "post-processor"),
        ("model/byte_fallback", json!(true), Unsupported, "byte_fallback"),
        ("added_tokens/4/single_word", json!(true), Unsupported, "single_word"),
        ("model/unk_id", json!(9999), Model, "unk_id"),
        (CHARSMAP, json!("not base64"), Model, "charsmap"),
        (CHARSMAP, json!("/////wAAAAA="), Model, "charsmap"),
    ] {
        let checkpoint = xlmr();
        checkpoint.set(TOKENIZER, path, value);
        checkpoint.assert_check_fails(kind, &[word]);
    }

    let checkpoint = xlmr();
    checkpoint.set("config.json", "pad_token_id", json!(129));
    checkpoint.assert_check_fails(Model, &["pad_token_id", "130 positions"]);
    let checkpoint = xlmr();
    checkpoint.write("sentence_bert_config.json", r#"{"do_lower_case": true}"#);
    checkpoint.assert_check_fails(Unsupported, &["do_lower_case"]);
}
