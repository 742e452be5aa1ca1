//! A cancel in each phase. Nothing else would ever end these waits.

use std::fs::{self, File};
use std::net::TcpListener;
use std::thread;
use std::time::Duration;

use lariat_core::{CancelToken, Error, Monitor, Progress, Result, Stage};

use crate::fixture::*;
use crate::mock::{Fault, sha256};

/// Cancels from another thread a little after `is_blocked` holds, when `work` is deep in its wait.
fn cancel_once<T>(is_blocked: impl Fn() -> bool + Send, work: impl FnOnce(Monitor) -> Result<T>) {
    let cancel = &CancelToken::default();
    let result = thread::scope(|scope| {
        scope.spawn(move || {
            while !is_blocked() && !cancel.is_cancelled() {
                thread::sleep(Duration::from_millis(1));
            }
            thread::sleep(Duration::from_millis(30));
            cancel.cancel();
        });
        let result = work(Monitor { cancel, ..quiet() });
        cancel.cancel();
        result
    });
    assert_eq!(result.err(), Some(Error::Cancelled));
}

fn cancel_at<T>(when: impl Fn(&Progress) -> bool + Sync, work: impl FnOnce(Monitor) -> Result<T>) {
    let cancel = &CancelToken::default();
    let report = &|progress| {
        assert!(!cancel.is_cancelled(), "work went on after the cancel");
        if when(&progress) {
            cancel.cancel();
        }
    };
    assert_eq!(work(Monitor { cancel, report }).err(), Some(Error::Cancelled));
}

#[test]
fn in_a_stalled_handshake() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}/{MODEL}", listener.local_addr().unwrap());
    cancel_once(|| true, |monitor| Fixture::new().store.resolve(&url, false, monitor));
}

#[test]
fn while_waiting_for_a_reply_or_a_retry() {
    for fault in [Fault::Silence, Fault::Status(503, String::new())] {
        let f = Fixture::new();
        f.mock.fail([fault]);
        let store = f.store_with(|settings| settings.retry_delay = Duration::MAX);
        cancel_once(|| !f.mock.downloads().is_empty(), |m| store.resolve(REPO, false, m));
        assert_eq!(f.mock.downloads().len(), 1);
    }
}

#[test]
fn in_a_stalled_read_and_the_next_pull_resumes() {
    let f = Fixture::new();
    for source in [REPO, &f.url()] {
        f.mock.fail([Fault::Stall(40_000)]);
        let is_stalled = || f.store.list().is_ok_and(|all| all.iter().any(|e| e.bytes >= 40_000));
        cancel_once(is_stalled, |monitor| f.store.resolve(source, false, monitor));
        assert!(f.read(source) == weights(0));
        assert_eq!(f.mock.ranges().last().unwrap(), "bytes=40000-");
        f.remove(source).unwrap();
    }
}

#[test]
fn while_hashing_a_partial() {
    let f = Fixture::new();
    f.mock.put(MODEL, vec![1; 1_000_000]);
    f.mock.fail([Fault::Stall(900_000)]);
    cancel_at(|progress| progress.done == 900_000, |m| f.store.resolve(REPO, false, m));
    cancel_at(|_| true, |monitor| f.store.resolve(REPO, false, monitor));
    assert_eq!(f.mock.downloads().len(), 1);
    assert_eq!(fs::metadata(&f.find(".incomplete")[0]).unwrap().len(), 900_000);
}

#[test]
fn while_waiting_for_another_tools_lock() {
    let f = Fixture::new();
    let name = format!(".locks/models--owner--repo/{}.lock", sha256(&weights(0)));
    let path = f.store.hub_cache().join(name);
    write(&path, "").unwrap();
    let lock = File::open(path).unwrap();
    lock.lock().unwrap();
    cancel_at(|progress| progress.stage == Stage::Wait, |m| f.store.resolve(REPO, false, m));
    assert!(f.mock.downloads().is_empty());
}

#[test]
fn while_waiting_for_an_import() {
    let f = Fixture::with_files(crate::imports::CHECKPOINT);
    let checkpoint = f.checkpoint(REPO);
    let built = f.store.imported(&checkpoint, "F16-v1", quiet(), |path| {
        cancel_at(
            |progress| progress.stage == Stage::Wait,
            |monitor| f.store.imported(&checkpoint, "F16-v1", monitor, |_| panic!("built twice")),
        );
        write(path, "imported")
    });
    built.unwrap();
}
