//! Real processes that race, die and run out of disk. Each is this binary, running the same test.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::{env, fs, io};

use lariat_core::{Error, Monitor, Progress, Result};
use lariat_hub::{Resolved, Store};

use crate::fixture::*;
use crate::imports::CHECKPOINT;
use crate::mock::Fault;

const SOURCE_VARIABLE: &str = "LARIAT_HUB_TEST_SOURCE";

/// In a child, pulls and imports its source, prints each step and exits. In a parent, does nothing.
fn act_as_child() {
    let Ok(source) = env::var(SOURCE_VARIABLE) else { return };
    let report = |progress: Progress| println!("\n{:?} {}", progress.stage, progress.done);
    let monitor = Monitor { report: &report, ..quiet() };
    let build = |path: &Path| {
        write(&path.with_extension("spill"), "a builder's side file")?;
        fs::write(path, weights(0)).map_err(Error::model)?;
        println!("\nbuilding");
        io::stdin().read_line(&mut String::new()).map(drop).map_err(Error::model)
    };
    let run = || -> Result<()> {
        let store = Store::from_env()?;
        if let Resolved::Checkpoint(checkpoint) = store.resolve(&source, false, monitor)? {
            store.imported(&checkpoint, "F16-v1", monitor, build)?;
        }
        Ok(())
    };
    println!("\noutcome {:?}", run());
    std::process::exit(0);
}

/// Dropping it sends SIGKILL.
struct Process {
    child: Child,
    output: BufReader<ChildStdout>,
}

impl Process {
    /// `setup` is shell code to run first.
    fn start(f: &Fixture, test: &str, source: &str, setup: &str) -> Self {
        let mut child = Command::new("sh")
            .args(["-c", &format!("{setup}\nexec \"$0\" --exact --nocapture processes::{test}")])
            .arg(env::current_exe().unwrap())
            .env_clear()
            .envs(env::vars_os().filter(|(name, _)| !name.to_string_lossy().starts_with("HF_")))
            .env(SOURCE_VARIABLE, source)
            .env("LARIAT_HOME", f.store.home())
            .env("HF_HOME", f.dir.path().join("hf"))
            .env("HF_ENDPOINT", &f.mock.url)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        Self { output: BufReader::new(child.stdout.take().unwrap()), child }
    }

    /// Returns the line that starts like this.
    fn wait_for(&mut self, start: &str) -> String {
        let mut lines = (&mut self.output).lines().map(Result::unwrap);
        let line = lines.find(|line| line.starts_with(start) || line.starts_with("outcome"));
        let line = line.expect("the child ended early");
        assert!(line.starts_with(start), "{line}");
        line
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }
}

#[test]
fn two_pulls_at_once_download_once() {
    act_as_child();
    for by_url in [false, true] {
        let f = Fixture::new();
        let source = if by_url { f.url() } else { REPO.into() };
        let start = || Process::start(&f, "two_pulls_at_once_download_once", &source, "");
        f.mock.fail([Fault::Stall(40_000)]);
        let mut first = start();
        first.wait_for("Download 40000");
        let mut second = start();
        second.wait_for("Wait");
        f.mock.drop_stalled();
        first.wait_for("outcome Ok");
        second.wait_for("outcome Ok");
        assert!(f.read(&source) == weights(0));
        assert_eq!(f.mock.ranges(), ["", "bytes=40000-"]);
    }
}

#[test]
fn a_killed_pull_is_resumed_by_the_one_that_waited() {
    act_as_child();
    for by_url in [false, true] {
        let f = Fixture::new();
        let source = if by_url { f.url() } else { REPO.into() };
        let test = "a_killed_pull_is_resumed_by_the_one_that_waited";
        f.mock.fail([Fault::Stall(40_000)]);
        let mut first = Process::start(&f, test, &source, "");
        first.wait_for("Download 40000");
        let mut second = Process::start(&f, test, &source, "");
        second.wait_for("Wait");
        assert!(f.find(".gguf").is_empty());
        drop(first);
        second.wait_for("outcome Ok");
        assert!(f.read(&source) == weights(0));
        assert_eq!(f.mock.ranges(), ["", "bytes=40000-"]);
    }
}

#[test]
fn two_imports_at_once_build_once() {
    act_as_child();
    let f = Fixture::with_files(CHECKPOINT);
    let start = || Process::start(&f, "two_imports_at_once_build_once", REPO, "");
    let mut first = start();
    first.wait_for("building");
    let mut second = start();
    second.wait_for("Wait");
    first.child.stdin.as_mut().unwrap().write_all(b"finish\n").unwrap();
    first.wait_for("outcome Ok");
    // Had it built too, it would wait for its own input for ever.
    second.wait_for("outcome Ok");
    assert_eq!(f.find(".gguf").len(), 1);
}

#[test]
fn a_killed_import_is_removed_or_built_again() {
    act_as_child();
    let f = Fixture::new();
    let folder = f.folder(CHECKPOINT);
    let kill_a_build = || {
        Process::start(&f, "a_killed_import_is_removed_or_built_again", &folder, "")
            .wait_for("building");
        assert_eq!(f.listed(), [(folder.clone(), false)]);
    };
    kill_a_build();
    assert!(f.remove(&folder).unwrap() > SIZE as u64);
    kill_a_build();
    assert_eq!(fs::read(f.import(&folder, "F16-v1", "whole")).unwrap(), b"whole");
    assert!(f.find(".gguf").len() == 1 && f.find(".spill").is_empty());
}

#[test]
fn a_full_disk_is_an_error_and_never_a_short_file() {
    act_as_child();
    let f = Fixture::new();
    // With the signal ignored, a write past this limit fails as it does on a full disk.
    let limit = "trap '' XFSZ; ulimit -f 40";
    let test = "a_full_disk_is_an_error_and_never_a_short_file";
    for source in [REPO, &f.url(), &f.folder(CHECKPOINT)] {
        let outcome = Process::start(&f, test, source, limit).wait_for("outcome Err");
        assert!(outcome.contains("File too large"), "{outcome}");
    }
    assert!(f.find(".gguf").is_empty());
    assert_eq!(f.listed(), [("hf://owner/repo:Q4_K_M".into(), false), (f.url(), false)]);
    assert!(f.remove(&f.url()).unwrap() > 0);
    assert!(f.read(REPO) == weights(0));
    assert_ne!(f.mock.ranges().last().unwrap(), "");
}

#[test]
fn the_environment_sets_the_token_and_offline_use() {
    act_as_child();
    let f = Fixture::new();
    let start =
        |setup| Process::start(&f, "the_environment_sets_the_token_and_offline_use", REPO, setup);
    let last_token = || f.mock.downloads().last().unwrap().headers["authorization"].clone();
    write(&f.dir.path().join("hf").join("token"), "from_file\n").unwrap();
    assert!(start("export HF_HUB_OFFLINE=1").wait_for("outcome Err").contains("HF_HUB_OFFLINE"));
    start("").wait_for("outcome Ok");
    assert_eq!(last_token(), "Bearer from_file");
    start("export HF_HUB_OFFLINE=1").wait_for("outcome Ok");
    start("export HF_TOKEN=from_variable HF_HUB_CACHE=\"$HF_HOME/other\"").wait_for("outcome Ok");
    assert_eq!(last_token(), "Bearer from_variable");
}
