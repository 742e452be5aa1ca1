//! Typed questions about a state, and their answers, in the JSON shape of the System One API.

mod answer;
mod json;
mod request;

pub use answer::{Answer, DecisionUsage, Decisions};
pub use request::{DecisionRequest, Question};
use serde::{Deserialize, Serialize};

use crate::{Feature, Request, Result};

/// A request for the answers to some questions.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Decide(pub DecisionRequest);

impl Request for Decide {
    const NAME: &str = "deciding";
    type Output = Decisions;

    fn validate(&self) -> Result<()> {
        self.0.validate()
    }

    fn features(&self) -> Vec<Feature> {
        vec![Feature::Decide]
    }
}
