//! Real worker processes running llama.cpp, killed, frozen and orphaned.

use std::io::Read;
use std::process::{Child, Command};
use std::time::Duration;

use lariat::{Engine, EngineConfig, ErrorKind, Limits, ModelConfig, TextOptions};
use lariat_fixtures::{ModelFile, Parrot};
use rustix::process::{Pid, Signal, kill_process};

use crate::support::*;

fn signal(pid: u32, signal: Signal) {
    kill_process(Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
}

fn is_running(pid: u32) -> bool {
    let state =
        Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap().stdout;
    !state.is_empty() && !state.contains(&b'Z')
}

/// A `run` that is in the middle of a reply far too long to finish, and its worker.
fn replying(model: &ModelFile, isolation: &str) -> (Child, Option<u32>) {
    let args = ["run", "hi", "--context", "1000000", "--isolation", isolation];
    let mut child =
        with_model(&args, &model.path).stdin(std::process::Stdio::null()).spawn().unwrap();
    child.stdout.as_mut().unwrap().read_exact(&mut [0; 3]).unwrap();
    let workers =
        Command::new("pgrep").args(["-P", &child.id().to_string()]).output().unwrap().stdout;
    (child, String::from_utf8(workers).unwrap().trim().parse().ok())
}

#[test]
fn ctrl_c_exits_with_130_and_leaves_no_process() {
    let model = Parrot::endless().file();
    for isolation in ["thread", "process"] {
        let (run, worker) = replying(&model, isolation);
        assert_eq!(worker.is_some(), isolation == "process");
        signal(run.id(), Signal::INT);
        assert_eq!(finish(run).code, 130);
        eventually(|| !worker.is_some_and(is_running));
    }
}

#[test]
fn rule_8_a_worker_dies_with_its_parent() {
    let (mut run, worker) = replying(&Parrot::endless().file(), "process");
    run.kill().and_then(|()| run.wait()).unwrap();
    eventually(|| !is_running(worker.unwrap()));
}

#[test]
fn a_worker_killed_in_mid_reply_is_an_error() {
    let (run, worker) = replying(&Parrot::endless().file(), "process");
    signal(worker.unwrap(), Signal::KILL);
    finish(run).fails(1, "SIGKILL");
}

#[test]
fn a_closed_stdout_ends_the_run_quietly() {
    let (mut run, _) = replying(&Parrot::endless().file(), "process");
    run.stdout = None;
    let ran = finish(run);
    assert_eq!((ran.code, ran.stderr.as_str()), (0, ""));
}

fn hosted(model: &ModelFile, limits: Limits) -> Engine {
    let config = EngineConfig::new().worker_executable(BINARY).limits(limits);
    Engine::load_with(ModelConfig::from(model.path.clone()).threads(1), config)
        .blocking()
        .wait()
        .unwrap()
}

#[test]
fn a_model_file_truncated_while_loaded_is_a_model_error_until_it_is_whole_again() {
    let recipe = Parrot::saying(["ok"]);
    let model = recipe.file();
    let engine = hosted(&model, Limits::new());
    let chat = || engine.chat("hi").blocking().wait();
    std::fs::write(&model.path, "").unwrap();
    assert_eq!(chat().unwrap_err().kind(), ErrorKind::Model);
    assert_eq!(chat().unwrap_err().kind(), ErrorKind::Model);
    std::fs::write(&model.path, recipe.bytes()).unwrap();
    assert_eq!(chat().unwrap().text, "ok");
}

#[test]
fn a_frozen_worker_is_replaced() {
    let model = Parrot::endless().file();
    let engine = hosted(&model, Limits::new().ping_timeout(Duration::from_secs(2)));
    let chat = || engine.chat_with("hi", &TextOptions::new().max_tokens(2)).blocking().wait();
    signal(engine.worker_pid().unwrap(), Signal::STOP);
    assert_eq!(chat().unwrap_err().kind(), ErrorKind::TimedOut);
    assert_eq!(chat().unwrap().text, "la di ");
}

#[test]
fn a_worker_of_another_version_is_refused() {
    use std::os::unix::fs::PermissionsExt;
    // A frame of 9 bytes that holds the string "lariat 0".
    let script =
        ModelFile::new(b"#!/bin/sh\nprintf '\\011\\000\\000\\000\\250lariat 0' >&0\nexec cat\n");
    std::fs::set_permissions(&script.path, std::fs::Permissions::from_mode(0o755)).unwrap();
    let model = Parrot::endless().file();
    // Another test's fork can hold the script open for writing for a moment, which blocks running it.
    eventually(|| {
        let config = EngineConfig::new().worker_executable(&script.path);
        let error = Engine::load_with(model.path.clone(), config).blocking().wait().unwrap_err();
        error.kind() == ErrorKind::Unsupported && error.to_string().contains("it is lariat 0,")
    });
}

#[cfg(target_os = "linux")]
#[test]
fn on_a_terminal_ctrl_c_stops_the_reply_and_keeps_the_chat() {
    use std::io::{BufRead, BufReader, Write};
    use std::process::{Command, Stdio};

    let model = Parrot::endless().file();
    let mut terminal = Command::new("timeout")
        .args([
            "120",
            "script",
            "-qec",
            r#"exec "$LARIAT" chat --threads 1 --context 500000 -m "$MODEL""#,
            "/dev/null",
        ])
        .envs([
            ("LARIAT", BINARY),
            ("MODEL", model.path.to_str().unwrap()),
            ("TERM", "xterm"),
            ("SHELL", "/bin/sh"),
        ])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut keys, mut screen) =
        (terminal.stdin.take().unwrap(), BufReader::new(terminal.stdout.take().unwrap()));
    // Each byte is the first of its kind on the screen: the prompt, the reply, "(stopped)", the next prompt.
    for (awaited, typed) in [(b'>', "hi\r"), (b'd', "\x03"), (b')', ""), (b'>', "/exit\r")] {
        let mut shown = Vec::new();
        screen.read_until(awaited, &mut shown).unwrap();
        assert!(shown.ends_with(if awaited == b')' {
            b"(stopped)"
        } else {
            std::slice::from_ref(&awaited)
        }));
        keys.write_all(typed.as_bytes()).unwrap();
    }
    assert!(terminal.wait().unwrap().success());
}
