//! Closing, and what counts as proof of cleanup.

use std::time::Duration;

use super::rig::*;
use crate::{ErrorKind, Health, Isolation};

#[test]
fn rule_2_requests_racing_close_end_closed() {
    for isolation in BOTH {
        let rig = Rig::loaded(isolation, patient());
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    let error =
                        std::iter::repeat_with(|| end(rig.run("2"))).find_map(Result::err).unwrap();
                    assert_eq!(error.kind(), ErrorKind::Closed);
                });
            }
            rig.assert_serves("good");
            end(rig.engine.close()).unwrap();
        });
        assert_eq!(failure(rig.set_model("good")), ErrorKind::Closed);
    }
}

#[test]
fn rule_3_close_cancels_running_work_and_every_caller_shares_the_result() {
    for isolation in BOTH {
        let rig = Rig::loaded(isolation, patient());
        let (running, fetching) = (rig.running("prefill"), rig.set_model("slow-fetch"));
        let closes = [rig.engine.close(), rig.engine.clone().close()];
        assert_eq!(closes.map(end), [Ok(()), Ok(())]);
        assert_eq!(rig.journal("free"), ["free good"]);
        assert_eq!((failure(running), failure(fetching)), (ErrorKind::Closed, ErrorKind::Closed));
        assert_eq!((end(rig.engine.close()), rig.engine.health()), (Ok(()), Health::Closed));
    }
}

#[test]
fn rule_3_close_kills_a_child_that_will_not_stop() {
    let rig = Rig::loaded(Isolation::Process, patient().close_timeout(SHORT));
    let (pid, stuck) = (rig.engine.worker_pid().unwrap(), rig.running("stuck"));
    assert_eq!(end(rig.engine.close()), Ok(()));
    assert!(is_gone(pid));
    assert_eq!(failure(stuck), ErrorKind::Closed);
}

#[test]
fn rule_3_drop_starts_a_close_without_blocking_and_a_task_keeps_the_engine_alive() {
    for isolation in BOTH {
        let rig = Rig::empty(isolation, patient()).holding("stuck-free", 1);
        let task = rig.run("600");
        let Rig { engine, folder } = rig;
        drop(engine);
        // Ending the task drops the last handle, while freeing is still stuck.
        end(task).unwrap();
        assert!(journal(&folder, "free").is_empty());
        std::fs::write(folder.path().join("release"), "").unwrap();
        eventually(|| journal(&folder, "free").len() == 1);
    }
}

/// Checks that nothing, a late return of the native call included, clears the failure.
fn assert_unverified_for_good(rig: &Rig) {
    let first = end(rig.engine.close()).unwrap_err();
    assert_eq!(first.kind(), ErrorKind::CleanupUnverified);
    rig.release();
    std::thread::sleep(SHORT);
    assert_eq!(end(rig.engine.close()), Err(first));
    assert_eq!(failure(rig.set_model("other")), ErrorKind::CleanupUnverified);
    assert_eq!(failure(rig.run("1")), ErrorKind::CleanupUnverified);
    assert_eq!(rig.engine.health(), Health::CleanupUnverified);
    assert_eq!(rig.journal("load").len(), 1);
}

#[test]
fn rule_4_a_thread_that_does_not_acknowledge_a_close_stays_unverified() {
    let rig = Rig::loaded(Isolation::Thread, patient().close_timeout(SHORT));
    let stuck = rig.running("stuck");
    let closes = [rig.engine.close(), rig.engine.close()];
    closes[0].cancel();
    assert_eq!(closes.map(failure), [ErrorKind::CleanupUnverified; 2]);
    assert_eq!(failure(stuck), ErrorKind::Closed);
    assert!(rig.journal("free").is_empty());
    assert_unverified_for_good(&rig);
}

#[test]
fn rule_4_set_model_never_loads_over_a_model_that_was_not_freed() {
    for name in ["stuck-free", "panic-free"] {
        let rig = Rig::empty(Isolation::Thread, patient().close_timeout(SHORT)).holding(name, 1);
        assert_eq!(failure(rig.set_model("other")), ErrorKind::CleanupUnverified);
        assert_unverified_for_good(&rig);
    }
}

#[test]
fn rule_4_a_cancel_that_a_thread_ignores_does_not_claim_that_work_stopped() {
    let rig = Rig::loaded(Isolation::Thread, patient().stall_timeout(SHORT));
    let stuck = rig.running("stuck");
    stuck.cancel();
    assert_eq!(failure(stuck), ErrorKind::TimedOut);
    assert_unverified_for_good(&rig);
}

#[test]
fn rule_6_a_load_that_times_out_ends_a_thread_engine() {
    let rig = Rig::empty(Isolation::Thread, patient().load_timeout(SHORT));
    assert_eq!(failure(rig.set_model("stuck-load")), ErrorKind::TimedOut);
    assert_eq!(failure(rig.set_model("good")), ErrorKind::CleanupUnverified);
    assert_unverified_for_good(&rig);
}

#[test]
fn rule_6_a_load_that_times_out_only_costs_a_child() {
    let rig = Rig::empty(Isolation::Process, patient().load_timeout(Duration::from_secs(2)));
    assert_eq!(failure(rig.set_model("stuck-load")), ErrorKind::TimedOut);
    let rig = rig.holding("good", 1);
    rig.assert_serves("good");
    assert_eq!(end(rig.engine.close()), Ok(()));
}

#[test]
fn rule_5_late_words_from_a_worker_that_was_given_up_are_dropped() {
    let rig = Rig::empty(Isolation::Thread, patient().load_timeout(SHORT));
    assert_eq!(failure(rig.set_model("stuck-load")), ErrorKind::TimedOut);
    // The load now succeeds, and the thread reports that and then its own end.
    rig.release();
    eventually(|| !rig.journal("free").is_empty());
    std::thread::sleep(SHORT);
    assert_eq!((rig.engine.health(), rig.engine.model()), (Health::CleanupUnverified, None));
}
