//! `run`, `runtime`, `doctor`, `inspect` and `validate`.

use std::env::consts::{ARCH, OS};
use std::path::Path;

use lariat_fixtures::bundles::{RANDOM, SCRIPTED};
use tempfile::tempdir;

use super::{library, say_hi};
use crate::packs::not_passed;
use crate::support::*;

const INSTALL: &str = "lariat runtime install litert";

#[test]
fn run_answers_and_says_nothing_else() {
    for isolation in ["thread", "process"] {
        let args = ["run", "hi", "--isolation", isolation];
        let ran = run(with_model(&args, Path::new(SCRIPTED)).args(["--seed", "1"]), "");
        assert_eq!((ran.stderr.clone(), ran.ok()), (String::new(), "Hello there!\n".into()));
    }
}

#[test]
fn a_missing_or_wrong_runtime_names_the_command_that_installs_it() {
    let home = tempdir().unwrap();
    let hi = || say_hi(SCRIPTED, home.path());
    for mut command in [hi(), lariat(&["doctor"])] {
        let ran = run(command.env("LARIAT_HOME", home.path()).env_remove("LARIAT_LITERT_LIB"), "");
        assert!((ran.stdout + &ran.stderr).contains(INSTALL));
    }
    for wrong in ["/no/such/library.so", SCRIPTED] {
        let ran = run(hi().env("LARIAT_LITERT_LIB", wrong), "");
        assert!(ran.code != 0 && ran.stderr.contains(INSTALL) && ran.stderr.contains(wrong));
    }
    let doctor = run(&mut lariat(&["doctor", "--json"]), "").json();
    assert_eq!(doctor["litert_lm_library"], library().to_str().unwrap());
}

#[test]
fn install_refuses_a_wheel_with_another_hash_and_leaves_nothing() {
    let home = tempdir().unwrap();
    let install = |args: &[&str]| {
        let mut command = lariat(&["runtime", "install", "litert"]);
        run(command.args(args).env("LARIAT_HOME", home.path()).env("PATH", ""), "")
    };
    install(&["--from", SCRIPTED]).fails(2, "sha256");
    install(&["--from", "missing.whl"]).fails(2, "missing.whl");
    install(&[]).fails(1, "--from");
    let folder = home.path().join(format!("v1/runtimes/litert-0.18.1-{OS}-{ARCH}"));
    assert_eq!(folder.read_dir().unwrap().count(), 0);
}

#[test]
fn inspect_needs_no_runtime() {
    let inspect = |args: &[&str]| run(lariat(args).env("LARIAT_LITERT_LIB", "/none"), "");
    let model = inspect(&["inspect", SCRIPTED, "--json"]).json();
    assert_eq!(model["runtime"], "litert_lm");
    assert_eq!(model["metadata"]["litertlm.context_length"], 512);
    let table = inspect(&["inspect", SCRIPTED]).ok();
    assert!(table.contains("qwen3") && table.contains("TFLite model"), "{table}");
}

#[test]
fn the_packs_pass() {
    let pack = |name, isolation| {
        let args = ["validate", name, "--isolation", isolation];
        not_passed(&mut with_model(&args, Path::new(RANDOM)))
    };
    assert_eq!(pack("text", "process"), [""; 0]);
    assert_eq!(pack("text", "thread"), [""; 0]);
    assert_eq!(pack("lifecycle", "process"), [""; 0]);
    assert_eq!(pack("lifecycle", "thread"), ["skip worker_killed"]);
}
