//! Changing an engine's model.

use super::rig::*;
use crate::{ErrorKind, Isolation};

#[test]
fn the_old_model_is_freed_before_the_new_one_loads_and_later_requests_wait_for_it() {
    for isolation in BOTH {
        let rig = Rig::loaded(isolation, patient());
        let (earlier, swap, later) = (rig.running("endless"), rig.set_model("other"), rig.run("1"));
        assert_eq!(end(later).unwrap().text, "other");
        assert_eq!((failure(earlier), end(swap)), (ErrorKind::Cancelled, Ok(())));
        assert_eq!(rig.journal("")[2..4], ["free good", "load other None"]);
        assert_eq!(rig.engine.model().unwrap().name, "other");
    }
}

#[test]
fn a_failed_change_keeps_the_old_model() {
    for isolation in BOTH {
        for name in ["missing", "damaged"] {
            let rig = Rig::loaded(isolation, patient());
            assert_eq!(failure(rig.set_model(name)), ErrorKind::Model);
            rig.assert_serves("good");
        }
    }
}

#[test]
fn a_request_meant_for_a_model_that_never_came_is_not_answered_by_another() {
    let rig = Rig::loaded(Isolation::Thread, patient());
    let (first, meant_for_first, second) =
        (rig.set_model("slow-fetch"), rig.run("1"), rig.set_model("other"));
    assert_eq!(
        (failure(first), failure(meant_for_first)),
        (ErrorKind::Cancelled, ErrorKind::Cancelled)
    );
    end(second).unwrap();
    rig.assert_serves("other");
}

#[test]
fn an_engine_without_a_model_says_so() {
    assert_eq!(failure(Rig::empty(Isolation::Thread, patient()).run("1")), ErrorKind::Model);
}
