//! Rotary position embeddings, and the ways in which models stretch them.

use std::f32::consts::TAU;

use lariat_core::{Error, Result};

use super::{Origin, PlannedTensor};
use crate::gguf::Metadata;
use crate::settings::Settings;
use crate::tensor_type::Role;

const DEFAULT_BASE: f32 = 10_000.0;
const ORIGINAL_CONTEXT: &str = "original_max_position_embeddings";

pub struct Rope {
    base: f32,
    scaling: Scaling,
}

enum Scaling {
    None,
    Linear { factor: f32 },
    Yarn { factor: f32, original_context: u32 },
    Llama3 { factor: f32, original_context: u32, low: f32, high: f32 },
}

impl Rope {
    pub fn read(config: &Settings) -> Result<Self> {
        // Transformers 5 renamed the section and moved the base into it. It still reads the old
        // name, which is the one that model cards tell users to add.
        let current = config.section("rope_parameters")?;
        let base = base_in(current.as_ref())?.or(config.positive("rope_theta")?);
        let section = config.section("rope_scaling")?.or(current);
        let base = match base_in(section.as_ref())?.or(base) {
            Some(base) => base,
            None if config.mentions("rope_theta") => {
                return Err(config.wrong("rope_theta", "it is null"));
            }
            None => DEFAULT_BASE,
        };
        let scaling =
            section.map_or(Ok(Scaling::None), |section| Scaling::read(&section, config))?;
        Ok(Self { base, scaling })
    }

    /// Refuses Llama 3's scaling, for architectures in which llama.cpp does not apply it.
    pub fn refuse_frequency_factors(&self) -> Result<()> {
        match self.scaling {
            Scaling::Llama3 { .. } => Err(Error::unsupported(
                "importing `rope_type = \"llama3\"` for this architecture",
                "llama.cpp applies it to Llama models only",
            )),
            _ => Ok(()),
        }
    }

    pub fn describe(&self, architecture: &str, metadata: &mut Metadata) {
        let key = |name| format!("{architecture}.rope.{name}");
        metadata.set(&key("freq_base"), self.base);
        match self.scaling {
            Scaling::None | Scaling::Llama3 { .. } => {}
            Scaling::Linear { factor } => {
                metadata.set(&key("scaling.type"), "linear");
                metadata.set(&key("scaling.factor"), factor);
            }
            Scaling::Yarn { factor, original_context } => {
                metadata.set(&key("scaling.type"), "yarn");
                metadata.set(&key("scaling.factor"), factor);
                metadata.set(&key("scaling.original_context_length"), original_context);
            }
        }
    }

    /// Llama 3's divisor for each frequency: 1 for short waves, `factor` for long ones, and a
    /// blend between. llama.cpp takes these as a tensor.
    pub fn frequency_factors(&self, head_dim: u32) -> Option<PlannedTensor> {
        let Scaling::Llama3 { factor, original_context, low, high } = self.scaling else {
            return None;
        };
        let context = original_context as f32;
        // Each step rounds as PyTorch's does, which divides a number by multiplying it with a
        // reciprocal. The power is taken in f64 so that it does not vary with the C library.
        let divisor = |pair: u32| {
            let exponent = (2 * pair) as f32 / head_dim as f32;
            let frequency = (f64::from(self.base).powf(exponent.into()) as f32).recip();
            let wavelength = frequency.recip() * TAU;
            if wavelength < context / high {
                1.0
            } else if wavelength > context / low {
                factor
            } else {
                let blend = (wavelength.recip() * context - low) / (high - low);
                ((1.0 - blend) / factor + blend).recip()
            }
        };
        let divisors: Vec<f32> = (0..head_dim / 2).map(divisor).collect();
        Some(PlannedTensor {
            name: "rope_freqs.weight".to_owned(),
            shape: vec![divisors.len()],
            role: Role::Vector,
            origin: Origin::Computed(divisors),
        })
    }
}

fn base_in(section: Option<&Settings>) -> Result<Option<f32>> {
    section.map_or(Ok(None), |section| section.positive("rope_theta"))
}

impl Scaling {
    fn read(section: &Settings, config: &Settings) -> Result<Self> {
        let type_key = if section.raw("rope_type").is_some() { "rope_type" } else { "type" };
        let factor = || section.require_positive("factor");
        let original_context = || match section.count(ORIGINAL_CONTEXT, u32::MAX)? {
            Some(context) => Ok(context),
            None => config.require_count("max_position_embeddings", u32::MAX),
        };
        let (scaling, used): (_, &[&str]) = match section.get::<String>(type_key)?.as_deref() {
            None | Some("default") => (Self::None, &[]),
            Some("linear") => (Self::Linear { factor: factor()? }, &["factor"]),
            Some("yarn") => (
                Self::Yarn { factor: factor()?, original_context: original_context()? },
                &["factor", ORIGINAL_CONTEXT],
            ),
            Some("llama3") => {
                let low = section.require_positive("low_freq_factor")?;
                let high = section.require_positive("high_freq_factor")?;
                if high <= low {
                    return Err(section.wrong("high_freq_factor", "must exceed `low_freq_factor`"));
                }
                let (factor, original_context) = (factor()?, original_context()?);
                let used = &["factor", ORIGINAL_CONTEXT, "low_freq_factor", "high_freq_factor"];
                (Self::Llama3 { factor, original_context, low, high }, used)
            }
            Some(_) => return Err(section.refuse(type_key)),
        };
        for key in section.keys().filter(|key| !used.contains(key)) {
            match key {
                "rope_type" | "type" | "rope_theta" => {}
                // llama.cpp has these values built in.
                "beta_fast" => section.only(key, 32)?,
                "beta_slow" | "partial_rotary_factor" => section.only(key, 1)?,
                "truncate" => section.only(key, true)?,
                _ => return Err(section.refuse(key)),
            }
        }
        Ok(scaling)
    }
}
