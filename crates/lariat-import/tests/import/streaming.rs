//! Progress, cancelling and memory, on tensors far larger than a slice.

use std::fs;
use std::sync::Mutex;

use lariat_core::{CancelToken, Error, Monitor, Progress, Quantization, Result, Stage};

use crate::checkpoint::{Checkpoint, Sizes, WEIGHTS};

const SMALL: Sizes = Sizes { layers: 1, width: 256, feed_forward: 1 << 12, tied: true };
/// Its three feed-forward matrices take 64 MiB each.
const LARGE: Sizes = Sizes { feed_forward: 1 << 17, ..SMALL };
const MIB: u64 = 1 << 20;

/// Imports, and cancels once `cancel_after` bytes are read.
fn watch(checkpoint: &Checkpoint, cancel_after: u64) -> (Result<()>, Vec<Progress>) {
    let (cancel, reports) = (CancelToken::default(), Mutex::new(Vec::new()));
    let report = |progress: Progress| {
        if progress.done >= cancel_after {
            cancel.cancel();
        }
        reports.lock().unwrap().push(progress);
    };
    let (out, monitor) = (checkpoint.path("out"), Monitor { cancel: &cancel, report: &report });
    let outcome = lariat_import::import(checkpoint.dir(), &out, Quantization::Q8_0, monitor);
    (outcome, reports.into_inner().unwrap())
}

#[test]
fn progress_counts_every_byte_of_weights_in_order() {
    let checkpoint = SMALL.zeros();
    let file = checkpoint.read(WEIGHTS);
    let data = file.len() as u64 - 8 - u64::from_le_bytes(file[..8].try_into().unwrap());
    let (outcome, reports) = watch(&checkpoint, u64::MAX);
    assert_eq!(outcome, Ok(()));
    assert!(
        reports.iter().all(|report| (report.stage, report.total) == (Stage::Import, Some(data)))
    );
    assert!(reports.is_sorted_by_key(|report| report.done));
    assert_eq!((reports[0].done, reports[reports.len() - 1].done), (0, data));
}

#[test]
fn a_cancel_stops_within_a_tensor_and_leaves_no_model() {
    let checkpoint = LARGE.zeros();
    let (outcome, reports) = watch(&checkpoint, 8 * MIB);
    assert_eq!(outcome, Err(Error::Cancelled));
    // Each of at most eight threads may finish its slice of 128 KiB.
    assert!(reports.iter().all(|report| report.done <= 9 * MIB));
    assert!(!checkpoint.read("out").starts_with(b"GGUF"));
}

#[test]
fn a_cancel_before_the_start_writes_nothing() {
    let (checkpoint, cancel) = (Checkpoint::copy("llama2"), CancelToken::default());
    cancel.cancel();
    let (out, monitor) = (checkpoint.path("out"), Monitor { cancel: &cancel, report: &|_| {} });
    let outcome = lariat_import::import(checkpoint.dir(), &out, Quantization::Q8_0, monitor);
    assert_eq!(outcome, Err(Error::Cancelled));
    assert!(!fs::exists(out).unwrap());
}

/// Linux reports the peak for a whole process, so each import runs in a copy of this test.
#[cfg(target_os = "linux")]
#[test]
fn memory_does_not_grow_with_tensor_size() {
    const CHECKPOINT: &str = "LARIAT_TEST_MEASURED_CHECKPOINT";
    if let Some(dir) = std::env::var_os(CHECKPOINT).map(std::path::PathBuf::from) {
        crate::checkpoint::import(&dir, &dir.join("out"), Quantization::Q8_0).unwrap();
        return fs::write(dir.join("status"), fs::read("/proc/self/status").unwrap()).unwrap();
    }
    let peak_kib = |sizes: Sizes| -> u64 {
        let checkpoint = sizes.zeros();
        let child = std::process::Command::new(std::env::current_exe().unwrap())
            .args(["--exact", "streaming::memory_does_not_grow_with_tensor_size"])
            .env(CHECKPOINT, checkpoint.dir())
            .output()
            .unwrap();
        assert!(child.status.success(), "{child:?}");
        let status = String::from_utf8(checkpoint.read("status")).unwrap();
        let peak = status.split_whitespace().skip_while(|word| *word != "VmHWM:").nth(1);
        peak.unwrap().parse().unwrap()
    };
    let (small, large) = (peak_kib(SMALL), peak_kib(LARGE));
    println!("peak resident memory: {small} KiB with 2 MiB tensors, {large} KiB with 64 MiB");
    assert!(large < small + 16 * 1024, "{small} KiB grew to {large} KiB");
}
