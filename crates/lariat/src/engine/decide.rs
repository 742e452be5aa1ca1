//! Answering typed questions.

use lariat_core::{Decide, DecisionRequest, Decisions};

use crate::{Engine, Task};

impl Engine {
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
        self.run(Decide(request))
    }
}
