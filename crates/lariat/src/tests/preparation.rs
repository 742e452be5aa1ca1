//! Requests that are prepared beside those that run, and the choices that share a preparation.

use super::rig::*;
use crate::worker::MAX_PREPARATIONS;
use crate::{ErrorKind, Isolation, Limits, Reply, Task, TextOptions};

fn preparing(isolation: Isolation, limits: Limits) -> Rig {
    Rig::empty(isolation, limits).holding("preparing", 4)
}

/// A request whose preparation has begun.
fn begun(rig: &Rig, script: &str) -> Task<Reply> {
    let before = rig.journal("prepare").len();
    let task = rig.run(script);
    eventually(|| rig.journal("prepare").len() > before);
    task
}

fn large(script: &str) -> String {
    script.to_owned() + &" ".repeat(100_000)
}

#[test]
fn small_requests_overtake_a_large_one_and_other_large_ones_wait_for_it() {
    for isolation in BOTH {
        let rig = preparing(isolation, patient());
        let (first, second) = (begun(&rig, &large("stuck 1")), rig.run(&large("quick 2")));
        end(rig.run("quick 3")).unwrap();
        assert_eq!(rig.journal("prepare"), ["prepare stuck 1", "prepare quick 3"]);
        rig.release();
        end(first).and(end(second)).unwrap();
    }
}

#[test]
fn a_cancel_ends_a_preparation_once_it_has_stopped_and_a_waiting_one_at_once() {
    for isolation in BOTH {
        let rig = preparing(isolation, patient());
        let (running, waiting) = (begun(&rig, &large("slow 1")), rig.run(&large("quick 2")));
        rig.assert_serves("preparing");
        for task in [waiting, running] {
            task.cancel();
            assert_eq!(failure(task), ErrorKind::Cancelled);
        }
        assert_eq!((rig.journal("prepare").len(), rig.journal("stopped").len()), (1, 1));
    }
}

#[test]
fn a_close_frees_the_model_only_after_preparations_have_stopped() {
    let rig = preparing(Isolation::Thread, patient());
    let task = begun(&rig, "slow 1");
    assert_eq!((end(rig.engine.close()), failure(task)), (Ok(()), ErrorKind::Closed));
    assert_eq!(rig.journal("")[2..], ["stopped", "free preparing"]);
}

#[test]
fn a_panic_while_preparing_fails_that_request_alone() {
    let rig = preparing(Isolation::Thread, patient());
    assert_eq!(failure(rig.run("panic 1")), ErrorKind::Inference);
    end(rig.run("quick 1")).unwrap();
    assert_eq!(rig.journal("load").len(), 1);
}

#[test]
fn choices_share_one_preparation_which_outlives_the_cancel_of_some() {
    for isolation in BOTH {
        let rig = preparing(isolation, patient());
        let mut choices = rig.engine.complete_choices("slow 2", &TextOptions::new(), 5);
        eventually(|| !rig.journal("prepare").is_empty());
        let first = choices.remove(0);
        first.cancel();
        assert_eq!(failure(first), ErrorKind::Cancelled);
        rig.release();
        choices.into_iter().for_each(|choice| drop(end(choice).unwrap()));
        assert_eq!((rig.journal("prepare").len(), rig.journal("start").len()), (1, 4));
    }
}

#[test]
fn a_later_request_does_not_wait_for_all_the_choices_of_an_earlier_one() {
    let rig = Rig::empty(Isolation::Thread, patient().max_pending(10)).holding("good", 2);
    let choices = |count| rig.engine.complete_choices("mute", &TextOptions::new(), count);
    let _endless = choices(8);
    assert!(choices(3).into_iter().all(|choice| failure(choice) == ErrorKind::Busy));
    rig.assert_serves("good");
    assert_eq!(rig.journal("admit mute").len(), 4, "the others are not copied until their turn");
}

#[test]
fn choices_that_nobody_reads_do_not_hold_back_the_others() {
    let rig = Rig::loaded(Isolation::Thread, patient());
    let mut choices = rig.engine.complete_choices("1000", &TextOptions::new(), 9);
    end(choices.remove(8)).unwrap();
}

#[test]
fn rule_6_an_endless_preparation_times_out_and_its_neighbours_carry_on() {
    for isolation in BOTH {
        let rig = preparing(isolation, patient().stall_timeout(5 * SHORT).cancel_grace(SHORT));
        let mut neighbour = rig.running("endless");
        let error = end(rig.run("stuck 1")).unwrap_err();
        assert!(error.to_string().contains("preparing the request took more than"), "{error}");
        assert!((0..500).all(|_| next(&mut neighbour).is_some()));
        end(rig.run("quick 1")).unwrap();
        assert_eq!(rig.journal("load").len(), 1);
        rig.release();
    }
}

#[test]
fn rule_6_a_child_with_no_thread_left_to_prepare_on_is_replaced() {
    let rig = preparing(Isolation::Process, patient().stall_timeout(5 * SHORT));
    let _neighbour = rig.running("endless");
    (0..MAX_PREPARATIONS).for_each(|_| drop(begun(&rig, "stuck 1")));
    end(rig.run("quick 1")).unwrap();
    assert_eq!(rig.journal("load").len(), 2);
}
