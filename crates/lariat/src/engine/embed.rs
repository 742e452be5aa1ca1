//! Turning texts into vectors.

use lariat_core::{Embed, EmbedOptions, Embeddings};

use crate::{Engine, Task};

impl Engine {
    /// Turns each text into a vector, with the model's own pooling. One request takes up to
    /// 65,536 texts and [`MAX_TEXT_BYTES`](crate::MAX_TEXT_BYTES) in all.
    ///
    /// ```
    /// # pollster::block_on(async {
    /// let engine = lariat::Engine::load("hf://sentence-transformers/all-MiniLM-L6-v2").await?;
    /// let texts = ["A cat sleeps.", "A kitten naps."];
    /// let vectors = engine.embed(texts, &lariat::EmbedOptions::new()).await?.vectors;
    /// let cosine: f32 = vectors[0].iter().zip(&vectors[1]).map(|(a, b)| a * b).sum();
    /// assert!(cosine > 0.5);
    /// # Ok::<(), lariat::Error>(()) }).unwrap()
    /// ```
    pub fn embed(
        &self,
        texts: impl IntoIterator<Item = impl Into<String>>,
        options: &EmbedOptions,
    ) -> Task<Embeddings> {
        let texts = texts.into_iter().map(Into::into).collect();
        self.run(Embed { texts, options: options.clone() })
    }
}
