//! A chain of llama.cpp's samplers.

use std::ptr::NonNull;

use lariat_core::{Error, Result, Sampling};
use llama_cpp_sys_4 as sys;

use super::{Token, Vocab, caught};

pub(super) const DEFAULT_TOP_K: u32 = 40;
pub(super) const DEFAULT_TOP_P: f32 = 0.95;
const DEFAULT_WINDOW: u32 = 64;
const LONGEST_SHORTLIST: usize = 512;

/// The tokens that can still be chosen. It is kept between steps to save an allocation.
#[derive(Default)]
pub struct Candidates(pub(super) Vec<sys::llama_token_data>);

impl Candidates {
    /// Starts again from one logit for each token id.
    pub fn fill(&mut self, logits: &[f32]) -> Result<()> {
        // Sorting NaN is undefined behaviour in C++. A fold with no early exit vectorises.
        if !logits.iter().fold(true, |sound, &logit| sound & (logit < f32::INFINITY)) {
            return Err(not_numbers());
        }
        self.0.clear();
        let all = logits.iter().enumerate();
        self.0.extend(all.map(|(id, &logit)| sys::llama_token_data {
            id: id as Token,
            logit,
            p: 0.0,
        }));
        Ok(())
    }

    /// Starts again from the `count` highest logits, and perhaps a few more.
    fn fill_with_top(&mut self, logits: &[f32], count: usize) -> Result<()> {
        const BLOCK: usize = 32;
        let mut floor = f32::NEG_INFINITY;
        self.0.clear();
        for (start, block) in (0..).step_by(BLOCK).zip(logits.chunks(BLOCK)) {
            // Nearly every block has nothing above the floor, which this finds with vectors.
            if block.iter().fold(true, |all_low, &logit| all_low & (logit <= floor)) {
                continue;
            }
            for (id, &logit) in (start..).zip(block) {
                if logit.is_nan() || logit == f32::INFINITY {
                    return Err(not_numbers());
                }
                self.0.extend((logit > floor).then_some(sys::llama_token_data {
                    id,
                    logit,
                    p: 0.0,
                }));
            }
            if self.0.len() > 2 * count {
                self.0.sort_by(|a, b| b.logit.total_cmp(&a.logit));
                self.0.truncate(count);
                floor = self.0[count - 1].logit;
            }
        }
        Ok(())
    }

    /// Keeps only the `count` highest logits.
    pub fn keep_likeliest(&mut self, count: usize) {
        if count < self.0.len() {
            self.0.select_nth_unstable_by(count, |a, b| b.logit.total_cmp(&a.logit));
            self.0.truncate(count);
        }
    }

    /// Keeps only the tokens that `allows` says yes to.
    pub fn retain(&mut self, mut allows: impl FnMut(Token) -> bool) {
        self.0.retain(|candidate| allows(candidate.id));
    }
}

/// Owns a `llama_sampler` chain.
pub struct Sampler {
    chain: NonNull<sys::llama_sampler>,
    /// How many of the highest logits are sure to hold every token that it could choose.
    shortlist: Option<usize>,
}

// SAFETY: it belongs to no thread, and every use needs `&mut self`.
unsafe impl Send for Sampler {}

impl Sampler {
    /// The chain for validated settings, with llama.cpp's defaults for those that are unset.
    /// No reply is longer than `context`, which bounds the penalties' memory.
    pub fn new(vocab: &Vocab, sampling: &Sampling, context: usize) -> Result<Self> {
        let size = vocab.tokens().end;
        if let Some((token, _)) =
            sampling.logit_bias.iter().find(|(token, _)| *token >= size as u32)
        {
            return Err(Error::invalid(
                "logit_bias",
                format!("token {token} is not among the model's {size}"),
            ));
        }
        let biases: Vec<_> =
            (sampling.logit_bias.iter().map(|&(token, bias)| (token as Token, bias)))
                .chain(vocab.suppressed().iter().map(|&token| (token, f32::NEG_INFINITY)))
                .map(|(token, bias)| sys::llama_logit_bias { token, bias })
                .collect();
        let temperature = sampling.temperature.unwrap_or(0.8);

        // SAFETY: the constructors copy their arguments, and the chain takes over each stage.
        let chain = unsafe {
            let chain =
                sys::llama_sampler_chain_init(sys::llama_sampler_chain_params { no_perf: true });
            let add = |stage| sys::llama_sampler_chain_add(chain, stage);
            add(sys::llama_sampler_init_logit_bias(size, biases.len() as i32, biases.as_ptr()));
            add(sys::llama_sampler_init_penalties(
                size,
                sampling.penalty_window.unwrap_or(DEFAULT_WINDOW).min(context as u32) as i32,
                sampling.repeat_penalty.unwrap_or(1.0),
                sampling.frequency_penalty.unwrap_or(0.0),
                sampling.presence_penalty.unwrap_or(0.0),
            ));
            // Below this, dividing by the temperature could overflow, and the choice is certain anyway.
            if temperature < 1e-6 {
                add(sys::llama_sampler_init_greedy());
            } else {
                add(sys::llama_sampler_init_top_k(
                    sampling.top_k.unwrap_or(DEFAULT_TOP_K).min(size as u32) as i32,
                ));
                add(sys::llama_sampler_init_top_p(sampling.top_p.unwrap_or(DEFAULT_TOP_P), 1));
                add(sys::llama_sampler_init_min_p(sampling.min_p.unwrap_or(0.05), 1));
                add(sys::llama_sampler_init_temp(temperature));
                add(sys::llama_sampler_init_dist(native_seed(sampling.seed)));
            }
            chain
        };
        let kept =
            if temperature < 1e-6 { 1 } else { sampling.top_k.unwrap_or(DEFAULT_TOP_K) as usize };
        let shortlist = lowered_at_most(sampling, &biases)
            .filter(|_| kept > 0)
            .map(|lowered| kept.saturating_add(lowered))
            .filter(|&count| count <= LONGEST_SHORTLIST);
        NonNull::new(chain)
            .map(|chain| Self { chain, shortlist })
            .ok_or_else(|| Error::inference("could not make a sampler"))
    }

