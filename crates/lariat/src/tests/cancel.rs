//! Cancels and deadlines, in every phase.

use std::time::Duration;

use super::rig::*;
use crate::{ErrorKind, Health, Isolation};

#[test]
fn a_cancel_on_the_next_line_gives_no_events_and_spares_the_next_request() {
    for isolation in BOTH {
        let rig = Rig::loaded(isolation, patient());
        for _ in 0..1000 {
            let mut task = rig.run("2");
            task.cancel();
            assert_eq!(next(&mut task), None);
            assert_eq!(failure(task), ErrorKind::Cancelled);
        }
        rig.assert_serves("good");
    }
}

#[test]
fn a_task_ends_cancelled_only_after_its_native_work_has_stopped() {
    for isolation in BOTH {
        let rig = Rig::loaded(isolation, patient());
        let task = rig.running("prefill");
        task.cancel_handle().cancel();
        assert_eq!(failure(task), ErrorKind::Cancelled);
        assert_eq!(rig.journal("stopped").len(), 1);
    }
}

#[test]
fn queued_requests_whose_callers_left_never_start() {
    for isolation in BOTH {
        let rig = Rig::empty(isolation, patient()).holding("good", 1);
        let first = rig.running("stuck");
        drop(Vec::from_iter((0..4).map(|_| rig.run("7"))));
        // This one ends while the worker is still inside another request's native call. It waits
        // long enough to be sent, so its end shows that the worker has had the earlier cancels too.
        assert_eq!(failure(rig.run("7").timeout(SHORT)), ErrorKind::TimedOut);
        rig.release();
        end(first).unwrap();
        rig.assert_serves("good");
        assert_eq!(rig.journal("start"), ["start stuck", "start 3"]);
    }
}

#[test]
fn a_fetch_and_a_load_can_be_cancelled() {
    for isolation in BOTH {
        for name in ["slow-fetch", "slow-load"] {
            let rig = Rig::empty(isolation, patient());
            let mut load = rig.set_model(name);
            assert!(next(&mut load).is_some());
            load.cancel();
            assert_eq!(failure(load), ErrorKind::Cancelled);
            assert_eq!((rig.engine.health(), rig.engine.model()), (Health::Stopped, None));
            rig.holding("good", 1).assert_serves("good");
        }
    }
}

#[test]
fn a_late_cancel_does_not_hide_a_load_that_happened() {
    let rig = Rig::empty(Isolation::Thread, patient());
    let load = rig.set_model("good");
    eventually(|| rig.engine.model().is_some());
    load.cancel();
    assert_eq!(end(load), Ok(()));
}

#[test]
fn a_deadline_ends_running_and_queued_requests() {
    for isolation in BOTH {
        let rig = Rig::empty(isolation, patient()).holding("good", 1);
        let running = rig.running("prefill");
        assert_eq!(failure(rig.run("3").timeout(Duration::from_millis(5))), ErrorKind::TimedOut);
        assert_eq!(failure(running.timeout(Duration::ZERO).timeout(NEVER)), ErrorKind::TimedOut);
        assert!(end(rig.run("3").timeout(Duration::MAX)).is_ok());
    }
}

#[test]
fn a_deadline_holds_on_a_thread_that_ignores_it() {
    let rig = Rig::loaded(Isolation::Thread, patient().cancel_grace(SHORT));
    assert_eq!(failure(rig.running("stuck").timeout(Duration::ZERO)), ErrorKind::TimedOut);
    rig.release();
    rig.assert_serves("good");
    assert_eq!(end(rig.engine.close()), Ok(()));
}

#[test]
fn rule_7_an_ignored_cancel_kills_the_child_and_unstarted_requests_are_sent_again() {
    let rig = Rig::empty(Isolation::Process, patient().cancel_grace(SHORT)).holding("good", 1);
    let pid = rig.engine.worker_pid().unwrap();
    let (stuck, waiting) = (rig.running("stuck"), rig.run("5"));
    stuck.cancel();
    assert_eq!(failure(stuck), ErrorKind::Cancelled);
    assert!(is_gone(pid));
    end(waiting).unwrap();
    assert_eq!(rig.journal("start"), ["start stuck", "start 5"]);
}

#[test]
fn rule_7_the_child_is_spared_while_another_request_runs_in_it() {
    let rig = Rig::loaded(Isolation::Process, patient().cancel_grace(Duration::from_millis(1)));
    let pid = rig.engine.worker_pid().unwrap();
    let (other, mut stuck) = (rig.running("endless"), rig.running("stuck"));
    stuck.cancel();
    assert_eq!(within(3 * SHORT, stuck.next()), None);
    assert!(!is_gone(pid));
    drop(other);
    assert_eq!(failure(stuck), ErrorKind::Cancelled);
    assert!(is_gone(pid));
}

#[test]
fn rule_7_a_neighbour_that_has_begun_but_has_no_output_is_sent_again() {
    let limits = patient().cancel_grace(SHORT).ping_timeout(Duration::from_secs(5));
    let rig = Rig::loaded(Isolation::Process, limits);
    let (mute, spinning) = (rig.run("mute"), rig.running("spin"));
    spinning.cancel();
    assert_eq!(failure(spinning), ErrorKind::Cancelled);
    end(mute).unwrap();
    assert_eq!(rig.journal("start"), ["start mute", "start spin", "start mute"]);
}

#[test]
fn rule_7_the_grace_is_at_least_the_load_time() {
    let rig = Rig::empty(Isolation::Process, patient().cancel_grace(Duration::ZERO))
        .holding("long-load", 1);
    let stuck = rig.running("stuck");
    let asked = std::time::Instant::now();
    stuck.cancel();
    assert_eq!(failure(stuck), ErrorKind::Cancelled);
    assert!(asked.elapsed() >= Duration::from_millis(600));
}

#[test]
fn rule_7_a_load_that_ignores_its_cancel_is_killed() {
    let rig = Rig::empty(Isolation::Process, patient().cancel_grace(SHORT));
    let load = rig.set_model("stuck-load");
    eventually(|| !rig.journal("load").is_empty());
    load.cancel();
    assert_eq!(failure(load), ErrorKind::Cancelled);
    assert_eq!(rig.engine.worker_pid(), None);
}

#[test]
fn a_cancel_is_not_held_up_for_ever_by_a_spinning_call_that_others_share() {
    let rig = Rig::loaded(Isolation::Process, patient().stall_timeout(SHORT));
    let (other, spinning) = (rig.running("endless"), rig.running("spin"));
    spinning.cancel();
    assert_eq!(failure(spinning), ErrorKind::Cancelled);
    let error = end(other).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::TimedOut);
    assert!(error.to_string().ends_with("working on request 2 (text completion)"), "{error}");
}
