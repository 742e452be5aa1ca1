//! Files that are not the model they claim to be, and settings that cannot be met.

use lariat::{Device, Engine, EngineConfig, ErrorKind, Isolation, ModelConfig, Quantization};
use lariat_fixtures::{ModelFile, Parrot};

use crate::support::*;

#[test]
fn the_error_says_what_the_file_is() {
    let whole = Parrot::saying(["ok"]).bytes();
    let pointer = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n";
    let cases: [(&[u8], &str); 7] = [
        (b"\xEF\xBB\xBF\r\n<!DOCTYPE html><html>", "an HTML page"),
        (pointer, "Git LFS pointer"),
        (b"", "is empty"),
        (&whole[..2], "cut short"),
        (&whole[..900], "cut short"),
        (&whole[..whole.len() - 1], "cut short"),
        (b"PK\x03\x04", "not a model"),
    ];
    for (bytes, expected) in cases {
        let file = ModelFile::new(bytes);
        let error = end(Engine::load(file.path.clone())).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Model && error.to_string().contains(expected),
            "{expected}: {error}"
        );
    }
}

#[test]
fn no_damage_to_a_header_makes_its_reader_panic() {
    let (whole, mut random) = (Parrot::saying(["ok"]).bytes(), fastrand::Rng::with_seed(1));
    let refused = (0..200).filter(|_| {
        let mut bytes = whole.clone();
        (0..3).for_each(|_| bytes[random.usize(4..6000)] = random.u8(..));
        let file = ModelFile::new(&bytes);
        let outcome = end(lariat::models::inspect(file.path.clone()));
        outcome.inspect_err(|error| assert_eq!(error.kind(), ErrorKind::Model, "{error}")).is_err()
    });
    assert!(refused.count() > 50);
}

#[test]
fn settings_that_cannot_be_met_are_refused() {
    let file = Parrot::saying(["ok"]).file();
    let model = || ModelConfig::from(file.path.clone());
    assert_invalid(Engine::load(model().threads(0)), "threads");
    assert_invalid(Engine::load(model().context(usize::MAX)), "context");
    assert_invalid(Engine::load(model().quantization(Quantization::F16)), "quantization");
    assert_invalid(
        Engine::load_with(model(), EngineConfig::new().isolation(Isolation::Process)),
        "isolation",
    );

    let has_gpu = !lariat::SystemInfo::detect().unwrap().gpus.is_empty();
    let on_gpu =
        end(Engine::load(model().device(Device::Gpu))).map(|engine| engine.model().unwrap().device);
    assert_eq!(
        on_gpu.map_err(|error| error.kind()),
        if has_gpu { Ok(Device::Gpu) } else { Err(ErrorKind::Unsupported) }
    );
}

#[test]
fn set_model_changes_the_answers() {
    let (engine, _first) = parrot(&Parrot::saying(["one"]));
    let second = Parrot::saying(["two"]).file();
    end(engine.set_model(ModelConfig::from(second.path.clone()).threads(1))).unwrap();
    assert_eq!(end(engine.chat("hi")).unwrap().text, "two");
}
