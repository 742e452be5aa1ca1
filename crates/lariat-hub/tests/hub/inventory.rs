//! Listing and removing, and the stored format.

use std::fs;
use std::path::Path;

use lariat_core::Error;
use lariat_core::ErrorKind::Model;
use lariat_hub::{Resolved, Settings, Store};

use crate::fixture::*;
use crate::mock::Fault;

#[test]
fn each_listed_source_resolves_offline_and_removes_only_itself() {
    let f = Fixture::with_files(&[MODEL, "model-Q8_0.gguf", "mmproj-F16.gguf", "plain.gguf"]);
    for source in [REPO, "hf://owner/repo:Q8_0", "hf://owner/repo/plain.gguf", &f.url()] {
        f.resolve(source).unwrap();
    }
    f.mock.put(MODEL, "newer");
    f.refresh(REPO).unwrap();
    assert_eq!(f.listed().len(), 5);
    while let [doomed, kept @ ..] = &f.store.list().unwrap()[..] {
        assert!(doomed.complete && doomed.bytes > 0);
        assert_eq!(paths(f.offline().resolve(&doomed.source, false, quiet())), doomed.files);
        assert!(f.remove(&doomed.source).unwrap() > 0);
        assert_eq!(f.store.list().unwrap(), kept);
    }
    assert_eq!(f.find(""), f.find(".lock"));
    assert_fails(f.remove(REPO), Model, "nothing");
}

#[test]
fn a_partial_download_is_listed_and_removed() {
    let f = Fixture::new();
    for source in [REPO, &f.url()] {
        f.mock.fail([Fault::Drop(40_000), Fault::Status(403, String::new())]);
        f.resolve(source).unwrap_err();
        let entry = &f.store.list().unwrap()[0];
        assert!(!entry.complete && entry.bytes >= 40_000);
        assert!(f.remove(&entry.source).unwrap() >= 40_000);
        assert_eq!(f.find(""), f.find(".lock"));
    }
}

#[test]
fn a_checkpoint_that_fails_its_check_is_listed_as_unsupported() {
    let f = Fixture::with_files(&["config.json", "tokenizer.json", "model.safetensors"]);
    let verdict = |error: &Error| {
        let [entry] = &f.store.list_checked(&|_| Err(error.clone())).unwrap()[..] else { panic!() };
        entry.unsupported.clone()
    };
    let (new, damaged) = (Error::unsupported("gpt2", "it is new"), Error::model("no vocabulary"));
    // Broken off before its tokenizer, so no check would be fair.
    f.mock.fail([Fault::None, Fault::Status(403, String::new())]);
    f.resolve(REPO).unwrap_err();
    assert_eq!(verdict(&new), None);

    f.store.resolve_checked(REPO, false, quiet(), &|_| Err(new.clone())).unwrap_err();
    assert_eq!(verdict(&new), Some(new.to_string()));
    assert_eq!(verdict(&damaged), Some(damaged.to_string()));
    assert_eq!(f.store.list().unwrap()[0].unsupported, None);

    // As `transformers` leaves it: the weights, and no listing to say whether a file is missing.
    f.checkpoint(REPO);
    fs::remove_dir_all(f.store.hub_cache().join("models--owner--repo/trees")).unwrap();
    assert_eq!((verdict(&new), verdict(&damaged)), (Some(new.to_string()), None));

    f.import(REPO, "F16-v1", "imported");
    assert_eq!(verdict(&new), None);
}

#[test]
fn entries_with_damaged_records_are_listed_and_removed() {
    let f = Fixture::new();
    f.resolve(REPO).unwrap();
    f.resolve(&f.url()).unwrap();
    f.import(&f.folder(crate::imports::CHECKPOINT), "F16-v1", "imported");
    for record in [f.find(".json"), f.find("main")].concat() {
        fs::write(record, "../..").unwrap();
    }
    fs::remove_file(&f.find(&crate::mock::sha256(&weights(0)))[0]).unwrap();
    assert_eq!(f.listed().len(), 3);
    for (source, complete) in f.listed() {
        assert!(!complete, "{source}");
        f.remove(&source).unwrap();
    }
    assert_eq!(f.listed(), []);
    assert_eq!(f.find("model.safetensors").len(), 1);
}

/// The sample stands for caches that users have. Never change it: add one for the next version.
#[test]
fn version_1_of_the_cache_is_read() {
    let sample = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join("sample");
    let mut settings = Settings::new(sample.join("lariat"), sample.join("hub"));
    settings.offline = true;
    let store = Store::new(settings).unwrap();

    let url = "https://models.example/tiny.gguf?version=1";
    assert_eq!(texts(store.resolve(url, false, quiet())), ["downloaded"]);
    let Ok(Resolved::Checkpoint(checkpoint)) = store.resolve("hf://o/r", false, quiet()) else {
        panic!("the checkpoint was not found");
    };
    let import = store.imported(&checkpoint, "Q8_0-v1", quiet(), |_| panic!("built again"));
    assert_eq!(fs::read(import.unwrap()).unwrap(), b"imported");
    let entries = store.list().unwrap();
    let listed: Vec<_> = entries.iter().map(|entry| (entry.bytes, entry.complete)).collect();
    assert_eq!(listed, [(17, true), (10, true)]);
}
