//! The choice of the code that does a model's arithmetic on a CPU.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Error;

/// Which kernels run on the CPU.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kernels {
    /// Lariat's own where they are faster, and the runtime's for the rest.
    #[default]
    Auto,
    /// Only the runtime's.
    Stock,
}

impl FromStr for Kernels {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match name.to_ascii_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "stock" => Ok(Self::Stock),
            _ => Err(Error::invalid("kernels", format!("{name:?} is not auto or stock"))),
        }
    }
}
