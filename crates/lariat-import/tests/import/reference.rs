//! Each fixture against llama.cpp's converter, its own `tokenizer.json`, and Transformers.

use lariat_core::Quantization;
use lariat_fixtures::{SMOLLM2, checkpoint_folder};

use crate::checkpoint::{Checkpoint, fixture, import};
use crate::gguf::{Gguf, sha256};
use crate::native::Model;
use crate::recorded::Recorded;

const FIXTURES: [&str; 9] = [
    "llama3",
    "llama2",
    "mistral",
    "unprefixed",
    "smollm",
    "gpt2-words",
    "smaug",
    "qwen2",
    "qwen3",
];

fn fixtures() -> impl Iterator<Item = (&'static str, Checkpoint, Recorded)> {
    FIXTURES.into_iter().map(|name| {
        (name, Checkpoint::copy(name), Recorded::read(&fixture(&format!("{name}.json"))))
    })
}

#[test]
fn tensors_match_the_converter_byte_for_byte() {
    for (name, checkpoint, recorded) in fixtures() {
        for quantization in [Quantization::Q8_0, Quantization::F16] {
            let imported = Gguf::read(&checkpoint.import(quantization).unwrap());
            let expected = &recorded.tensors[&quantization.to_string()];
            assert_eq!(&imported.tensors, expected, "{name} as {quantization}");
        }
    }
}

#[test]
fn the_real_smollm2_matches_the_converter() {
    let out = tempfile::NamedTempFile::new().unwrap();
    import(&checkpoint_folder(SMOLLM2), out.path(), Quantization::Q8_0).unwrap();
    let (imported, recorded) = (Gguf::read(out.path()), Recorded::read(&fixture("smollm2.json")));
    assert_eq!(imported.tensors, recorded.tensors["Q8_0"]);
    assert_eq!(recorded.differing_keys(&imported), [""; 0]);
}

#[test]
fn metadata_agrees_with_the_converter() {
    for (name, checkpoint, recorded) in fixtures() {
        let departures: &[&str] = match name {
            // The converter picks llama.cpp's SentencePiece tokenizer, which adds other spaces.
            "mistral" | "unprefixed" => &["tokenizer.ggml.model", "tokenizer.ggml.pre"],
            _ => &[],
        };
        assert_eq!(recorded.differing_keys(&checkpoint.imported()), departures, "{name}");
    }
}

#[test]
fn text_gets_the_original_token_ids() {
    for (name, checkpoint, recorded) in fixtures() {
        let path = checkpoint.import(Quantization::Q8_0).unwrap();
        let normalizer = Gguf::read(&path).metadata.remove("tokenizer.ggml.normalizer.nfc");
        let needs_nfc = recorded.tokenization.iter().any(|case| case.nfc.is_some());
        assert_eq!(normalizer, needs_nfc.then(|| true.into()), "{name}");
        let model = Model::load(&path);
        for case in recorded.tokenization {
            let text = case.nfc.unwrap_or(case.text);
            assert_eq!(model.tokenize(&text), case.ids, "{name}: {text:?}");
        }
    }
}

#[test]
fn tokens_spell_the_text_again() {
    let text = "Wait , it 's  naïve .\r\n\t今天 🙂";
    for (name, checkpoint, _) in fixtures() {
        let model = Model::load(&checkpoint.import(Quantization::Q8_0).unwrap());
        let bos = model.tokenize("").len();
        assert_eq!(model.detokenize(&model.tokenize(text)[bos..]), text, "{name}");
    }
}

#[test]
fn logits_match_transformers() {
    for (name, checkpoint, Recorded { logits, .. }) in fixtures() {
        let model = Model::load(&checkpoint.import(Quantization::F16).unwrap());
        for (got, expected) in model.logits(&logits.prompt).iter().zip(logits.first) {
            // Logits here are near 1, and llama.cpp keeps its attention cache in F16.
            assert!((got - expected).abs() < 0.02, "{name}: {got} is not {expected}");
        }
    }
}

#[test]
fn changed_output_needs_a_new_version() {
    let files = fixtures().flat_map(|(_, checkpoint, _)| {
        std::fs::read(checkpoint.import(Quantization::Q8_0).unwrap()).unwrap()
    });
    let hash = sha256(&files.collect::<Vec<_>>());
    assert_eq!((lariat_import::VERSION, &hash[..16]), (1, "c355c962e6731415"));
}
