//! What every kind of job says about itself.

use serde::{Deserialize, Serialize};

use crate::{Feature, Result};

/// Names one request for the life of an engine. Later requests have higher ids.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RequestId(pub u64);

/// The input of one kind of job. Each module in `jobs` has one or two.
pub trait Request {
    /// What an error calls it.
    const NAME: &str;
    /// Whether it changes the model, so that its success must be reported even after a late cancel.
    const HAS_EFFECT: bool = false;
    /// What it ends with.
    type Output: Send + 'static;

    /// Checks what can be checked without a model.
    fn validate(&self) -> Result<()>;

    /// What the loaded model must be able to do, where that differs between a backend's models.
    fn features(&self) -> Vec<Feature>;

    /// The names of the options that the caller has set. A backend must declare each.
    fn options(&self) -> Vec<&'static str> {
        Vec::new()
    }
}
