//! The weight formats that import can write.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Error;

/// How an imported model's weights are stored.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
#[allow(non_camel_case_types)]
pub enum Quantization {
    /// 16-bit floats.
    F16,
    /// About 8.5 bits a weight, with no loss that shows.
    #[default]
    Q8_0,
    /// About 4.8 bits a weight: llama.cpp's usual mix of 4-bit and 6-bit blocks.
    Q4_K_M,
}

impl fmt::Display for Quantization {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl FromStr for Quantization {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        [Self::F16, Self::Q8_0, Self::Q4_K_M]
            .into_iter()
            .find(|known| known.to_string().eq_ignore_ascii_case(name))
            .ok_or_else(|| {
                Error::unsupported(format!("importing as {name}"), "choose Q8_0, F16 or Q4_K_M")
            })
    }
}
