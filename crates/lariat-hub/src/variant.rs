//! Tells from its name whether a file is the model, or only something that is published beside it.

use crate::shards;

/// Kinds of draft model, which guess tokens for the real one and cannot answer alone.
const DRAFT_KINDS: &[&str] = &["mtp", "eagle3", "dflash", "dspark"];

/// Words in the names of bundles that are compiled for one maker's neural processor.
const CHIP_WORDS: &[&str] =
    &["exynos", "intel", "mediatek", "npu", "qualcomm", "snapdragon", "tensor"];

/// With four digits these make a part number, such as `mt6989` or `sm8750`.
const CHIP_SERIES: &[&str] = &["mt", "qcm", "qcs", "sa", "sm"];

/// Words in the names of bundles that are made for browsers or for GPUs.
const PLATFORM_WORDS: &[&str] = &["adreno", "gpu", "mali", "web"];

/// What a file is for, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Variant {
    General,
    /// It may be a whole model: `X-MTP-Q8_0.gguf` is a draft in some repositories, and in others
    /// a model that includes its draft layers.
    Doubtful,
    /// A draft, or a build for one chip. It is fetched only when the source names it.
    Special,
}

impl Variant {
    pub fn of(name: &str) -> Self {
        let path = shards::stem(name).to_ascii_lowercase();
        let (folders, file) = path.rsplit_once('/').unwrap_or(("", &path));
        let has = |is_marker: fn(&str) -> bool| path.split(['-', '_', '.', '/']).any(is_marker);
        let (is_special, is_doubtful) = if name.ends_with(".litertlm") {
            (has(names_a_chip), has(|word| PLATFORM_WORDS.contains(&word)))
        } else {
            let first_word = file.split(['-', '_', '.']).take(1);
            (
                folders.split('/').chain(first_word).any(names_a_draft),
                has(|word| {
                    names_a_draft(word) || matches!(word, "assistant" | "draft" | "drafter")
                }),
            )
        };
        match (is_special, is_doubtful) {
            (true, _) => Self::Special,
            (false, true) => Self::Doubtful,
            (false, false) => Self::General,
        }
    }
}

fn names_a_draft(word: &str) -> bool {
    DRAFT_KINDS.contains(&word)
}

fn names_a_chip(word: &str) -> bool {
    let is_number = |rest: &str| rest.bytes().take_while(u8::is_ascii_digit).count() == 4;
    CHIP_WORDS.contains(&word)
        || CHIP_SERIES.iter().any(|series| word.strip_prefix(series).is_some_and(is_number))
}
