//! `pull`, `list`, `rm`, `inspect` and `doctor`, with caches of their own.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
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

/// A server that answers each request's first line with a status, header lines and a body.
fn serve(reply: fn(&str) -> (u16, &'static str, String)) -> String {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap();
    std::thread::spawn(move || {
        for mut connection in server.incoming().flatten() {
            let lines = BufReader::new(&connection).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let (status, headers, body) = reply(&head[0]);
            let length = body.len();
            let head =
                format!("HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {length}");
            connection.write_all(format!("{head}\r\n{headers}\r\n{body}").as_bytes()).unwrap();
        }
    });
    format!("http://{address}")
}

#[test]
fn a_rate_limit_is_announced_and_ctrl_c_ends_the_wait() {
    let home = TempDir::new().unwrap();
    let hub = serve(|_| (429, "RateLimit: \"api\";r=0;t=55\r\n", String::new()));
    let mut pull = in_home(&home, &["pull", "hf://o/r"]).env("HF_ENDPOINT", hub).spawn().unwrap();
    let mut line = String::new();
    BufReader::new(pull.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
    kill_process(Pid::from_child(&pull), Signal::INT).unwrap();
    assert_eq!(line, "127.0.0.1 has had too many requests. Trying again in 56 s.\n");
    assert_eq!(finish(pull).code, 130);
}

#[test]
fn the_proxy_comes_from_the_environment() {
    let (home, proxy) = (TempDir::new().unwrap(), serve(|_| (407, "", String::new())));
    // A name to Lariat, but loopback to the system, should the request wrongly go direct.
    let url = proxy.replace("http://127.0.0.1", "https://127.1") + "/model.gguf";
    let mut pull = in_home(&home, &["pull", &url]);
    pull.env("https_proxy", proxy).env("no_proxy", "localhost, .example");
    run(&mut pull, "").fails(1, "through the proxy in https_proxy");
}

#[test]
fn a_repository_that_import_refuses_is_listed_as_unsupported() {
    const CONFIG: &str = r#"{"architectures": ["NovelForCausalLM"], "model_type": "novel"}"#;
    const CONFIG_GIT_ID: &str = "1a807f80e77c5a305ff578b3ca597ba2d25521b8";
    let hub = serve(|request| {
        let file = |path| json!({"type": "file", "path": path, "size": CONFIG.len(), "oid": CONFIG_GIT_ID});
        let body = match request {
            _ if request.contains("/revision/") => json!({"sha": "1".repeat(40)}).to_string(),
            _ if request.contains("/tree/") => {
                json!([file("config.json"), file("model.safetensors")]).to_string()
            }
            _ => CONFIG.to_owned(),
        };
        (200, "", body)
    });
    let home = TempDir::new().unwrap();
    let ran = |args: &[&str]| run(in_home(&home, args).env("HF_ENDPOINT", &hub), "");
    let refused = ran(&["pull", "hf://o/r"]);
    let listed = ran(&["list"]).ok();
    assert!(listed.contains("hf://o/r") && listed.ends_with(" (unsupported)\n"), "{listed}");
    let reason = ran(&["list", "--json"]).json()[0]["unsupported"].as_str().unwrap().to_owned();
    assert!(reason.contains("NovelForCausalLM") && refused.stderr.contains(&reason), "{reason}");
    ran(&["rm", "hf://o/r"]).ok();
    assert_eq!(ran(&["list", "--json"]).ok(), "[]\n");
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
