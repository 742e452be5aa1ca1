//! Which files a source stands for.

use std::path::Path;

use lariat_core::Error;
use lariat_core::ErrorKind::{InvalidInput, Model, Unsupported};

use crate::fixture::*;

const FIRST: &str = "Q4_K_M/m-Q4_K_M-00001-of-00002.gguf";
const SECOND: &str = "Q4_K_M/m-Q4_K_M-00002-of-00002.gguf";
const PROJECTOR: &str = "mmproj-m-f16.gguf";
const GGUF_FILES: &[&str] = &[
    FIRST,
    SECOND,
    PROJECTOR,
    "mmproj-m-f32.gguf",
    "imatrix.gguf",
    "m.IQ4_XS.gguf",
    "m-UD-Q2_K_XL.gguf",
    "m_q8_0.gguf",
    "a name #1.bin",
];

#[test]
fn a_repository_and_a_folder_yield_the_same_files() {
    let f = Fixture::with_files(GGUF_FILES);
    for base in [REPO, &f.folder(GGUF_FILES)] {
        let resolve = |suffix: &str| f.resolve(&format!("{base}{suffix}"));
        assert_eq!(texts(resolve("")), [FIRST, SECOND, PROJECTOR]);
        assert_eq!(texts(resolve(":Q8_0")), ["m_q8_0.gguf", PROJECTOR]);
        assert_eq!(texts(resolve(":ud-q2_k_xl"))[0], "m-UD-Q2_K_XL.gguf");
        assert_eq!(texts(resolve(&format!("/{FIRST}"))), [FIRST, SECOND]);
        assert_eq!(texts(resolve("/a name #1.bin")), ["a name #1.bin"]);
        assert_fails(resolve(":Q4_K"), Model, "it has IQ4_XS, Q2_K_XL, Q4_K_M, Q8_0");
        assert_fails(resolve("/absent.gguf"), Model, "absent.gguf");
    }
}

#[test]
fn a_url_to_a_shard_yields_all_shards() {
    let f = Fixture::with_files(GGUF_FILES);
    let url = format!("{}/files/{FIRST}", f.mock.url);
    assert_eq!(texts(f.resolve(&url)), [FIRST, SECOND]);
    assert_fails(f.resolve(&format!("{url}#sha256={}", "0".repeat(64))), Unsupported, "split");
}

#[test]
fn a_missing_shard_is_named() {
    let f = Fixture::with_files(&[FIRST]);
    let folder = f.folder(&[FIRST]);
    for source in [REPO, &folder, &format!("{folder}/{FIRST}")] {
        assert_fails(f.resolve(source), Model, "00002-of-00002.gguf");
    }
}

#[test]
fn a_bundle_is_chosen_when_there_is_no_gguf() {
    let f = Fixture::with_files(&["m.litertlm", "m.vendor.litertlm", "model.safetensors"]);
    assert_eq!(texts(f.resolve(REPO)), ["m.litertlm"]);
    assert_fails(Fixture::with_files(&["model.onnx"]).resolve(REPO), Model, "no .gguf");
}

#[test]
fn a_checkpoint_is_checked_before_only_the_weights_that_import_needs_are_fetched() {
    let small = ["config.json", "1_Pooling/config.json", "model.safetensors.index.json"];
    let shards = ["model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"];
    let unwanted = ["consolidated.safetensors", "model.safetensors", "onnx/config.json"];
    let f = Fixture::with_files(&[&small[..], &shards, &unwanted].concat());

    let refuse = |dir: &Path| {
        assert!(small.iter().all(|name| dir.join(name).is_file()));
        Err(Error::unsupported("this architecture", "it is new"))
    };
    assert_fails(f.store.resolve_checked(REPO, false, quiet(), &refuse), Unsupported, "is new");
    assert_eq!(f.mock.downloads().len(), small.len());

    let checkpoint = f.checkpoint("hf://owner/repo:f16");
    assert_eq!(checkpoint.quantization.as_deref(), Some("f16"));
    assert!(shards.iter().all(|name| checkpoint.dir.join(name).is_file()));
    assert_eq!(f.mock.downloads().len(), small.len() + shards.len());
}

#[test]
fn a_laya_checkpoint_is_fetched_without_the_others_in_its_subfolders() {
    let wanted = [
        "rl_agent_config.json",
        "encoder/config.json",
        "tokenizer/tokenizer.json",
        "tokenizer/tokenizer_config.json",
        "model.safetensors",
    ];
    let others = ["multilingual/rl_agent_config.json", "multilingual/model.safetensors"];
    let f = Fixture::with_files(&[&wanted[..], &others].concat());
    let checkpoint = f.checkpoint(REPO);
    assert!(wanted.iter().all(|name| checkpoint.dir.join(name).is_file()));
    assert_eq!(f.mock.downloads().len(), wanted.len());
}

#[cfg(unix)]
#[test]
fn hub_files_use_the_shared_layout() {
    let f = Fixture::with_files(GGUF_FILES);
    let link = &paths(f.resolve("hf://owner/repo@refs%2Fpr%2F1"))[0];
    assert!(f.mock.state().requests[0].target.ends_with("/revision/refs%2Fpr%2F1"));
    let repo = f.store.hub_cache().join("models--owner--repo");
    let commit = std::fs::read_to_string(repo.join("refs/refs/pr/1")).unwrap();
    assert_eq!(*link, repo.join("snapshots").join(&commit).join(FIRST));
    let blob = Path::new("../../../blobs").join(crate::mock::sha256(FIRST.as_bytes()));
    assert_eq!(std::fs::read_link(link).unwrap(), blob);
    assert_eq!(f.listed(), [("hf://owner/repo@refs%2Fpr%2F1:Q4_K_M".into(), true)]);
    assert_eq!(paths(f.offline().resolve(&format!("{REPO}@{commit}"), false, quiet()))[0], *link);
}

#[test]
fn bad_sources_are_refused_before_any_request() {
    let f = Fixture::new();
    for source in [
        "",
        "hf://",
        "hf://owner",
        "hf://../repo",
        "hf://owner/a--b",
        "hf://owner/repo@",
        "hf://owner/repo:",
        "hf://owner/repo@..%2F..",
        "hf://owner/repo/../x",
        "hf://owner/repo?token=SECRET",
        "ftp://user:SECRET@host.invalid/x",
        "http://",
        &format!("{}#sha256=12", f.url()),
        &format!("{}x/{MODEL}", f.mock.url),
    ] {
        assert_fails(f.resolve(source), InvalidInput, "source");
        assert_fails(f.remove(source), InvalidInput, "source");
    }
    assert_fails(f.resolve("owner/repo"), Model, "write hf://owner/repo");
    assert_fails(f.resolve("no/such/model.gguf"), Model, "no/such/model.gguf does not exist");
    assert!(f.mock.state().requests.is_empty());
}
