//! `pull`, `list`, `rm`, `inspect` and `doctor`, with caches of their own.

use std::io::Read;
use std::net::TcpListener;
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

use crate::support::*;

const CHECKPOINT: &str =
    concat!(env!("CARGO_MANIFEST_DIR"), "/../lariat-import/tests/fixtures/qwen3");

fn in_home(home: &TempDir, args: &[&str]) -> Command {
    let mut command = lariat(args);
    command
        .env("LARIAT_HOME", home.path().join("lariat"))
        .env("HF_HUB_CACHE", home.path().join("hub"));
    command
}

#[test]
fn a_checkpoint_is_imported_once_listed_inspected_and_removed() {
    let home = TempDir::new().unwrap();
    let ran = |args: &[&str]| run(&mut in_home(&home, args), "");
    assert!(ran(&["pull", CHECKPOINT, "--quantization", "f16"]).stderr.contains("Importing"));
    assert_eq!(ran(&["pull", CHECKPOINT, "--quantization", "F16"]).stderr, "");
    assert_eq!(ran(&["list", "--json"]).json()[0]["complete"], true);

    let described = ran(&["inspect", &format!("{CHECKPOINT}:F16")]).ok();
    assert!(described.contains("qwen3") && described.contains("f16"), "{described}");
    ran(&["pull", &format!("{CHECKPOINT}:Q2_K")]).fails(2, "Q2_K");

    assert!(ran(&["rm", CHECKPOINT, "--json"]).json()["freed_bytes"].as_u64().unwrap() > 0);
    assert_eq!(ran(&["list", "--json"]).ok(), "[]\n");
}

#[test]
fn ctrl_c_ends_a_stalled_download_and_no_secret_is_shown_or_stored() {
    let (home, server) = (TempDir::new().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
    let url =
        format!("http://user:SECRET@{}/model.gguf?signature=SECRET", server.local_addr().unwrap());
    let pull = in_home(&home, &["run", "hi", "-v", "-m", &url])
        .stdin(std::process::Stdio::null())
        .spawn()
        .unwrap();
    let (mut connection, _) = server.accept().unwrap();
    connection.read_exact(&mut [0; 4]).unwrap();
    kill_process(Pid::from_child(&pull), Signal::INT).unwrap();
    let interrupted = finish(pull);
    assert_eq!(interrupted.code, 130);

    let offline = run(in_home(&home, &["pull", &url]).env("HF_HUB_OFFLINE", "1"), "");
    let listed = run(&mut in_home(&home, &["list"]), "").ok();
    let stored = Command::new("find").arg(home.path()).output().unwrap().stdout;
    let all =
        [interrupted.stderr, offline.stderr, listed, String::from_utf8(stored).unwrap()].concat();
    assert!(offline.code == 1 && all.contains("model.gguf") && !all.contains("SECRET"), "{all}");
}

#[test]
#[cfg(all(feature = "native", target_arch = "x86_64"))]
fn the_default_build_uses_this_cpus_vector_instructions() {
    let report = run(&mut lariat(&["doctor", "--json"]), "").json();
    let compiled = report["cpu_features"].as_array().unwrap();
    assert_eq!(compiled.contains(&"avx2".into()), std::arch::is_x86_feature_detected!("avx2"));
}
