//! Compares the CPU with the kernels that were compiled for it.

/// The physical cores that this process may use. Threads spin at barriers, so one more than that
/// is many times slower.
pub fn default_threads() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from).min(num_cpus::get_physical())
}

/// The features of this CPU that llama.cpp has kernels for, but that are not among `compiled`.
pub fn unused_cpu_features(compiled: &[&str]) -> impl Iterator<Item = &'static str> {
    detected()
        .into_iter()
        .filter(|(name, present)| *present && !compiled.contains(name))
        .map(|(name, _)| name)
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

#[cfg(all(test, any(target_arch = "x86_64", target_arch = "aarch64")))]
#[test]
fn a_build_without_vector_instructions_leaves_some_unused() {
    let all: Vec<_> = unused_cpu_features(&[]).collect();
    assert!(!all.is_empty());
    assert_eq!(unused_cpu_features(&all[1..]).collect::<Vec<_>>(), all[..1]);
}
