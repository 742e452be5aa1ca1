//! The engine's methods for models that read text and write none.

use lariat_core::{
    DecisionRequest, Decisions, EmbedOptions, Embeddings, Job, Output, Ranking, RerankOptions,
};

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
        self.run(Job::Embed { texts, options: options.clone() }, |output| match output {
            Output::Embeddings(embeddings) => Some(embeddings),
            _ => None,
        })
    }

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
        let job = Job::Rerank { query: query.into(), documents, options: options.clone() };
        self.run(job, |output| match output {
            Output::Ranking(ranking) => Some(ranking),
            _ => None,
        })
    }

    /// Answers typed questions about a state, on a Laya model.
    ///
    /// ```
    /// # pollster::block_on(async {
    /// # let engine = lariat::Engine::load(lariat_fixtures::tiny_laya()).await?;
    /// use lariat::{Answer, DecisionRequest, Question};
    ///
    /// let request = DecisionRequest::new("I was charged twice and nobody has replied.")
    ///     .ask("team", Question::choice("Who should handle this?", ["billing", "shipping"]))
    ///     .ask("angry", Question::noul("Is the customer angry?"));
    /// if let Some(Answer::Choice { choice, .. }) = engine.decide(request).await?.get("team") {
    ///     println!("{choice}");
    /// }
    /// # Ok::<(), lariat::Error>(()) }).unwrap()
    /// ```
    pub fn decide(&self, request: DecisionRequest) -> Task<Decisions> {
        self.run(Job::Decide(request), |output| match output {
            Output::Decisions(decisions) => Some(decisions),
            _ => None,
        })
    }
}
