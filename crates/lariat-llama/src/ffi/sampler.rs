//! A chain of llama.cpp's samplers.

use std::ptr::NonNull;

use lariat_core::{Error, Result, Sampling};
use llama_cpp_sys_4 as sys;

use super::{Token, Vocab};

pub(super) const DEFAULT_TOP_K: u32 = 40;
pub(super) const DEFAULT_TOP_P: f32 = 0.95;

/// The tokens still in the running. It is kept between steps to save an allocation.
#[derive(Default)]
pub struct Candidates(pub(super) Vec<sys::llama_token_data>);

impl Candidates {
    /// Starts again from one logit for each token id.
    pub fn fill(&mut self, logits: &[f32]) -> Result<()> {
        // Sorting NaN is undefined behaviour in C++. A fold with no early exit vectorises.
        if !logits.iter().fold(true, |sound, &logit| sound & (logit < f32::INFINITY)) {
            return Err(Error::inference(
                "the model gave logits that are not numbers; its weights may be damaged",
            ));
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

    /// Keeps only the tokens that `allows` says yes to.
    pub fn retain(&mut self, allows: impl Fn(Token) -> bool) {
        self.0.retain(|candidate| allows(candidate.id));
    }
}

/// Owns a `llama_sampler` chain.
pub struct Sampler(NonNull<sys::llama_sampler>);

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
                sampling.penalty_window.unwrap_or(64).min(context as u32) as i32,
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
        NonNull::new(chain).map(Self).ok_or_else(|| Error::inference("could not make a sampler"))
    }

    /// Chooses a token, and remembers it for the penalties.
    pub fn sample(&mut self, candidates: &mut Candidates) -> Result<Token> {
        self.pick(candidates).inspect(|&token| self.remember(token))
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
        unsafe { sys::llama_sampler_apply(self.0.as_ptr(), &mut array) };
        let chosen = usize::try_from(array.selected).ok().and_then(|index| candidates.0.get(index));
        Ok(chosen.filter(|chosen| chosen.logit > f32::NEG_INFINITY).ok_or_else(none_left)?.id)
    }

    /// Counts a token of the reply towards the penalties.
    pub fn remember(&mut self, token: Token) {
        // SAFETY: none of these stages can reject a token.
        unsafe { sys::llama_sampler_accept(self.0.as_ptr(), token) };
    }
}

impl Drop for Sampler {
    fn drop(&mut self) {
        // SAFETY: this is the only owner.
        unsafe { sys::llama_sampler_free(self.0.as_ptr()) }
    }
}

/// llama.cpp's seeds have 32 bits, and the highest means "choose one at random".
pub(super) fn native_seed(seed: Option<u64>) -> u32 {
    seed.map_or(u32::MAX, |seed| (seed % u64::from(u32::MAX)) as u32)
}
