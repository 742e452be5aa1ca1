//! LoRA adapters.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::limits::at_most;
use crate::{Error, Feature, Request, Result, setters};

const MAX_ADAPTERS: usize = 32;

/// A request to use these adapters, whose sources are local paths by now. It ends with those in use.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SetAdapters(pub Vec<Adapter>);

impl Request for SetAdapters {
    const NAME: &str = "a LoRA adapter";
    const HAS_EFFECT: bool = true;
    type Output = Vec<Adapter>;

    fn validate(&self) -> Result<()> {
        Adapter::validate_all(&self.0)
    }

    fn features(&self) -> Vec<Feature> {
        vec![Feature::Adapters]
    }
}

/// A LoRA adapter in GGUF form, and how strongly it applies. A string or a path converts into one.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Adapter {
    /// A path, a URL or an `hf://` file, as for a model.
    pub source: String,
    /// From -100 to 100. The default, 1, is as it was trained, and 0 turns it off.
    #[serde(default = "full_strength")]
    pub scale: f32,
}

fn full_strength() -> f32 {
    1.0
}

impl Adapter {
    /// The adapter at `source`, at full strength.
    pub fn new(source: impl Into<String>) -> Self {
        Self { source: source.into(), scale: full_strength() }
    }

    setters! { scale: f32 }

    #[doc(hidden)]
    pub fn validate_all(adapters: &[Self]) -> Result<()> {
        at_most("adapters", adapters.len(), MAX_ADAPTERS, "adapters")?;
        match adapters.iter().position(|adapter| !(-100.0..=100.0).contains(&adapter.scale)) {
            Some(index) => Err(Error::invalid(
                format!("adapters[{index}].scale"),
                "it must be from -100 to 100",
            )),
            None => Ok(()),
        }
    }
}

// The source is left out, since a URL can hold a password or a signature.
impl std::fmt::Debug for Adapter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Adapter").field("scale", &self.scale).finish_non_exhaustive()
    }
}
