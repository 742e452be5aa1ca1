//! The `validate` packs.

use std::process::Command;

use lariat_fixtures::Parrot;
use serde_json::Value;

use crate::support::*;

/// The names of the checks that did not pass. Those named `_bound` depend on the machine's load,
/// so they only have to run.
pub fn not_passed(command: &mut Command) -> Vec<String> {
    let ran = run(command.arg("--json"), "");
    let report: Value =
        serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{}", ran.stderr));
    let checks = report["checks"].as_array().unwrap();
    assert_eq!(ran.code, i32::from(checks.iter().any(|check| check["status"] == "fail")));
    let text = |check: &Value, field: &str| check[field].as_str().unwrap().to_owned();
    (checks.iter())
        .filter(|check| check["status"] != "pass" && !text(check, "name").ends_with("_bound"))
        .inspect(|check| eprintln!("{check}"))
        .map(|check| format!("{} {}", text(check, "status"), text(check, "name")))
        .collect()
}

#[test]
fn the_text_pack_passes_on_the_starter() {
    for isolation in ["thread", "process"] {
        let args =
            ["validate", "text", "--threads", "1", "--context", "256", "--isolation", isolation];
        assert_eq!(not_passed(&mut lariat(&args)), [""; 0]);
    }
}

#[test]
fn the_lifecycle_pack_passes() {
    let model = Parrot::endless().file();
    let pack = |isolation| {
        not_passed(&mut with_model(
            &["validate", "lifecycle", "--isolation", isolation],
            &model.path,
        ))
    };
    assert_eq!(pack("process"), [""; 0]);
    assert_eq!(pack("thread"), ["skip worker_killed"]);
}

#[test]
fn a_model_that_says_nothing_fails_and_the_checks_that_need_it_are_skipped() {
    let model = Parrot::saying(["<|im_start|>"]).file();
    let results = not_passed(&mut with_model(&["validate", "text"], &model.path));
    assert_eq!(results[..2], ["fail generate", "skip cancel_immediate"]);
}

/// A build for Apple's systems always has a GPU.
#[cfg(not(target_vendor = "apple"))]
#[test]
fn the_gpu_pack_never_passes_on_the_cpu_alone() {
    let model = Parrot::endless().file();
    let mut command = with_model(&["validate", "gpu"], &model.path);
    // These hide the GPUs from a build that could use them.
    command.env("CUDA_VISIBLE_DEVICES", "").env("VK_DRIVER_FILES", "/dev/null");
    let results = not_passed(&mut command);
    assert_eq!(results, ["fail load", "skip load_on_cpu", "skip offloaded", "skip parity"]);
}
