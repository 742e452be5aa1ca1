//! Worker processes that are cancelled, killed, timed out and fed damaged bundles.

use std::time::Duration;

use lariat::{
    Engine, EngineConfig, Error, ErrorKind, Limits, Message, ModelConfig, Reply, Sampling, Task,
    TextOptions,
};
use lariat_fixtures::bundles::{self, HEADER, SCRIPTED};

use crate::support::*;

fn end<T>(task: Task<T>) -> lariat::Result<T> {
    task.timeout(Duration::from_secs(120)).blocking().wait()
}

fn hosted(limits: Limits) -> Engine {
    Engine::new(EngineConfig::new().worker_executable(BINARY).limits(limits))
}

fn set(engine: &Engine, model: impl Into<ModelConfig>) -> lariat::Result<()> {
    end(engine.set_model(model.into().threads(1)))
}

fn greedy() -> TextOptions {
    TextOptions::new().sampling(Sampling::greedy()).max_tokens(20)
}

fn hi(engine: &Engine) -> lariat::Result<Reply> {
    end(engine.chat_with("hi", &greedy()))
}

#[cfg(target_os = "linux")]
#[test]
fn two_hundred_cancels_each_followed_by_a_chat_leave_no_thread_or_file() {
    let engine = hosted(Limits::new().cancel_grace(Duration::from_secs(60)));
    set(&engine, SCRIPTED).unwrap();
    let pid = engine.worker_pid().unwrap();
    let count = |kind| std::fs::read_dir(format!("/proc/{pid}/{kind}")).unwrap().count();
    let endless = TextOptions::new().sampling(Sampling::greedy().logit_bias(2, f32::NEG_INFINITY));
    let (mut cancelled, mut warm) = (0, None);
    for round in 0..220 {
        let mut task = engine.chat_with("a".repeat(round), &endless).blocking();
        task.by_ref().take(round % 4).for_each(drop);
        task.cancel_handle().cancel();
        match task.wait() {
            Err(Error::Cancelled) => cancelled += 1,
            outcome => drop(outcome.unwrap()),
        }
        assert_eq!(hi(&engine).unwrap().text, "Hello there!");
        if round == 19 {
            warm = Some((count("task"), count("fd")));
        }
    }
    assert!(cancelled > 110, "{cancelled}");
    assert_eq!((engine.worker_pid(), warm), (Some(pid), Some((count("task"), count("fd")))));
}

#[test]
fn a_cancel_that_the_runtime_ignores_kills_the_worker_and_the_chat_carries_on() {
    let engine = hosted(Limits::new().cancel_grace(Duration::from_millis(100)));
    set(&engine, SCRIPTED).unwrap();
    let (pid, first) = (engine.worker_pid(), hi(&engine).unwrap());
    let history = [Message::user("hi"), first.to_message(), Message::user("more")];

    // The tiny bundle's prefill is too short to outlast a grace, so a template stands in for it.
    let endless = "{% for a in range(9999) %}{% for b in range(9999) %}{% for c in range(9999) %}\
        {% endfor %}{% endfor %}{% endfor %}";
    let task = engine.chat_with(history.clone(), &greedy().template(endless));
    let outcome = task.timeout(Duration::from_secs(1)).blocking().wait();
    assert_eq!(outcome.unwrap_err().kind(), ErrorKind::TimedOut);

    let usage = end(engine.chat_with(history, &greedy())).unwrap().usage;
    assert_ne!(engine.worker_pid(), pid);
    assert!(usage.prompt_tokens > first.usage.prompt_tokens + first.usage.completion_tokens);
}

#[test]
fn a_load_that_times_out_is_reaped_and_a_new_one_works() {
    let hurried = hosted(Limits::new().load_timeout(Duration::ZERO));
    assert_eq!(set(&hurried, SCRIPTED).unwrap_err().kind(), ErrorKind::TimedOut);
    assert_eq!(hurried.worker_pid(), None);
    end(hurried.close()).unwrap();

    let engine = hosted(Limits::new());
    assert_eq!(set(&engine, "missing.litertlm").unwrap_err().kind(), ErrorKind::Model);
    set(&engine, SCRIPTED).unwrap();
    assert_eq!(hi(&engine).unwrap().text, "Hello there!");
}

#[test]
fn two_hundred_damaged_bundles_neither_crash_nor_hang_the_host() {
    let engine = hosted(Limits::new().restart_backoff(Duration::ZERO));
    let size = std::fs::metadata(SCRIPTED).unwrap().len() as usize;
    // The metadata, the executor's metadata, the tokenizer, and the two ends of the graph.
    let sections =
        [0x4000..0x4222, 0x8000..0x810A, 0xC000..0xC634, 0x10000..0x11000, size - 0x10000..size];
    let regions: Vec<_> =
        sections.into_iter().chain([HEADER, 0..size]).map(Some).chain([None]).collect();
    let (mut random, mut refused) = (fastrand::Rng::with_seed(6), 0);
    for region in regions.iter().cycle().take(200) {
        let file = bundles::damaged(region.clone(), |most| random.usize(..most));
        if let Err(error) = set(&engine, file.path.clone()).and_then(|()| hi(&engine)) {
            assert_ne!(error.kind(), ErrorKind::TimedOut, "{region:?}: {error}");
            refused += 1;
        }
    }
    assert!(refused >= 50, "{refused}");
    set(&engine, SCRIPTED).unwrap();
    assert_eq!(hi(&engine).unwrap().text, "Hello there!");
    end(engine.close()).unwrap();
}
