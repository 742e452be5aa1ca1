//! Which chat models suit a machine's memory. `docs/models.md` has the same table.

const GIB: u64 = 1 << 30;

pub struct Suggestion {
    pub source: &'static str,
    /// The memory of a machine that runs it beside other programs.
    pub memory: u64,
    /// Whether Lariat has been run on its real weights.
    pub is_tested: bool,
}

/// Smallest first.
const ALL: [Suggestion; 6] = [
    Suggestion {
        source: "hf://HuggingFaceTB/SmolLM2-360M-Instruct",
        memory: 2 * GIB,
        is_tested: true,
    },
    Suggestion {
        source: "hf://HuggingFaceTB/SmolLM2-1.7B-Instruct",
        memory: 6 * GIB,
        is_tested: true,
    },
    Suggestion { source: "hf://Qwen/Qwen3-4B-GGUF", memory: 8 * GIB, is_tested: false },
    Suggestion { source: "hf://Qwen/Qwen3-8B-GGUF", memory: 16 * GIB, is_tested: false },
    Suggestion { source: "hf://ggml-org/gpt-oss-20b-GGUF", memory: 24 * GIB, is_tested: false },
    Suggestion { source: "hf://Qwen/Qwen3-30B-A3B-GGUF", memory: 32 * GIB, is_tested: false },
];

/// The two largest that suit `memory`, and the largest tested one. A system keeps some memory for
/// itself, so a machine sold with 8 GiB reports up to a tenth less.
pub fn for_memory(memory: u64) -> Vec<&'static Suggestion> {
    let fitting = ALL.iter().rev().filter(|model| model.memory - model.memory / 10 <= memory);
    let tested = fitting.clone().position(|model| model.is_tested);
    fitting
        .enumerate()
        .filter(|&(rank, _)| rank < 2 || Some(rank) == tested)
        .map(|(_, it)| it)
        .collect()
}

#[test]
fn the_suggestions_fit_and_the_manual_has_each() {
    let names = |memory| {
        Vec::from_iter(for_memory(memory).iter().map(|it| it.source.rsplit('/').next().unwrap()))
    };
    assert_eq!(names(GIB), [""; 0]);
    assert_eq!(names(7 * GIB + GIB / 2), ["Qwen3-4B-GGUF", "SmolLM2-1.7B-Instruct"]);
    assert_eq!(
        names(u64::MAX),
        ["Qwen3-30B-A3B-GGUF", "gpt-oss-20b-GGUF", "SmolLM2-1.7B-Instruct"]
    );
    let manual =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/models.md"))
            .unwrap();
    for Suggestion { source, memory, is_tested } in ALL {
        let row = format!("| {} GiB | `{source}` |", memory / GIB);
        let line = manual.lines().find(|line| line.starts_with(&row)).expect(&row);
        assert_eq!(line.contains("not run"), !is_tested, "{line}");
    }
}
