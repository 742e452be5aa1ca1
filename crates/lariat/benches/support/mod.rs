//! What the benchmarks share. They read `/proc`, so they need Linux.
#![allow(dead_code, reason = "each benchmark uses a part")]

use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use lariat::{Engine, Error, Task};

pub type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

static MISSED: AtomicBool = AtomicBool::new(false);

/// Runs a benchmark on its arguments, and fails if it missed a target.
pub fn main(benchmark: fn(&[String]) -> Result) -> Result<ExitCode> {
    lariat::init_worker();
    benchmark(
        &std::env::args().skip(1).filter(|argument| argument != "--bench").collect::<Vec<_>>(),
    )?;
    Ok(u8::from(MISSED.load(Ordering::Relaxed)).into())
}

pub fn report(met: bool, line: String) {
    MISSED.fetch_or(!met, Ordering::Relaxed);
    println!("{}  {line}", if met { "met   " } else { "MISSED" });
}

pub fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    (sorted[(sorted.len() - 1) / 2] + sorted[sorted.len() / 2]) / 2.0
}

pub fn worst(values: &[f64]) -> f64 {
    values.iter().copied().fold(f64::MIN, f64::max)
}

/// Cancels `task`, and returns the milliseconds until it has ended and no thread of the worker
/// has been seen running for 30 ms.
pub fn ms_until_idle<T>(engine: &Engine, task: Task<T>) -> Result<f64> {
    let asked = Instant::now();
    task.cancel();
    if !matches!(task.blocking().wait(), Err(Error::Cancelled)) {
        return Err("the task did not end Cancelled".into());
    }
    let mut last_busy = Instant::now();
    while last_busy.elapsed() < Duration::from_millis(30) {
        if worker_is_running(engine)? {
            last_busy = Instant::now();
        }
        std::thread::sleep(Duration::from_micros(500));
    }
    Ok((last_busy - asked).as_secs_f64() * 1e3)
}

/// Compute threads inherit the name of the worker thread that starts them, but for rten's.
fn worker_is_running(engine: &Engine) -> Result<bool> {
    let threads = std::fs::read_dir(format!(
        "/proc/{}/task",
        engine.worker_pid().unwrap_or(std::process::id())
    ))?;
    let mut states = threads
        .flatten()
        .filter_map(|thread| std::fs::read_to_string(thread.path().join("stat")).ok());
    let is_ours = |state: &str| state.contains("(lariat-worker)") || state.contains("(rten-");
    Ok(states.any(|state| is_ours(&state) && state.contains(") R ")))
}

pub fn peak_mb(engine: &Engine) -> Result<f64> {
    let status = std::fs::read_to_string(format!(
        "/proc/{}/status",
        engine.worker_pid().ok_or("no worker")?
    ))?;
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).ok_or("no VmHWM")?;
    Ok(peak.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
}
