//! Flow control and the queue's limit.

use super::rig::*;
use crate::worker::EVENT_WINDOW;
use crate::{Error, ErrorKind, Event, Isolation};

#[test]
fn a_slow_reader_pauses_only_its_own_request_and_loses_nothing() {
    for isolation in BOTH {
        let rig = Rig::loaded(isolation, patient());
        let mut unread = rig.run("2000");
        end(rig.run("3000")).unwrap();
        let events: Vec<_> = std::iter::from_fn(|| next(&mut unread)).collect();
        assert_eq!(events, (0..2000).map(|step| Event::Text(step.to_string())).collect::<Vec<_>>());
        end(unread).unwrap();
    }
}

#[test]
fn unread_events_are_bounded() {
    let rig = Rig::loaded(Isolation::Thread, patient());
    let unread = rig.run("100000");
    end(rig.run("3000")).unwrap();
    end(rig.engine.close()).unwrap();
    assert_eq!(unread.blocking().count(), EVENT_WINDOW);
}

#[test]
fn a_full_queue_is_busy_until_a_place_is_given_up() {
    let rig = Rig::loaded(Isolation::Thread, patient().max_pending(2));
    let (first, _second) = (rig.run("endless"), rig.run("endless"));
    assert!(matches!(end(rig.run("1")), Err(Error::Busy { limit: 2, .. })));
    drop(first);
    rig.assert_serves("good");
}

#[test]
fn a_feature_that_the_model_lacks_is_refused_with_its_reason() {
    let rig = Rig::loaded(Isolation::Thread, patient());
    let error = end(rig.engine.chat("hi")).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unsupported);
    assert!(error.to_string().contains("it only follows scripts"));
}