    /// Chooses a token, and remembers it for the penalties.
    pub fn sample(&mut self, candidates: &mut Candidates) -> Result<Token> {
        self.pick(candidates).inspect(|&token| self.remember(token))
    }

    /// Chooses among all tokens. Only the likeliest are handed to llama.cpp, where that makes no difference.
    pub fn pick_from(&mut self, logits: &[f32], candidates: &mut Candidates) -> Result<Token> {
        match self.shortlist {
            Some(count) => candidates.fill_with_top(logits, count)?,
            None => candidates.fill(logits)?,
        }
        self.pick(candidates)
    }

    /// Chooses a token. It uses the candidates up.
    pub fn pick(&mut self, candidates: &mut Candidates) -> Result<Token> {
        let none_left = || Error::inference("every token is ruled out");
        if candidates.0.is_empty() {
            return Err(none_left());
        }
        let mut array = sys::llama_token_data_array {
            data: candidates.0.as_mut_ptr(),
            size: candidates.0.len(),
            selected: -1,
            sorted: false,
        };
        // SAFETY: the array is a live buffer that is not empty, which these stages edit in place.
        unsafe { caught::llama_sampler_apply(self.chain.as_ptr(), &mut array) };
        let chosen = usize::try_from(array.selected).ok().and_then(|index| candidates.0.get(index));
        Ok(chosen.filter(|chosen| chosen.logit > f32::NEG_INFINITY).ok_or_else(none_left)?.id)
    }

    /// Counts a token of the reply towards the penalties.
    pub fn remember(&mut self, token: Token) {
        // SAFETY: none of these stages can reject a token.
        unsafe { sys::llama_sampler_accept(self.chain.as_ptr(), token) };
    }
}

impl Drop for Sampler {
    fn drop(&mut self) {
        // SAFETY: this is the only owner.
        unsafe { sys::llama_sampler_free(self.chain.as_ptr()) }
    }
}

fn not_numbers() -> Error {
    Error::inference("the model gave logits that are not numbers; its weights may be damaged")
}

/// How many tokens the biases and penalties can lower, unless they can also raise one.
fn lowered_at_most(sampling: &Sampling, biases: &[sys::llama_logit_bias]) -> Option<usize> {
    let penalties = [
        sampling.repeat_penalty.map(|scale| scale - 1.0),
        sampling.frequency_penalty,
        sampling.presence_penalty,
    ]
    .map(|penalty| penalty.unwrap_or(0.0));
    let only_lowers = penalties.iter().all(|&penalty| penalty >= 0.0)
        && biases.iter().all(|entry| entry.bias <= 0.0);
    let recent = if penalties == [0.0; 3] {
        0
    } else {
        sampling.penalty_window.unwrap_or(DEFAULT_WINDOW) as usize
    };
    only_lowers.then_some(recent.saturating_add(biases.len()))
}

/// llama.cpp's seeds have 32 bits, and the highest means "choose one at random".
pub(super) fn native_seed(seed: Option<u64>) -> u32 {
    seed.map_or(u32::MAX, |seed| (seed % u64::from(u32::MAX)) as u32)
}

#[test]
fn a_shortlist_holds_the_highest_logits_and_refuses_nan() {
    let mut logits: Vec<f32> = (0..5000).map(|id| (id * 7919 % 5003) as f32).collect();
    let (mut all, mut top) = (Candidates::default(), Candidates::default());
    all.fill(&logits).and(top.fill_with_top(&logits, 40)).unwrap();
    let highest = |mut candidates: Candidates| {
        candidates.0.sort_by(|a, b| b.logit.total_cmp(&a.logit));
        candidates.0[..40].iter().map(|candidate| candidate.id).collect::<Vec<_>>()
    };
    assert_eq!(highest(top), highest(all));
    logits[4999] = f32::NAN;
    assert!(Candidates::default().fill_with_top(&logits, 40).is_err());
}
