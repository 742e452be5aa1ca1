//! What is fixed for a conversation, and what each of its turns may change.

use std::ffi::c_int;
use std::hash::{BuildHasher, DefaultHasher, Hasher, RandomState};

use serde_json::{Map, Value};

use super::owned::Owned;
use super::strings::{c_count, c_text};
use super::{Api, Native};

/// The only kind of sampler that the runtime applies reliably.
const TOP_P_SAMPLER: c_int = 2;
const LLGUIDANCE: c_int = 1;

#[derive(Clone, PartialEq)]
pub struct ConversationSettings {
    pub sampler: Sampler,
    pub tools: Vec<Value>,
    pub template: Option<String>,
    pub variables: Map<String, Value>,
    /// Without this, a turn's constraint is accepted and ignored.
    pub constrained: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Sampler {
    pub top_k: usize,
    pub top_p: f32,
    pub temperature: f32,
    pub seed: Option<u64>,
}

pub struct TurnSettings {
    pub max_tokens: usize,
    pub penalties: Option<Penalties>,
    pub banned: Vec<i32>,
    pub thinking_budget: Option<usize>,
    pub constraint: Option<Constraint>,
}

pub struct Penalties {
    pub repeat: f32,
    pub presence: f32,
    pub frequency: f32,
    pub window: usize,
}

pub enum Constraint {
    Regex(String),
    JsonSchema(Value),
}

impl Sampler {
    /// The runtime's generator takes 31 bits, and gives near seeds the same first draws.
    fn native_seed(&self) -> c_int {
        let mut hasher = DefaultHasher::new();
        hasher.write_u64(self.seed.unwrap_or_else(|| RandomState::new().hash_one(())));
        (hasher.finish() >> 33) as c_int
    }
}

impl ConversationSettings {
    pub(super) fn to_native(&self, api: &Api) -> Native<Owned> {
        let variables = c_text(Value::from(self.variables.clone()).to_string())?;
        // SAFETY: each object is used with the setters of its type, which copy what they are given.
        unsafe {
            let raw = (api.sampler_params_create)(TOP_P_SAMPLER);
            let sampler = Owned::new(api, raw, api.sampler_params_delete)?;
            (api.sampler_params_set_top_k)(sampler.raw, c_count(self.sampler.top_k));
            (api.sampler_params_set_top_p)(sampler.raw, self.sampler.top_p);
            (api.sampler_params_set_temperature)(sampler.raw, self.sampler.temperature);
            (api.sampler_params_set_seed)(sampler.raw, self.sampler.native_seed());
            let session =
                Owned::new(api, (api.session_config_create)(), api.session_config_delete)?;
            (api.session_config_set_sampler_params)(session.raw, sampler.raw);

            let raw = (api.conversation_config_create)();
            let config = Owned::new(api, raw, api.conversation_config_delete)?;
            (api.conversation_config_set_session_config)(config.raw, session.raw);
            (api.conversation_config_set_extra_context)(config.raw, variables.as_ptr());
            if !self.tools.is_empty() {
                let tools = c_text(Value::from(self.tools.clone()).to_string())?;
                (api.conversation_config_set_tools)(config.raw, tools.as_ptr());
            }
            if let Some(template) = &self.template {
                let template = c_text(template.as_str())?;
                (api.conversation_config_set_prompt_template)(config.raw, template.as_ptr());
            }
            if self.constrained {
                (api.conversation_config_set_constraint_provider)(config.raw, &LLGUIDANCE);
            }
            Ok(config)
        }
    }
}

impl TurnSettings {
    pub(super) fn to_native(&self, api: &Api) -> Native<Owned> {
        // SAFETY: each object is used with the setters of its type, which copy what they are given.
        unsafe {
            let raw = (api.conversation_optional_args_create)();
            let args = Owned::new(api, raw, api.conversation_optional_args_delete)?;
            (api.conversation_optional_args_set_max_output_tokens)(
                args.raw,
                c_count(self.max_tokens),
            );
            if let Some(penalties) = &self.penalties {
                let raw = (api.repetition_penalty_config_create)();
                let config = Owned::new(api, raw, api.repetition_penalty_config_delete)?;
                (api.repetition_penalty_config_set_repetition_penalty)(
                    config.raw,
                    penalties.repeat,
                );
                (api.repetition_penalty_config_set_presence_penalty)(
                    config.raw,
                    penalties.presence,
                );
                (api.repetition_penalty_config_set_frequency_penalty)(
                    config.raw,
                    penalties.frequency,
                );
                (api.repetition_penalty_config_set_window_size)(
                    config.raw,
                    c_count(penalties.window),
                );
                (api.conversation_optional_args_set_repetition_penalty_config)(
                    args.raw, config.raw,
                );
            }
            if !self.banned.is_empty() {
                let raw = (api.suppress_tokens_config_create)();
                let config = Owned::new(api, raw, api.suppress_tokens_config_delete)?;
                let (ids, count) = (self.banned.as_ptr(), self.banned.len());
                (api.suppress_tokens_config_set_suppress_tokens)(config.raw, ids, count);
                (api.conversation_optional_args_set_suppress_tokens_config)(args.raw, config.raw);
            }
            if let Some(budget) = self.thinking_budget {
                let raw = (api.thinking_config_create)();
                let config = Owned::new(api, raw, api.thinking_config_delete)?;
                (api.thinking_config_set_enable_thinking)(config.raw, true);
                (api.thinking_config_set_thinking_token_budget)(config.raw, c_count(budget));
                (api.conversation_optional_args_set_thinking_config)(args.raw, config.raw);
            }
            if let Some(constraint) = &self.constraint {
                let (kind, source) = match constraint {
                    Constraint::Regex(pattern) => (1, c_text(pattern.as_str())?),
                    Constraint::JsonSchema(schema) => (2, c_text(schema.to_string())?),
                };
                (api.conversation_optional_args_set_constraint)(args.raw, kind, source.as_ptr());
            }
            Ok(args)
        }
    }
}
