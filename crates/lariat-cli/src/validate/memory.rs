//! The memory checks.

use lariat::Engine;

use super::report::{Problem, Verdict, judge};

const MIB: f64 = 1024.0 * 1024.0;
const PEAK_RATIO: f64 = 1.10;
const LEAK_MIB_PER_CYCLE: f64 = 1.0;

/// The worker's anonymous and swapped bytes. RSS would also count pages of the model file,
/// which the system maps in and out as it likes.
pub fn measure(engine: &Engine) -> Option<f64> {
    // In this process, what the allocator has free differs from one load's threads to the next's.
    lariat::release_freed_memory();
    let pid = engine.worker_pid().unwrap_or(std::process::id());
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let kib = |field| {
        status.lines().find_map(|line| {
            line.strip_prefix(field)?.split_whitespace().next()?.parse::<f64>().ok()
        })
    };
    Some((kib("RssAnon:")? + kib("VmSwap:")?) * 1024.0)
}

fn measured(samples: &[Option<f64>]) -> Verdict<Vec<f64>> {
    let samples: Option<Vec<f64>> = samples.iter().copied().collect();
    let samples = samples.ok_or_else(|| {
        Problem::Skip("memory is read from /proc, which this system lacks".into())
    })?;
    if samples.len() < 2 { Err(Problem::Skip("too few cycles passed".into())) } else { Ok(samples) }
}

/// No cycle ends far above the first, by which time every buffer has been used.
pub fn peak_bound(samples: &[Option<f64>]) -> Verdict {
    let samples = measured(samples)?;
    let peak = samples.iter().copied().fold(0.0, f64::max);
    let ratio = peak / samples[0];
    judge(
        ratio <= PEAK_RATIO,
        format!("{:.1} MiB, {ratio:.3}x the first cycle (at most {PEAK_RATIO:.2}x)", peak / MIB),
    )
}

/// The least-squares slope over the cycles.
pub fn leak_bound(samples: &[Option<f64>]) -> Verdict {
    let samples = measured(samples)?;
    let offsets = (0..samples.len()).map(|cycle| cycle as f64 - (samples.len() - 1) as f64 / 2.0);
    let spread: f64 = offsets.clone().map(|offset| offset * offset).sum();
    let slope =
        offsets.zip(&samples).map(|(offset, bytes)| offset * bytes).sum::<f64>() / spread / MIB;
    judge(
        slope <= LEAK_MIB_PER_CYCLE,
        format!("{slope:.2} MiB a cycle (at most {LEAK_MIB_PER_CYCLE})"),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mib(samples: &[f64]) -> Vec<Option<f64>> {
        samples.iter().map(|sample| Some(sample * MIB)).collect()
    }

    #[test]
    fn a_steady_leak_fails_the_slope_and_a_spike_fails_the_peak() {
        let (leak, spike) =
            (mib(&[100.0, 102.0, 104.0, 106.0]), mib(&[100.0, 120.0, 100.0, 100.0]));
        assert_eq!(leak_bound(&leak), Err(Problem::Fail("2.00 MiB a cycle (at most 1)".into())));
        assert!(peak_bound(&leak).is_ok() && leak_bound(&spike).is_ok());
        assert!(matches!(peak_bound(&spike), Err(Problem::Fail(_))));
    }

    #[test]
    fn what_was_not_measured_is_skipped() {
        assert!(matches!(peak_bound(&[None, None]), Err(Problem::Skip(_))));
        assert!(matches!(leak_bound(&[]), Err(Problem::Skip(_))));
    }
}
