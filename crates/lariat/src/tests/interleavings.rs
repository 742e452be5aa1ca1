//! Seeded random runs of submit, cancel, drop, crash, swap and close.

use std::time::Duration;

use rustix::process::Signal;

use super::rig::*;
use crate::{ErrorKind, Event, Health, Isolation, Reply, Task};

struct Submitted {
    task: Task<Reply>,
    /// How many events a whole run has, if the script ends by itself.
    steps: Option<usize>,
    seen: usize,
}

impl Submitted {
    /// Reads one event, which must be the next in order: a request that ran twice would repeat.
    fn read(&mut self, event: Option<Event>) -> bool {
        if let Some(Event::Text(step)) = &event {
            assert_eq!(*step, self.seen.to_string());
            self.seen += 1;
        }
        event.is_some()
    }

    fn assert_ends_once(mut self) {
        loop {
            let event = next(&mut self.task);
            if !self.read(event) {
                break;
            }
        }
        self.task.cancel();
        assert_eq!(next(&mut self.task), None, "an event came after the end");
        match end(self.task).map_err(|error| error.kind()) {
            Ok(_) => assert_eq!(Some(self.seen), self.steps),
            Err(
                ErrorKind::Cancelled
                | ErrorKind::Closed
                | ErrorKind::WorkerLost
                | ErrorKind::TimedOut,
            ) => {}
            // A request that waited for a swap which failed.
            Err(ErrorKind::Model) => assert_eq!(self.seen, 0),
            Err(other) => panic!("unexpected {other:?}"),
        }
    }
}

fn run_seed(isolation: Isolation, seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    let rig = Rig::empty(isolation, patient()).holding("good", random.usize(1..4));
    let (mut live, mut others) = (Vec::<Submitted>::new(), Vec::new());
    for _ in 0..40 {
        let pick = (!live.is_empty()).then(|| random.usize(..live.len()));
        match (random.u32(..100), pick) {
            (0..10, Some(at)) => live[at].task.cancel(),
            (10..20, Some(at)) => drop(live.swap_remove(at)),
            (20..35, Some(at)) => {
                if let Some(event) = within(Duration::from_millis(2), live[at].task.next()) {
                    live[at].read(event);
                }
            }
            (35..45, Some(at))
                if live[at].steps.is_some() && live.iter().all(|other| other.steps.is_some()) =>
            {
                live.swap_remove(at).assert_ends_once();
            }
            (45..50, _) => live.push(Submitted { task: rig.run("panic"), steps: Some(0), seen: 0 }),
            // Only a worker that is provably alive is signalled, so the id cannot be another's.
            (50..55, _)
                if isolation == Isolation::Process && live.is_empty() && others.is_empty() =>
            {
                if end(rig.run("1")).is_ok() {
                    live.push(Submitted { task: rig.run("300"), steps: Some(300), seen: 0 });
                    rig.signal_worker(Signal::KILL);
                }
            }
            (55..58, _) if isolation == Isolation::Process => {
                live.push(Submitted { task: rig.run("abort"), steps: Some(0), seen: 0 });
            }
            (58..62, _) => {
                others.push(rig.set_model(random.choice(["other", "missing", "damaged"]).unwrap()))
            }
            (62, _) => others.push(rig.engine.close()),
            (63..70, _) => {
                let task = rig.run("endless").timeout(Duration::from_millis(random.u64(..20)));
                live.push(Submitted { task, steps: None, seen: 0 });
            }
            _ => {
                let steps = random.choice([1, 3, 40, 400]).unwrap();
                live.push(Submitted {
                    task: rig.run(&steps.to_string()),
                    steps: Some(steps),
                    seen: 0,
                });
            }
        }
    }
    // Half the runs must come to their ends with no help from a close.
    let early_close = random.bool().then(|| rig.engine.close());
    live.into_iter().for_each(Submitted::assert_ends_once);
    others.into_iter().chain(early_close).for_each(|task| drop(end(task)));
    assert_eq!((end(rig.engine.close()), rig.engine.health()), (Ok(()), Health::Closed));
}

#[test]
fn every_task_ends_exactly_once() {
    for (isolation, seeds) in [(Isolation::Thread, 0..200), (Isolation::Process, 200..260)] {
        for seed in seeds {
            let run = std::panic::catch_unwind(|| run_seed(isolation, seed));
            assert!(run.is_ok(), "seed {seed} failed in {isolation:?} isolation");
        }
    }
}
