//! Turns a request's options into the runtime's settings, or refuses one by name.

use lariat_core::{Error, Result, Sampling, TextOptions};

use super::messages::tool_to_json;
use super::shape::Shape;
use crate::bundle::Metadata;
use crate::ffi::{ConversationSettings, Penalties, Sampler, TurnSettings};
use crate::tokenizer::{Tokenizer, refuse_nul};

const THINKING_SWITCH: &str = "enable_thinking";
/// The runtime fills these itself, whatever it is given.
const RESERVED_VARIABLES: [&str; 3] = ["messages", "tools", "add_generation_prompt"];

pub struct Plan {
    pub conversation: ConversationSettings,
    pub turn: TurnSettings,
    pub shape: Shape,
}

impl Plan {
    pub fn new(options: &TextOptions, metadata: &Metadata, tokenizer: &Tokenizer) -> Result<Self> {
        let sampling = options.sampling.or(&metadata.recommended_sampling);
        let (shape, constraint) = Shape::of(options)?;
        let mut banned = banned(&sampling, tokenizer)?;
        banned.extend(&tokenizer.fatal);
        if matches!(shape, Shape::Json(..) | Shape::Call) {
            banned.extend(&tokenizer.unprintable);
        }
        if let Some(name) =
            RESERVED_VARIABLES.iter().find(|&&it| options.template_args.contains_key(it))
        {
            return Err(Error::invalid("template_args", format!("{name} is set by the runtime")));
        }
        options.template.iter().try_for_each(|source| refuse_nul("template", source))?;
        let variables = tokenizer.escape("template_args", options.template_args.clone().into())?;
        let tools = options.callable_tools().into_iter().map(tool_to_json);
        let template = options.template.as_ref().unwrap_or(&metadata.template);
        if tools.len() > 0 && !template.is_empty() && !template.contains("tools") {
            tracing::warn!("the chat template never shows the tools, so the model must know them");
        }

        let mut plan = Self {
            conversation: ConversationSettings {
                sampler: sampler(&sampling, tokenizer.size)?,
                tools: tools.map(|tool| tokenizer.escape("tools", tool)).collect::<Result<_>>()?,
                template: options.template.clone(),
                variables: variables.as_object().cloned().unwrap_or_default(),
                constrained: constraint.is_some(),
            },
            turn: TurnSettings {
                max_tokens: options.max_tokens.unwrap_or(usize::MAX),
                penalties: penalties(&sampling)?,
                banned,
                thinking_budget: options.reasoning_budget.filter(|&budget| budget > 0),
                constraint,
            },
            shape,
        };
        plan.settle_reasoning(options, metadata, tokenizer)?;
        Ok(plan)
    }

    fn settle_reasoning(
        &mut self,
        options: &TextOptions,
        metadata: &Metadata,
        tokenizer: &Tokenizer,
    ) -> Result<()> {
        let Some(opener) = &metadata.thought_opener else {
            return match options.reasoning {
                Some(true) => {
                    Err(Error::unsupported("reasoning", "the bundle has no thought channel"))
                }
                _ => Ok(()),
            };
        };
        // The runtime reads a budget of 0 as no limit.
        let forbidden = options.reasoning == Some(false) || options.reasoning_budget == Some(0);
        let wanted = options.reasoning == Some(true) || options.reasoning_budget.is_some();
        if forbidden {
            self.turn.thinking_budget = None;
            let template = options.template.as_ref().unwrap_or(&metadata.template);
            match tokenizer.encode(opener.trim())?[..] {
                [token] => self.turn.banned.push(token),
                _ if template.contains(THINKING_SWITCH) => {}
                _ => {
                    let reason = "this bundle's template has no switch for it";
                    return Err(Error::unsupported("turning reasoning off", reason));
                }
            }
        } else if wanted && self.conversation.constrained {
            let reason = "LiteRT-LM would hold the thinking to it too";
            return Err(Error::unsupported("reasoning with a format or a forced call", reason));
        }
        let thinks = !forbidden && !self.conversation.constrained;
        let switch = self.conversation.variables.entry(THINKING_SWITCH).or_insert(thinks.into());
        if forbidden || wanted {
            *switch = thinks.into();
        }
        Ok(())
    }
}

fn sampler(sampling: &Sampling, vocabulary: usize) -> Result<Sampler> {
    if sampling.min_p.is_some_and(|min_p| min_p > 0.0) {
        return Err(Error::unsupported("min_p", "LiteRT-LM samples by top_k and top_p only"));
    }
    let temperature = sampling.temperature.unwrap_or(0.8);
    if temperature == 0.0 {
        return Ok(Sampler { top_k: 1, top_p: 1.0, temperature: 1.0, seed: None });
    }
    let top_k = match sampling.top_k.unwrap_or(40) {
        0 => vocabulary,
        top_k => vocabulary.min(top_k as usize),
    };
    Ok(Sampler { top_k, top_p: sampling.top_p.unwrap_or(0.95), temperature, seed: sampling.seed })
}

fn penalties(sampling: &Sampling) -> Result<Option<Penalties>> {
    let penalties = Penalties {
        repeat: sampling.repeat_penalty.unwrap_or(1.0),
        presence: sampling.presence_penalty.unwrap_or(0.0),
        frequency: sampling.frequency_penalty.unwrap_or(0.0),
        window: sampling.penalty_window.unwrap_or(64) as usize,
    };
    if penalties.repeat < 1.0 {
        return Err(Error::unsupported(
            "repeat_penalty below 1",
            "LiteRT-LM cannot favour repeats",
        ));
    }
    let is_on = penalties.repeat > 1.0 || penalties.presence != 0.0 || penalties.frequency != 0.0;
    // The runtime reads a window of 0 as the whole reply.
    Ok(Some(penalties).filter(|penalties| is_on && penalties.window > 0))
}

fn banned(sampling: &Sampling, tokenizer: &Tokenizer) -> Result<Vec<i32>> {
    let biases = sampling.logit_bias.iter().filter(|(_, bias)| *bias != 0.0);
    let ban = |&(token, bias): &(u32, f32)| match bias {
        f32::NEG_INFINITY => tokenizer.id("logit_bias", token),
        _ => Err(Error::unsupported(
            "logit_bias",
            "LiteRT-LM can only ban a token, which is a bias of negative infinity",
        )),
    };
    biases.map(ban).collect()
}
