//! Ordering documents by relevance.

use lariat_core::{Ranking, Rerank, RerankOptions};

use crate::{Engine, Task};

impl Engine {
    /// Orders documents by how well each answers `query`, with the limits of
    /// [`embed`](Self::embed).
    ///
    /// ```
    /// # pollster::block_on(async {
    /// let engine = lariat::Engine::load("hf://cross-encoder/ms-marco-MiniLM-L6-v2").await?;
    /// let documents = ["Bread needs yeast.", "Paris is the capital of France."];
    /// let options = lariat::RerankOptions::new().top_n(1);
    /// let ranking = engine.rerank("What is France's capital?", documents, &options).await?;
    /// assert_eq!(ranking.hits[0].index, 1);
    /// # Ok::<(), lariat::Error>(()) }).unwrap()
    /// ```
    pub fn rerank(
        &self,
        query: impl Into<String>,
        documents: impl IntoIterator<Item = impl Into<String>>,
        options: &RerankOptions,
    ) -> Task<Ranking> {
        let documents = documents.into_iter().map(Into::into).collect();
        self.run(Rerank { query: query.into(), documents, options: options.clone() })
    }
}
