//! Workers that panic, abort, freeze, stall or are killed.

use std::time::{Duration, Instant};

use rustix::process::Signal;

use super::rig::*;
use crate::{EngineConfig, Error, ErrorKind, Health, Isolation};

#[test]
fn rule_1_a_panic_fails_every_pending_request_and_the_next_reloads() {
    for isolation in BOTH {
        let rig = Rig::empty(isolation, patient()).holding("good", 1);
        let tasks = [rig.running("stuck"), rig.run("panic"), rig.run("1"), rig.run("1")];
        // This is answered after the supervisor has sent the others on.
        assert_eq!(failure(rig.run("1").timeout(SHORT)), ErrorKind::TimedOut);
        rig.release();
        let kinds = tasks.map(|task| end(task).err().map(|error| error.kind()));
        let lost = Some(ErrorKind::WorkerLost);
        assert_eq!(kinds, [None, lost, lost, lost]);
        rig.assert_serves("good");
        assert_eq!(end(rig.engine.close()), Ok(()));
    }
}

#[test]
fn rule_1_a_killed_child_fails_a_stream_and_the_calls_behind_it() {
    let rig = Rig::empty(Isolation::Process, patient()).holding("good", 1);
    let (mut stream, second, third) = (rig.running("stuck"), rig.run("1"), rig.run("1"));
    // A call that is still unsent would go to the next worker. Once a later one ends, both are sent.
    let later = rig.run("1");
    later.cancel();
    assert_eq!(failure(later), ErrorKind::Cancelled);
    let pid = rig.signal_worker(Signal::KILL);
    assert_eq!(next(&mut stream), None);
    assert!(matches!(end(stream), Err(Error::WorkerLost { signal: Some(9), .. })));
    assert_eq!((failure(second), failure(third)), (ErrorKind::WorkerLost, ErrorKind::WorkerLost));
    assert!(is_gone(pid));
    rig.assert_serves("good");
}

#[test]
fn rule_1_an_abort_is_reported_with_its_signal_and_log() {
    let rig = Rig::loaded(Isolation::Process, patient());
    let Err(Error::WorkerLost { signal, log_tail, .. }) = end(rig.run("abort")) else {
        panic!("not lost")
    };
    assert_eq!((signal, log_tail.as_str()), (Some(Signal::ABORT.as_raw()), "scripted last words"));
    rig.assert_serves("good");
}

#[test]
fn rule_1_an_idle_child_is_watched_too() {
    let rig = Rig::loaded(Isolation::Process, patient());
    let pid = rig.signal_worker(Signal::KILL);
    eventually(|| rig.engine.health() == Health::Stopped);
    assert!(is_gone(pid));
    rig.assert_serves("good");
}

#[test]
fn rule_6_a_frozen_child_shows_in_health_and_is_replaced() {
    let rig = Rig::loaded(Isolation::Process, patient().ping_timeout(Duration::from_secs(2)));
    let stream = rig.running("endless");
    let pid = rig.signal_worker(Signal::STOP);
    // Far more than the socket holds, which must not block the supervisor.
    let large = rig.run(&"9".repeat(4 << 20));
    eventually(|| rig.engine.health() == Health::Unresponsive);
    assert_eq!((failure(stream), failure(large)), (ErrorKind::TimedOut, ErrorKind::TimedOut));
    assert!(is_gone(pid));
    rig.assert_serves("good");
}

#[test]
fn rule_6_a_stalled_child_is_killed() {
    let rig = Rig::loaded(Isolation::Process, patient().stall_timeout(Duration::from_secs(1)));
    assert_eq!(failure(rig.run("stuck")), ErrorKind::TimedOut);
    rig.assert_serves("good");
}

#[test]
fn rule_6_slow_work_and_idleness_are_not_stalls() {
    let stall = Duration::from_millis(500);
    let cases = [
        (Isolation::Process, "spin"),
        (Isolation::Process, "prefill"),
        (Isolation::Thread, "prefill"),
    ];
    for (isolation, script) in cases {
        let rig = Rig::loaded(isolation, patient().stall_timeout(stall));
        let _paused = rig.running("100000");
        std::thread::sleep(stall * 3 / 2);
        let slow = rig.running(script);
        std::thread::sleep(stall * 3 / 2);
        rig.release();
        end(slow).unwrap();
        assert_eq!(rig.journal("load").len(), 1);
    }
}

#[test]
fn rule_6_a_spinning_call_is_named_and_requests_without_output_are_sent_again() {
    let limits = patient().stall_timeout(Duration::from_secs(1));
    let rig = Rig::empty(Isolation::Process, limits).holding("beating", 1);
    let (spinning, waiting) = (rig.running("spin"), rig.run("5"));
    let error = end(spinning).unwrap_err().to_string();
    assert!(
        error.ends_with("no progress for 1s, while working on request 1 (text completion)"),
        "{error}"
    );
    end(waiting).unwrap();
    assert_eq!(rig.journal("start"), ["start spin", "start 5"]);
}

#[test]
fn a_model_overwritten_in_place_is_loaded_again_and_one_replaced_by_a_rename_is_not() {
    for isolation in BOTH {
        let rig = Rig::empty(isolation, patient());
        let (file, other) = (rig.folder.path().join("good"), rig.folder.path().join("other"));
        std::fs::write(&file, "1").unwrap();
        let rig = rig.holding("good", 4);
        let (mute, streaming) = (rig.run("mute"), rig.running("endless"));
        std::fs::File::options().write(true).open(&file).unwrap().set_len(2).unwrap();
        assert_eq!(failure(streaming), ErrorKind::Model);
        end(mute).unwrap();

        std::fs::write(&other, "333").and_then(|()| std::fs::rename(other, file)).unwrap();
        rig.assert_serves("good");
        assert_eq!(rig.journal("load").len(), 2);
    }
}

#[test]
fn rule_8_restarts_replay_the_settings_and_back_off() {
    let rig = Rig::empty(Isolation::Process, patient().restart_backoff(Duration::from_millis(50)));
    end(rig.engine.set_model(rig.model("good").threads(7))).unwrap();
    let began = Instant::now();
    for _ in 0..3 {
        assert_eq!(failure(rig.run("abort")), ErrorKind::WorkerLost);
    }
    rig.assert_serves("good");
    assert!(began.elapsed() >= Duration::from_millis(50 + 100 + 200));
    assert_eq!(rig.journal("load"), ["load good Some(7)"; 4]);
}

#[test]
fn an_executable_that_is_no_worker_is_an_error() {
    for executable in ["true", "/no/such/program"] {
        let rig =
            Rig::with_config(EngineConfig::new().limits(patient()).worker_executable(executable));
        assert_eq!(failure(rig.set_model("good")), ErrorKind::WorkerLost);
        assert_eq!(end(rig.engine.close()), Ok(()));
    }
}
