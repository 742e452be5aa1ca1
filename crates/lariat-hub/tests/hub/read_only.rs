//! A cache that one user filled and another reads, as in a container image.
//!
//! `huggingface_hub` leaves each listing readable by its owner alone, and the rest by everyone.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::{env, process};

use lariat_core::Result;
use lariat_hub::{Resolved, Store};
use walkdir::WalkDir;

use crate::fixture::*;

const ACTION_VARIABLE: &str = "LARIAT_HUB_TEST_ACTION";
const NOBODY: u32 = 65534;

/// In a child, prints the outcome of `list`, `run SOURCE` or `pull SOURCE`, and exits.
fn act_as_reader() {
    let Ok(action) = env::var(ACTION_VARIABLE) else { return };
    let store = Store::from_env().unwrap();
    let act = || -> Result<String> {
        let Some((verb, source)) = action.split_once(' ') else {
            let entries = store.list()?.into_iter().map(|entry| (entry.source, entry.complete));
            return Ok(format!("{:?}", entries.collect::<Vec<_>>()));
        };
        Ok(match store.resolve(source, verb == "pull", quiet())? {
            Resolved::Checkpoint(checkpoint) => {
                let build = |path: &Path| write(path, &process::id().to_string());
                let import = store.imported(&checkpoint, "F16-v1", quiet(), build)?;
                format!("imported by {}", fs::read_to_string(import).unwrap())
            }
            files => texts(Ok(files)).join(" "),
        })
    };
    println!("\noutcome {}", act().unwrap_or_else(|error| error.to_string()));
    process::exit(0);
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

fn set_cache_modes(f: &Fixture, folders: u32, files: u32, listings: u32) {
    for entry in WalkDir::new(f.store.hub_cache()).into_iter().map(Result::unwrap) {
        match entry.file_type() {
            kind if kind.is_dir() => set_mode(entry.path(), folders),
            kind if kind.is_symlink() => {}
            _ if entry.path().parent().unwrap().ends_with("trees") => {
                set_mode(entry.path(), listings)
            }
            _ => set_mode(entry.path(), files),
        }
    }
}

struct Reader<'a> {
    f: &'a Fixture,
    test: &'a str,
    offline: bool,
    can_read_listings: bool,
}

impl Reader<'_> {
    /// The modes shut out the owner too. Root ignores them, so it runs the child as another user.
    fn act(&self, action: &str) -> String {
        let dir = self.f.dir.path();
        let (program, home) = (dir.join("reader"), dir.join("home"));
        if !home.exists() {
            // The other user may not reach the build folder. `cp` writes the copy, since a file
            // open for writing here could leak into another test's child and block its own start.
            let copy = Command::new("cp").arg(env::current_exe().unwrap()).arg(&program).status();
            assert!(copy.unwrap().success());
            fs::create_dir(&home).unwrap();
            set_mode(&home, 0o777);
            [dir, &dir.join("hf"), &program].iter().for_each(|path| set_mode(path, 0o755));
        }
        let mut command = Command::new(program);
        command
            .args(["--exact", "--nocapture", &format!("read_only::{}", self.test)])
            .current_dir(dir)
            .env_clear()
            .env(ACTION_VARIABLE, action)
            .env("LARIAT_HOME", home)
            .env("HF_HOME", dir.join("hf"))
            .env("HF_ENDPOINT", &self.f.mock.url)
            .env("HF_HUB_OFFLINE", self.offline.to_string());
        if dir.metadata().unwrap().uid() == 0 {
            command.uid(NOBODY).gid(NOBODY);
        }
        set_cache_modes(self.f, 0o555, 0o444, if self.can_read_listings { 0o444 } else { 0 });
        let output = command.output().unwrap();
        set_cache_modes(self.f, 0o755, 0o644, 0o644);
        let printed = String::from_utf8_lossy(&output.stdout);
        let outcome = printed.lines().find_map(|line| line.strip_prefix("outcome "));
        outcome.unwrap_or_else(|| panic!("{output:?}")).to_owned()
    }
}

#[test]
fn the_files_that_the_owner_fetched_run_with_no_request() {
    act_as_reader();
    let test = "the_files_that_the_owner_fetched_run_with_no_request";
    let f = Fixture::with_files(&[MODEL, "model-Q8_0.gguf", "mmproj-F16.gguf"]);
    f.resolve("hf://owner/repo:Q8_0").unwrap();
    for (offline, can_read_listings) in [(true, false), (false, false), (false, true)] {
        let reader = Reader { f: &f, test, offline, can_read_listings };
        f.mock.state().requests.clear();
        for action in ["run hf://owner/repo", "run hf://owner/repo:Q8_0"] {
            assert_eq!(reader.act(action), "model-Q8_0.gguf mmproj-F16.gguf");
        }
        assert!(f.mock.state().requests.is_empty());
        assert_eq!(reader.act("pull hf://owner/repo:Q8_0"), "model-Q8_0.gguf mmproj-F16.gguf");
    }
    let reader = Reader { f: &f, test, offline: false, can_read_listings: false };
    for action in ["run hf://owner/repo:Q4_K_M", "run hf://owner/other"] {
        let error = reader.act(action);
        assert!(error.contains(MODEL) && error.contains("read-only for this user"), "{error}");
    }
}

#[test]
fn a_checkpoint_is_imported_once_and_again_when_the_owner_adds_to_it() {
    act_as_reader();
    let test = "a_checkpoint_is_imported_once_and_again_when_the_owner_adds_to_it";
    let f = Fixture::with_files(&["config.json", "model.safetensors", "chat_template.jinja"]);
    fs::remove_file(f.checkpoint(REPO).dir.join("chat_template.jinja")).unwrap();
    let reader = Reader { f: &f, test, offline: false, can_read_listings: false };
    let first = reader.act("run hf://owner/repo");
    assert!(first.starts_with("imported"), "{first}");
    assert_eq!(reader.act("run hf://owner/repo"), first);
    assert_eq!(reader.act("list"), r#"[("hf://owner/repo", true)]"#);

    f.checkpoint(REPO);
    let second = reader.act("pull hf://owner/repo");
    assert!(second.starts_with("imported") && second != first, "{second}");
    assert_eq!(reader.act("run hf://owner/repo"), second);
}
