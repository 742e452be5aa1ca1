//! Compares the CPU with the kernels that were compiled for it.

use lariat_core::{Error, Result};

use crate::ffi::compiled_cpu_features;

/// The physical cores that this process may use. Threads spin at barriers, so one more than that
/// is many times slower.
pub fn default_threads() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from).min(num_cpus::get_physical())
}

/// The features of this CPU that llama.cpp has kernels for, but was compiled without.
pub fn unused_cpu_features() -> Vec<&'static str> {
    mismatched(&detected(), &compiled_cpu_features(), true)
}

/// The features that llama.cpp was compiled with, and this CPU lacks.
pub fn missing_cpu_features() -> Vec<&'static str> {
    mismatched(&detected(), &compiled_cpu_features(), false)
}

/// Refuses a CPU on which ggml would die of an illegal instruction, as it does already at start-up.
pub fn check() -> Result<()> {
    let missing = missing_cpu_features();
    if missing.is_empty() {
        return Ok(());
    }
    let reason = format!(
        "this build needs {}, which the CPU lacks; build Lariat from source on this machine",
        missing.join(", ")
    );
    Err(Error::unsupported("llama.cpp on this CPU", reason))
}

fn mismatched(cpu: &[(&'static str, bool)], compiled: &[&str], in_cpu: bool) -> Vec<&'static str> {
    let differs = |&&(name, present): &&_| present == in_cpu && compiled.contains(&name) != in_cpu;
    cpu.iter().filter(differs).map(|(name, _)| *name).collect()
}

#[cfg(target_arch = "x86_64")]
fn detected() -> Vec<(&'static str, bool)> {
    macro_rules! probe {
        ($($name:tt),*) => { vec![$(($name, std::arch::is_x86_feature_detected!($name))),*] };
    }
    probe!(
        "ssse3",
        "avx",
        "avx2",
        "fma",
        "f16c",
        "bmi2",
        "avxvnni",
        "avx512f",
        "avx512vnni",
        "avx512bf16"
    )
}

#[cfg(target_arch = "aarch64")]
fn detected() -> Vec<(&'static str, bool)> {
    macro_rules! probe {
        ($($name:tt),*) => { vec![$(($name, std::arch::is_aarch64_feature_detected!($name))),*] };
    }
    probe!("neon", "fp16", "dotprod", "i8mm", "sve")
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn detected() -> Vec<(&'static str, bool)> {
    Vec::new()
}

#[test]
fn features_that_only_one_side_has_are_found() {
    let cpu = [("avx", true), ("avx2", true), ("bmi2", false), ("avx512f", false)];
    assert_eq!(mismatched(&cpu, &["avx", "bmi2"], true), ["avx2"]);
    assert_eq!(mismatched(&cpu, &["avx", "bmi2"], false), ["bmi2"]);
}
