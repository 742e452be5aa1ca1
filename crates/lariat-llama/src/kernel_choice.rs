//! Decides whether a model runs on our CPU kernels, and whether ggml may repack its weights.

use lariat_core::{Error, Kernels, Result};
use lariat_kernels::{Choice, Level};

use crate::Header;
use crate::ffi::{self, Offload};

/// The level that `Kernels::Auto` gives a GGUF model, or why it gives none.
pub fn automatic_kernels() -> Result<Choice> {
    let choice = Level::choose().map_err(|cause| Error::invalid("kernels", cause))?;
    Ok(choice.and_then(|level| {
        let can_run = crate::cpu::check().is_ok() && ffi::can_rewrite_graphs();
        can_run.then_some(level).ok_or("this build of llama.cpp cannot run ours")
    }))
}

pub fn apply(wanted: Kernels, header: &Header, offload: &mut Offload) -> Result<()> {
    if wanted != Kernels::Stock {
        offload.kernels = automatic_kernels()?
            .inspect_err(|reason| tracing::info!("the stock kernels run: {reason}"))
            .ok();
    }
    offload.repack = offload.kernels.is_none() || ffi::has_amx() || gains_from_repacking(header);
    Ok(())
}

/// Repacking is for all of a model's weights or none, so the larger share decides.
fn gains_from_repacking(header: &Header) -> bool {
    let weights = |types: &[&str]| -> u64 {
        let counts = header.weights_by_type.iter();
        let counts =
            counts.filter(|(name, _)| types.iter().any(|one| one.eq_ignore_ascii_case(name)));
        counts.fold(0, |sum, (_, count)| sum.saturating_add(*count))
    };
    weights(&["Q2_K", "IQ4_NL", "MXFP4"]) > weights(&["Q4_0", "Q4_K"])
}

#[test]
fn weights_are_repacked_when_more_of_them_gain_than_lose() {
    let gains = |counts: [(&str, u64); 2]| {
        let weights_by_type = counts.map(|(name, count)| (name.to_owned(), count)).into();
        gains_from_repacking(&Header { weights_by_type, ..Header::default() })
    };
    assert!(gains([("mxfp4", 9), ("q8_0", 99)]) && gains([("q2_K", 9), ("q4_K", 1)]));
    assert!(!gains([("iq4_nl", 1), ("q4_K", 9)]) && !gains([("q6_K", 9), ("f32", 1)]));
}
