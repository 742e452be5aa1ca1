//! The compile cache, as several processes see it.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use lariat_fixtures::bundles::{self, RANDOM, SCRIPTED};
use tempfile::tempdir;

use super::say_hi;
use crate::support::*;

const HELLO: &str = "Hello there!\n";

/// The runtime's own files, of every bundle.
fn compiled(home: &Path) -> Vec<PathBuf> {
    let folders = home.join("v1/compiled").read_dir().unwrap();
    let files = folders.flat_map(|folder| folder.unwrap().path().read_dir()).flatten();
    let files = files.map(|file| file.unwrap().path());
    files.filter(|file| file.extension().is_some_and(|it| it == "xnnpack_cache")).collect()
}

#[test]
fn three_processes_on_a_cold_cache_all_answer() {
    for _ in 0..3 {
        let home = tempdir().unwrap();
        let start = || say_hi(SCRIPTED, home.path()).stdin(Stdio::null()).spawn().unwrap();
        for child in [start(), start(), start()] {
            assert_eq!(finish(child).ok(), HELLO);
        }
        assert_eq!(compiled(home.path()).len(), 1);
    }
}

#[test]
fn a_load_waits_for_the_writer_and_discards_what_a_killed_one_left() {
    let home = tempdir().unwrap();
    assert_eq!(run(&mut say_hi(SCRIPTED, home.path()), "").ok(), HELLO);
    let weights = compiled(home.path()).remove(0);
    let folder = weights.parent().unwrap();
    let kept = File::options().write(true).open(&weights).unwrap();
    assert_eq!(run(&mut say_hi(SCRIPTED, home.path()), "").ok(), HELLO);
    assert_eq!(kept.metadata().unwrap().nlink(), 1, "a whole cache is used again");

    // This test is the writer: it holds the lock, has withdrawn the record, and is half way.
    let lock = File::open(folder.with_extension("lock")).unwrap();
    lock.lock().unwrap();
    fs::remove_file(folder.join("whole.json")).unwrap();
    let size = kept.metadata().unwrap().len();
    kept.write_all_at(&vec![0; size as usize / 2], size / 4).unwrap();

    let mut waiter = say_hi(SCRIPTED, home.path()).stdin(Stdio::null()).spawn().unwrap();
    let mut note = String::new();
    BufReader::new(waiter.stderr.as_mut().unwrap()).read_line(&mut note).unwrap();
    assert!(note.starts_with("Waiting for another process"), "{note}");
    lock.unlock().unwrap();
    assert_eq!(finish(waiter).ok(), HELLO);
}

#[test]
fn a_replaced_bundle_gets_a_new_cache_and_a_deleted_one_gives_its_up() {
    let (home, copy) = (tempdir().unwrap(), bundles::with_metadata(RANDOM, b""));
    assert_ne!(run(&mut say_hi(&copy.path, home.path()), "").ok(), HELLO);
    fs::write(&copy.path, fs::read(SCRIPTED).unwrap()).unwrap();
    assert_eq!(run(&mut say_hi(&copy.path, home.path()), "").ok(), HELLO);
    drop(copy);
    assert_eq!(run(&mut say_hi(SCRIPTED, home.path()), "").ok(), HELLO);
    assert_eq!(compiled(home.path()).len(), 1);
}
