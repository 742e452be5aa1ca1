//! The cache of imported models.

use std::fs;
use std::path::Path;

use lariat_core::Error;
use lariat_core::ErrorKind::{Cancelled, InvalidInput, Model};

use crate::fixture::*;

pub const CHECKPOINT: &[&str] = &["config.json", "model.safetensors"];

#[test]
fn an_import_is_kept_until_its_source_or_converter_changes() {
    let f = Fixture::with_files(CHECKPOINT);
    let folder = f.folder(CHECKPOINT);
    for source in [REPO, &folder] {
        let first = f.import(source, "Q8_0-v1", "first");
        assert_eq!(fs::read(f.import(source, "Q8_0-v1", "again")).unwrap(), b"first");
        let other_variant = f.import(source, "F16-v1", "other variant");
        let second = f.import(source, "Q8_0-v2", "second");
        assert!(!first.exists() && other_variant.exists());

        f.mock.put("model.safetensors", "tuned");
        write(&Path::new(&folder).join("model.safetensors"), source).unwrap();
        f.refresh(source).unwrap();
        assert_eq!(fs::read(f.import(source, "Q8_0-v2", "third")).unwrap(), b"third");
        assert!(!second.exists() && !other_variant.exists());
    }
}

#[test]
fn a_build_that_fails_leaves_nothing() {
    let f = Fixture::new();
    let checkpoint = f.checkpoint(&f.folder(CHECKPOINT));
    let half = |path: &Path| write(path, "half").and(Err(Error::Cancelled));
    assert_fails(f.store.imported(&checkpoint, "F16-v1", quiet(), half), Cancelled, "");
    assert_fails(f.store.imported(&checkpoint, "F16-v1", quiet(), |_| Ok(())), Model, "no file");
    assert_fails(f.store.imported(&checkpoint, "../x", quiet(), half), InvalidInput, "recipe");
    assert!(f.find(".gguf").is_empty() && f.listed().is_empty());
}

#[test]
fn removing_a_local_folder_removes_only_its_imports() {
    let f = Fixture::new();
    let folder = f.folder(CHECKPOINT);
    let import = f.import(&folder, "Q8_0-v1", "imported");
    assert_eq!(f.listed(), [(folder.clone(), true)]);
    f.remove(&format!("{folder}/.")).unwrap();
    assert!(!import.exists());
    assert_fails(f.remove(&folder), Model, "never deleted");
    assert_fails(f.remove(&format!("{folder}/model.safetensors")), Model, "never deleted");

    f.import(&folder, "Q8_0-v1", "imported");
    fs::remove_dir_all(&folder).unwrap();
    assert_eq!(f.listed(), [(folder.clone(), false)]);
    f.remove(&folder).unwrap();
    assert_eq!(f.listed(), []);
}

#[test]
fn safetensors_go_with_their_last_import() {
    let f = Fixture::with_files(CHECKPOINT);
    let (small, large) = (f.import(REPO, "Q8_0-v1", "small"), f.import(REPO, "F16-v1", "large"));
    assert_eq!(f.listed(), [(REPO.into(), true)]);
    assert!(f.store.list().unwrap()[0].files.contains(&small));
    assert_fails(f.remove("hf://owner/repo:Q4_K_M"), Model, "nothing");
    assert_eq!(f.remove("hf://owner/repo:q8_0"), Ok(5));
    assert!(!small.exists() && large.exists());
    f.remove("hf://owner/repo:F16").unwrap();
    assert_eq!(f.listed(), []);
}

#[test]
fn removing_a_repository_removes_the_imports_of_every_revision() {
    let f = Fixture::with_files(CHECKPOINT);
    f.import(REPO, "Q8_0-v1", "main");
    f.import("hf://owner/repo@dev", "Q8_0-v1", "dev");
    f.remove(REPO).unwrap();
    assert_eq!(f.find(""), f.find(".lock"));
}

#[test]
fn a_projector_is_listed_replaced_and_removed_with_its_model() {
    let f = Fixture::new();
    let folder = f.folder(CHECKPOINT);
    let projector = |recipe| {
        let build = |path: &Path| write(path, "projector");
        f.store.imported_projector(&f.checkpoint(&folder), recipe, quiet(), build).unwrap()
    };
    let old = projector("Q8_0-v1");
    assert_eq!(f.listed(), [(folder.clone(), false)]);
    let model = f.import(&folder, "Q8_0-v1", "model");
    assert_eq!(f.listed(), [(folder.clone(), true)]);
    assert!(old.exists() && old.to_str().unwrap().ends_with("-Q8_0-v1.mmproj.gguf"));

    let (new, other) = (projector("Q8_0-v2"), projector("F16-v2"));
    assert!(!old.exists() && model.exists());
    assert_eq!(f.remove(&format!("{folder}:Q8_0")), Ok("projectormodel".len() as u64));
    assert!(!new.exists() && !model.exists() && other.exists());
}
