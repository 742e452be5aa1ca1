//! Texts to vectors.

use std::mem;
use std::sync::Arc;

use lariat_core::{
    CancelToken, Embed, EmbedOptions, Embeddings, Error, Job, Output, Result, undeclared,
};

use super::excerpt::{self, Excerpt, Keep};
use super::packer::Reader;
use crate::ffi::{FrameTokens, Token};
use crate::tokenizer::Tokenizer;

pub struct Embedder {
    tokenizer: Arc<Tokenizer>,
    frame: FrameTokens,
    limit: usize,
    /// What `limit` leaves for a text's own tokens.
    room: usize,
    width: usize,
}

pub struct Work {
    texts: Vec<String>,
    options: EmbedOptions,
    embeddings: Embeddings,
}

impl Embedder {
    pub fn new(
        tokenizer: Arc<Tokenizer>,
        frame: FrameTokens,
        limit: usize,
        width: usize,
    ) -> Result<Self> {
        let room = excerpt::room(limit, frame.opening.iter().chain(&frame.closing).count())?;
        Ok(Self { tokenizer, frame, limit, room, width })
    }
}

impl Reader for Embedder {
    type Work = Work;

    fn start(&self, job: &Job) -> Result<(Work, usize)> {
        let Job::Embed(Embed { texts, options }) = job else { return Err(undeclared(job)) };
        if let Some(dimensions) = options.dimensions.filter(|&wanted| wanted > self.width) {
            let reason = format!("{dimensions} is above the model's {}", self.width);
            return Err(Error::invalid("dimensions", reason));
        }
        let work = Work {
            texts: texts.clone(),
            options: options.clone(),
            embeddings: Embeddings::default(),
        };
        Ok((work, texts.len()))
    }

    fn tokens(&self, work: &mut Work, item: usize, cancel: &CancelToken) -> Result<Vec<Token>> {
        let field = || format!("texts[{item}]");
        let text = mem::take(&mut work.texts[item]);
        let text = Excerpt::read(&self.tokenizer, &text, self.room, Keep::Start, cancel)?;
        if text.exceeds(self.room) {
            if !work.options.truncate {
                return Err(excerpt::too_long(
                    field(),
                    &[&text],
                    self.limit - self.room,
                    self.limit,
                ));
            }
            work.embeddings.truncated.push(item);
        }
        let FrameTokens { opening, closing, .. } = self.frame;
        let tokens = [opening.as_slice(), text.take(self.room), closing.as_slice()].concat();
        if tokens.is_empty() {
            return Err(Error::invalid(field(), "it is empty, and this model adds no token"));
        }
        Ok(tokens)
    }

    fn accept(&self, work: &mut Work, _: usize, mut vector: Vec<f32>) {
        vector.truncate(work.options.dimensions.unwrap_or(self.width));
        vector.shrink_to_fit();
        let length = vector.iter().map(|&value| f64::from(value).powi(2)).sum::<f64>().sqrt();
        if work.options.normalize && length > 0.0 {
            vector.iter_mut().for_each(|value| *value = (f64::from(*value) / length) as f32);
        }
        work.embeddings.vectors.push(vector);
    }

    fn finish(&self, mut work: Work, tokens: usize) -> Output {
        work.embeddings.prompt_tokens = tokens;
        Output::Embeddings(work.embeddings)
    }
}
