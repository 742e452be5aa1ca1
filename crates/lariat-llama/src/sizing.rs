//! The sizes that a text model gets when the caller names none, from the memory that is free.

use std::collections::BTreeMap;
use std::sync::Arc;

use lariat_core::{Memory, Result};

use crate::ffi::{Context, ContextSettings, Model};

/// A model that was trained on this much gets it however little memory is free.
pub const LEAST_CONTEXT: usize = 8192;
/// Holds the instructions and tools of a coding agent, with room for its work.
const MOST_CONTEXT: usize = 32_768;
/// The context's cells take at most this share of a device's free memory, as a divisor.
const CONTEXT_SHARE: usize = 3;
/// The same for snapshots and parked chats, which take theirs only as they come.
const CACHE_RAM_SHARE: usize = 8;
const MOST_CACHE_RAM_MIB: usize = 8192;
/// llama.cpp sizes its caches in steps of this many cells.
const CELL_STEP: usize = 256;

/// The bytes that this process can still take without paging, within the limit that was measured.
pub fn free_host_bytes(limit: Option<Memory>) -> usize {
    let free = available_bytes().min(limit.map_or(u64::MAX, |memory| memory.free));
    free.try_into().unwrap_or(usize::MAX)
}

#[cfg(not(any(target_os = "ios", target_os = "emscripten")))]
fn available_bytes() -> u64 {
    let mut system = sysinfo::System::new();
    system.refresh_memory_specifics(sysinfo::MemoryRefreshKind::nothing().with_ram());
    system.available_memory()
}

/// A phone ends an app or a tab long before its memory is full, so the defaults there stay small.
#[cfg(any(target_os = "ios", target_os = "emscripten"))]
fn available_bytes() -> u64 {
    1 << 30
}

pub fn default_cache_ram(free_host: usize) -> usize {
    ((free_host / CACHE_RAM_SHARE) >> 20).min(MOST_CACHE_RAM_MIB)
}

pub fn default_context(
    model: &Arc<Model>,
    settings: ContextSettings,
    free_host: usize,
) -> Result<usize> {
    let wanted = model.trained_context().min(MOST_CONTEXT);
    if wanted <= LEAST_CONTEXT {
        return Ok(wanted);
    }
    let mut free = model.free_device_bytes();
    free.insert("CPU".into(), free_host);
    Ok(affordable(&bytes_a_cell(model, settings)?, &free).clamp(LEAST_CONTEXT, wanted))
}

/// What one more token of context costs in each type of buffer. Every architecture lays its cache
/// out differently, so this makes two small ones and compares them.
fn bytes_a_cell(model: &Arc<Model>, settings: ContextSettings) -> Result<BTreeMap<String, usize>> {
    let small = ContextSettings { sequences: 1, batch: 64, threads: 1, ..settings };
    // Sliding-window layers stop growing at a window and a batch.
    let window = Some(model.sliding_window()).filter(|&window| window <= LEAST_CONTEXT);
    let cells = (window.unwrap_or(0) + small.batch).next_multiple_of(CELL_STEP);
    let measure = |cells| {
        Context::new(model, ContextSettings { cells, ..small }).map(|made| made.cache_bytes())
    };
    let (before, mut after) = (measure(cells)?, measure(cells + CELL_STEP)?);
    for (buffer, bytes) in &mut after {
        *bytes = bytes.saturating_sub(before.get(buffer).copied().unwrap_or(0)) / CELL_STEP;
    }
    Ok(after)
}

/// The most cells, in whole 1,024s, that stay within the share of every device.
fn affordable(cost: &BTreeMap<String, usize>, free: &BTreeMap<String, usize>) -> usize {
    let on_each = cost.iter().filter_map(|(buffer, &bytes)| {
        (free.get(buffer).copied().unwrap_or(0) / CONTEXT_SHARE).checked_div(bytes)
    });
    on_each.min().map_or(usize::MAX, |cells| cells / 1024 * 1024)
}

#[cfg(test)]
mod tests {
    use lariat_core::CacheType;
    use lariat_fixtures::{Family, NoiseModel};

    use super::*;
    use crate::ffi::Offload;

    /// A layer of the generated models keeps 64 keys and 64 values, of two bytes each.
    const LAYER: usize = 256;

    fn context(family: Family, trained: usize, cache_type: CacheType, free: usize) -> usize {
        let file = NoiseModel { trained_context: trained, ..family.model() }.file();
        let files = std::slice::from_ref(&file.path);
        let model = Arc::new(Model::load(files, Offload::none(), &|_| true).unwrap().0);
        let settings = ContextSettings {
            cells: 0,
            sequences: 4,
            batch: 512,
            threads: 1,
            hidden_states: false,
            cache_type,
        };
        default_context(&model, settings, free).unwrap()
    }

    #[test]
    fn only_the_layers_that_grow_with_the_context_are_charged_for_it() {
        use Family::*;
        for (family, layers) in [(Llama, 6), (Qwen3Moe, 6), (Gemma3, 1), (Qwen35, 2), (Lfm2, 2)] {
            let free = 3 * 20_480 * layers * LAYER;
            assert_eq!(context(family, 131_072, CacheType::F16, free), 20_480, "{family:?}");
        }
        assert_eq!(context(Mamba2, 131_072, CacheType::F16, 0), 32_768);
    }

    #[test]
    fn the_context_stays_between_its_limits_and_grows_with_a_smaller_type() {
        let llama = |trained, cache_type, free| context(Family::Llama, trained, cache_type, free);
        assert_eq!(llama(131_072, CacheType::F16, usize::MAX), 32_768);
        assert_eq!(llama(16_000, CacheType::F16, usize::MAX), 16_000);
        assert_eq!(llama(131_072, CacheType::F16, 0), 8192);
        assert_eq!(llama(2048, CacheType::F16, 0), 2048);
        // A block of 32 values takes 34 bytes in place of 64.
        assert_eq!(llama(131_072, CacheType::Q8_0, 3 * 10_240 * 6 * LAYER), 18_432);
    }
}
