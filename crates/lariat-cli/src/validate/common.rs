//! The checks that every kind of model gets.

use std::time::{Duration, Instant};

use lariat::{Engine, Error, ErrorKind, Task};

use super::memory;
use super::report::{Problem, Report, Verdict, expect_error, judge};
use super::subject::Subject;

const CYCLES: usize = 8;
/// About the pause that a person notices in a conversation.
const CANCEL_BOUND: Duration = Duration::from_millis(250);
/// A request can end before its cancel, so each further try cancels twice as early. On a busy
/// machine the cancelling thread may be late all the same, and only short requests are tried often.
const CANCEL_TRIES: u32 = 100;

/// What a pack asks of a model.
pub trait Workload {
    type Output: std::fmt::Debug;

    /// An ordinary request.
    fn request(&self, engine: &Engine) -> Task<Self::Output>;

    /// Judges the result of an ordinary request.
    fn judge(&self, output: &Self::Output) -> Verdict;

    /// Requests that must each end `InvalidInput`.
    fn invalid_requests(&self, engine: &Engine) -> Vec<Task<Self::Output>>;

    /// The pack's own checks, given how long an ordinary request takes.
    fn more_checks(&self, _subject: &Subject, _usual: Duration, _report: &mut Report) {}
}

pub fn run(subject: &Subject, workload: &impl Workload, report: &mut Report) {
    let generate = || workload.judge(&subject.outcome(workload.request(&subject.engine))?);
    let mut usual = Duration::ZERO;
    report.require("load", || subject.load());
    report.require("generate", || {
        // The first request pays for one-off set-up, so the second is the one that is timed.
        generate()?;
        let began = Instant::now();
        let detail = generate()?;
        usual = began.elapsed();
        Ok(format!("{detail} in {usual:.2?}"))
    });

    let (mut immediate, mut halfway) = (None, None);
    report.check("cancel_immediate", || {
        let latency = cancel_now(workload.request(&subject.engine))?;
        Ok(format!("ended Cancelled in {:.1?}", immediate.insert(latency)))
    });
    report.check("cancel", || {
        let latency = cancel_midway(subject, workload, usual)?;
        Ok(format!("ended Cancelled in {:.1?}", halfway.insert(latency)))
    });
    report.check("after_cancel", generate);
    report.check("invalid_input", || {
        let refusals = workload.invalid_requests(&subject.engine).into_iter();
        let refusals =
            refusals.map(|task| expect_error(subject.outcome(task), ErrorKind::InvalidInput));
        Ok(format!(
            "{} requests were refused by name",
            refusals.collect::<Verdict<Vec<_>>>()?.len()
        ))
    });
    report.check("after_invalid", generate);
    workload.more_checks(subject, usual, report);
    report.require("reload", || subject.load().and_then(|detail| generate().and(Ok(detail))));

    let mut samples = Vec::new();
    for cycle in 1..=CYCLES {
        report.check(&format!("cleanup_cycle_{cycle}"), || {
            // A child's reload is a new process, which would hide any leak from the slope.
            if !subject.in_process() {
                subject.load()?;
            }
            generate()?;
            cancel_midway(subject, workload, usual)?;
            let detail = generate()?;
            samples.push(memory::measure(&subject.engine));
            Ok(detail)
        });
    }
    report.check("cancel_latency_bound", || within_bound(halfway));
    report.check("immediate_cancel_latency_bound", || within_bound(immediate));
    report.check("peak_memory_bound", || memory::peak_bound(&samples));
    report.check("leak_slope_bound", || memory::leak_bound(&samples));
    report.blocked_by = None;
    report.check("dispose", || {
        let detail = subject.close()?;
        expect_error(subject.outcome(workload.request(&subject.engine)), ErrorKind::Closed)
            .and(Ok(detail))
    });
}

/// Cancels a task, and returns how long it then took to end.
pub fn cancel_now<T: std::fmt::Debug>(task: Task<T>) -> Verdict<Duration> {
    let asked = Instant::now();
    task.cancel();
    expect_error(task.blocking().wait(), ErrorKind::Cancelled).map(|_| asked.elapsed())
}

/// Cancels from another thread while this one reads, so a request that ended first is noticed.
fn cancel_midway(
    subject: &Subject,
    workload: &impl Workload,
    usual: Duration,
) -> Verdict<Duration> {
    for attempt in 1..=CANCEL_TRIES {
        let task = workload.request(&subject.engine);
        let handle = task.cancel_handle();
        let canceller = std::thread::spawn(move || {
            std::thread::sleep(usual / (1 << attempt.min(16)));
            let asked = Instant::now();
            handle.cancel();
            asked
        });
        let (outcome, ended) = (subject.outcome(task), Instant::now());
        match (outcome, canceller.join()) {
            (Err(Error::Cancelled), Ok(asked)) => return Ok(ended.saturating_duration_since(asked)),
            (Err(error), _) => return Err(error.into()),
            (Ok(_), _) => {}
        }
    }
    Err(Problem::Skip("the request ends too soon to be cancelled".into()))
}

pub fn within_bound(latency: Option<Duration>) -> Verdict {
    let latency = latency.ok_or_else(|| Problem::Skip("there was no cancel to time".into()))?;
    judge(latency <= CANCEL_BOUND, format!("{latency:.1?} (at most {CANCEL_BOUND:?})"))
}

#[test]
fn the_latency_bound_passes_fails_and_skips() {
    assert!(within_bound(Some(CANCEL_BOUND)).is_ok());
    assert!(matches!(within_bound(Some(CANCEL_BOUND * 2)), Err(Problem::Fail(_))));
    assert!(matches!(within_bound(None), Err(Problem::Skip(_))));
}
