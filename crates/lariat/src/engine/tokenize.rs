//! Turning text into token ids, and back.

use lariat_core::{Detokenize, Tokenize};

use crate::{Engine, Task};

impl Engine {
    /// The token ids of `text`. Spellings of control tokens are parsed, and no token is added.
    ///
    /// ```
    /// # pollster::block_on(async {
    /// # let engine = lariat::Engine::load(lariat::ModelConfig::new(lariat_fixtures::SMOLLM2).threads(1)).await?;
    /// let tokens = engine.tokenize("Hello, world").await?;
    /// assert_eq!(engine.detokenize(tokens).await?, "Hello, world");
    /// # Ok::<(), lariat::Error>(()) }).unwrap()
    /// ```
    pub fn tokenize(&self, text: impl Into<String>) -> Task<Vec<u32>> {
        self.run(Tokenize(text.into()))
    }

    /// The text of token ids, control tokens included.
    pub fn detokenize(&self, tokens: impl Into<Vec<u32>>) -> Task<String> {
        self.run(Detokenize(tokens.into()))
    }
}
