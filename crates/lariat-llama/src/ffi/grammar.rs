//! llama.cpp's GBNF sampler, which the tests hold Lariat's own to.

use std::ptr::NonNull;

use llama_cpp_sys_4 as sys;

use super::{Candidates, Token, Vocab, log, shim};

/// Owns a grammar `llama_sampler`. Errors are llama.cpp's words.
pub struct Grammar {
    raw: NonNull<sys::llama_sampler>,
    vocab: Vocab,
}

impl Grammar {
    /// With `triggers`, which are regular expressions, anything is allowed until one matches.
    pub fn new(vocab: &Vocab, source: &str, triggers: &[String]) -> Result<Self, String> {
        let source = shim::c_string(source)?;
        let triggers = triggers
            .iter()
            .map(|trigger| shim::c_string(trigger.as_str()))
            .collect::<Result<Vec<_>, _>>()?;
        let mut patterns: Vec<_> = triggers.iter().map(|trigger| trigger.as_ptr()).collect();
        let (grammar, root) = (source.as_ptr(), c"root".as_ptr());
        // SAFETY: the strings outlive the call, which copies them and catches its parser's
        // exceptions. Triggers come from llama.cpp itself, so they compile. The vocabulary is kept.
        let (raw, cause) = log::explained(|| unsafe {
            match patterns.len() {
                0 => sys::llama_sampler_init_grammar(vocab.raw(), grammar, root),
                count => sys::llama_sampler_init_grammar_lazy_patterns(
                    vocab.raw(),
                    grammar,
                    root,
                    patterns.as_mut_ptr(),
                    count,
                    std::ptr::null(),
                    0,
                ),
            }
        });
        NonNull::new(raw).map(|raw| Self { raw, vocab: vocab.clone() }).ok_or(cause)
    }

    /// Whether `token` may come next.
    pub fn allows(&mut self, token: Token) -> bool {
        let mut one = Candidates(vec![sys::llama_token_data { id: token, logit: 0.0, p: 0.0 }]);
        self.narrow(&mut one);
        !one.0.is_empty()
    }

    /// Drops the candidates that may not come next.
    pub fn narrow(&mut self, candidates: &mut Candidates) {
        candidates.retain(|token| self.vocab.tokens().contains(&token));
        let mut array = sys::llama_token_data_array {
            data: candidates.0.as_mut_ptr(),
            size: candidates.0.len(),
            selected: -1,
            sorted: false,
        };
        // SAFETY: the array is a live buffer of ids that are in range, which is edited in place.
        unsafe { sys::llama_sampler_apply(self.raw.as_ptr(), &mut array) };
        candidates.0.retain(|candidate| candidate.logit > f32::NEG_INFINITY);
    }

    /// Moves past `token`.
    pub fn accept(&mut self, token: Token) -> Result<(), String> {
        if self.vocab.is_end(token) || !self.vocab.tokens().contains(&token) {
            return Ok(());
        }
        // SAFETY: the token is in range. An end token that the grammar rules out would abort, and
        // any other throws, which the shim catches.
        let status = unsafe { sys::common_shim_sampler_accept_raw(self.raw.as_ptr(), token) };
        if status == sys::LLAMA_SHIM_OK { Ok(()) } else { Err(shim::last_error()) }
    }
}

impl Drop for Grammar {
    fn drop(&mut self) {
        // SAFETY: this is the only owner.
        unsafe { sys::llama_sampler_free(self.raw.as_ptr()) }
    }
}
