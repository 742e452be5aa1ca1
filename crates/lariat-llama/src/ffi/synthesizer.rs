//! mtmd's text-to-speech pipeline.

use std::ptr::NonNull;

use lariat_core::{Error, Result, Sampling};
use llama_cpp_sys_4 as sys;

use super::sampler::{DEFAULT_TOP_K, DEFAULT_TOP_P, native_seed};
use super::{Bitmap, Context, Projector, Token, Watch, caught, shim};

/// One run of the model, from a prompt to the end of its speech.
pub struct Passage<'a> {
    /// Control spellings in it are parsed.
    pub text: &'a str,
    pub language: &'a str,
    /// At least a second long: a very short clip fails an assert.
    pub speaker: Option<&'a Bitmap>,
    pub sampling: &'a Sampling,
}

/// Owns an `mtmd_helper_gen_audio`, and the context and projector that it points to.
pub struct Synthesizer {
    raw: NonNull<sys::mtmd_helper_gen_audio>,
    /// The model's last logits and hidden state. Empty unless it is ready for a frame.
    logits: Vec<f32>,
    hidden: Vec<f32>,
    pub context: Context,
    pub projector: Projector,
}

impl Synthesizer {
    /// The context must keep hidden states, and the projector must generate audio.
    pub fn new(mut context: Context, projector: Projector) -> Result<Self> {
        // SAFETY: both are live, and are dropped after the helper.
        let raw = context.abortable(&|| false, |raw| unsafe {
            caught::mtmd_helper_gen_audio_init(raw, projector.raw())
        });
        let raw = NonNull::new(raw)
            .ok_or_else(|| Error::model("the speech pipeline could not be made"))?;
        Ok(Self { raw, logits: Vec::new(), hidden: Vec::new(), context, projector })
    }

    pub fn sample_rate(&self) -> u32 {
        // SAFETY: the projector is live.
        unsafe { sys::mtmd_gen_audio_get_info(self.projector.raw()) }.sample_rate as u32
    }

    /// Forgets any earlier passage, and reads this one. Returns the KV cells that it took.
    pub fn begin(&mut self, passage: &Passage, watch: &Watch) -> Result<usize> {
        self.hidden.clear();
        self.context.truncate(0, 0);
        let language =
            shim::c_string(passage.language).map_err(|why| Error::invalid("language", why))?;
        // SAFETY: it takes no arguments.
        let mut input = unsafe { sys::mtmd_helper_gen_audio_inp_default() };
        input.stream = true;
        input.out_type = sys::MTMD_HELPER_GEN_AUDIO_OUTTYPE_PCM;
        (input.prompt, input.prompt_len) = (passage.text.as_ptr().cast(), passage.text.len());
        input.lang = language.as_ptr();
        input.speaker_ref =
            passage.speaker.map_or(std::ptr::null_mut(), |bitmap| bitmap.0.as_ptr());
        // mtmd reads 0 as "the default", so "keep all" and "keep one" are spelled another way.
        input.top_k = i32::try_from(passage.sampling.top_k.unwrap_or(DEFAULT_TOP_K))
            .ok()
            .filter(|&count| count > 0)
            .unwrap_or(i32::MAX);
        input.top_p = passage.sampling.top_p.unwrap_or(DEFAULT_TOP_P).max(f32::MIN_POSITIVE);
        input.seed = native_seed(passage.sampling.seed);

        let (raw, batch) = (self.raw.as_ptr(), self.context.settings().batch as i32);
        self.compute(watch, || {
            // SAFETY: everything that the input points to outlives the call.
            -unsafe { caught::mtmd_helper_gen_audio_set_input(raw, &input) }.abs()
        })?;
        // SAFETY: the input was accepted, and the slice is within the batch size.
        let read_slice = || unsafe { caught::mtmd_helper_gen_audio_step_prompt(raw, batch) };
        while self.compute(watch, read_slice)? > 0 {}
        self.keep_outputs()
    }

    /// The scores of the next frame's first code.
    pub fn logits(&self) -> &[f32] {
        &self.logits
    }

    /// Makes the frame that starts with `code`, which runs the vocoder if it fills a window.
    /// False if the code ended the speech instead.
    pub fn frame(&mut self, code: Token, watch: &Watch) -> Result<bool> {
        let hidden = std::mem::take(&mut self.hidden);
        if hidden.is_empty() {
            return Err(Error::inference("no passage is being spoken"));
        }
        let (raw, mut next, mut ended) = (self.raw.as_ptr(), std::ptr::null(), false);
        // SAFETY: the prompt was read, the state has the model's width, and mtmd checks the code.
        self.compute(watch, || unsafe {
            -caught::mtmd_helper_gen_audio_step_gen(
                raw,
                code,
                hidden.as_ptr(),
                &mut next,
                &mut ended,
            )
            .abs()
        })?;
        if ended { Ok(false) } else { self.keep_outputs().map(|_| true) }
    }

    /// Runs the vocoder on the last frames. It pads them to a window, so nothing may follow.
    pub fn end(&mut self, watch: &Watch) -> Result<()> {
        self.hidden.clear();
        let raw = self.raw.as_ptr();
        // SAFETY: the helper is live.
        self.compute(watch, || -unsafe { caught::mtmd_helper_gen_audio_flush(raw) }.abs()).map(drop)
    }

    /// The samples made since the last call.
    pub fn take_audio(&mut self) -> Vec<f32> {
        let (mut rate, mut data, mut bytes) = (0, std::ptr::null(), 0);
        // SAFETY: in stream mode this computes nothing, and points into a vector of floats that
        // stays until the next call.
        unsafe {
            let status = caught::mtmd_helper_gen_audio_get_output(
                self.raw.as_ptr(),
                &mut rate,
                &mut data,
                &mut bytes,
                std::ptr::null_mut(),
            );
            if status != 0 || bytes == 0 {
                return Vec::new();
            }
            std::slice::from_raw_parts(data.cast::<f32>(), bytes / size_of::<f32>()).to_vec()
        }
    }

    fn compute(&mut self, watch: &Watch, call: impl FnOnce() -> i32) -> Result<i32> {
        self.projector.compute(&mut self.context, watch, |_| call())
    }

    /// Copies what the last, whole pass gave its last token, and returns the cells in use.
    fn keep_outputs(&mut self) -> Result<usize> {
        let (model, width) = (self.context.model.raw(), self.context.model.width());
        // SAFETY: the pass asked for its last token's outputs, which are one row each.
        self.context.abortable(&|| false, |context| unsafe {
            let (logits, hidden) = (
                sys::llama_get_logits_ith(context, -1),
                sys::llama_get_embeddings_ith(context, -1),
            );
            if logits.is_null() || hidden.is_null() {
                return Err(Error::inference("the model gave no output"));
            }
            let size = sys::llama_vocab_n_tokens(sys::llama_model_get_vocab(model)) as usize;
            std::slice::from_raw_parts(logits, size).clone_into(&mut self.logits);
            std::slice::from_raw_parts(hidden, width).clone_into(&mut self.hidden);
            Ok((sys::llama_memory_seq_pos_max(sys::llama_get_memory(context), 0) + 1) as usize)
        })
    }
}

impl Drop for Synthesizer {
    fn drop(&mut self) {
        // SAFETY: this is the only owner, and the context and the projector are dropped after it.
        unsafe { sys::mtmd_helper_gen_audio_free(self.raw.as_ptr()) }
    }
}
