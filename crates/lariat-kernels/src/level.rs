//! The sets of vector instructions that there are kernels for, and the choice among them.

use std::fmt;

/// Names the highest level to use, or `stock` for none.
const LIMIT_VARIABLE: &str = "LARIAT_KERNELS";
const NAMES: &[&str] = match cfg!(target_family = "wasm") {
    true => &["stock", "simd128"],
    false => &["stock", "avx2", "avx-vnni", "avx512", "avx512-vnni"],
};

/// A set of vector instructions that this CPU has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Level(pub(crate) crate::simd::Detected);

/// The level to run at, or why there is none.
pub type Choice = Result<Level, &'static str>;

impl Level {
    /// Those of this CPU, with the fastest last.
    pub fn available() -> Vec<Self> {
        crate::simd::detect().into_iter().map(Self).collect()
    }

    /// The fastest that `LARIAT_KERNELS` allows. It fails if that names no level.
    pub fn choose() -> Result<Choice, String> {
        let limit = std::env::var_os(LIMIT_VARIABLE).unwrap_or_default();
        Self::up_to(&limit.to_string_lossy())
    }

    pub(crate) fn up_to(limit: &str) -> Result<Choice, String> {
        let allowed = match NAMES.iter().position(|name| name.eq_ignore_ascii_case(limit.trim())) {
            Some(last) => &NAMES[..=last],
            None if matches!(limit.trim(), "" | "auto") => NAMES,
            None => {
                let names = NAMES.join(", ");
                return Err(format!("{LIMIT_VARIABLE} is {limit:?}; it must be auto, {names}"));
            }
        };
        // The checks of a debug build are inside the innermost loops.
        if cfg!(unoptimized) || cfg!(debug_assertions) {
            return Ok(Err("lariat-kernels was compiled for debugging"));
        }
        let available = Self::available();
        Ok(available.iter().copied().rfind(|level| allowed.contains(&level.name())).ok_or(
            if available.is_empty() { "the CPU has no AVX2" } else { "LARIAT_KERNELS says so" },
        ))
    }

    /// Its name, such as `avx512-vnni`.
    pub fn name(self) -> &'static str {
        self.0.name()
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
